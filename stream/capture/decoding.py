"""Decodes a live stream, and drops video up to the next keyframe when it falls behind.

Decoding has a thread apart from the one that receives packets. A single thread that fell behind
would leave video waiting in the socket, and later date it as new. With two, each packet's time of
arrival is known, so a host that is too slow can tell, and skip ahead.
"""

import math
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext
from itertools import chain
from queue import SimpleQueue

import av

from stream.capture.sampling import Sampler
from stream.capture.source import Packet, Source
from stream.metrics import CameraMetrics

MAX_WAIT_S = 0.4
"""Packets that have waited longer are dropped, with all that follow up to the next keyframe."""

PAUSE_S = 2
SETTLE_S = 0.3
"""No frame is sampled for this long after a pause in the stream. FFmpeg hands over the last frames
from before the pause only then, and they must not be dated as new."""


class DecoderThread:
    """Decodes one connection's packets, and delivers the sampled frames.

    Packets are held until the sampler keeps a frame. That saves wake-ups, and the packets between
    the last sampled frame and a keyframe need no decoding at all.
    """

    def __init__(
        self,
        source: Source,
        sampler: Sampler,
        metrics: CameraMetrics,
        decoding_limit: threading.Semaphore,
        deliver: Callable[[av.VideoFrame, float], None],
    ) -> None:
        """`deliver` gets each sampled frame with its monotonic time of arrival."""
        self._source = source
        self._sampler = sampler
        self._metrics = metrics
        self._deliver = deliver
        self._decoding_limit = decoding_limit
        self._pending: list[Packet] = []
        self._last_put_s = self._sample_from_s = -math.inf
        self._was_flowing = False
        # Each item is the packets up to one sampled frame, and that frame's arrival.
        self._queue: SimpleQueue[tuple[list[Packet], float] | None] = SimpleQueue()
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._decode_or_drop, daemon=True)
        self._thread.start()

    def put(self, packet: Packet) -> None:
        """Takes the next packet. If the decoding has failed, this raises its error."""
        if self._failure:
            raise self._failure
        if self._source.is_restart_point(packet):
            self._pending = []  # no later frame needs these, so they are never decoded
        self._pending.append(packet)
        now_s = time.monotonic()
        if not self._follows_pause(now_s) and not self._sampler.should_drop(now_s):
            self._queue.put((self._pending, now_s))
            self._pending = []

    def close(self) -> None:
        """Waits for the thread to end. The source may be closed only after this."""
        self._queue.put(None)
        self._thread.join()

    def _follows_pause(self, now_s: float) -> bool:
        """Call it for every packet. A camera that is always this slow has not paused."""
        is_flowing = now_s - self._last_put_s <= PAUSE_S
        if self._was_flowing and not is_flowing:
            self._sample_from_s = now_s + SETTLE_S
        self._last_put_s, self._was_flowing = now_s, is_flowing
        return now_s < self._sample_from_s

    def _decode_or_drop(self) -> None:
        skipping = False
        try:
            for packets, arrived_s in iter(self._queue.get, None):
                skipping = skipping and not any(each.is_keyframe for each in packets)
                with nullcontext() if skipping else self._decoding_limit:
                    skipping = skipping or time.monotonic() - arrived_s > MAX_WAIT_S
                    if skipping:
                        self._metrics.dropped.inc()
                    else:
                        self._decode(packets, arrived_s)
        except Exception as error:  # noqa: BLE001
            self._failure = error

    def _decode(self, packets: list[Packet], arrived_s: float) -> None:
        newest = None
        with self._metrics.decoding.time():
            for av_frame in chain.from_iterable(map(self._source.decode, packets)):
                newest = av_frame
                self._metrics.decoded.inc()
        self._source.check_alive()
        if newest:
            self._deliver(newest, arrived_s)
