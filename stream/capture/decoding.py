"""Decoding a live stream on a thread apart from the one that receives it.

A single thread that fell behind would leave video waiting in the socket, and date it as new. This
way each packet's arrival is known, and a host without the time to decode it all can skip ahead.
"""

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


class DecoderThread:
    """Packets wait until a frame is due. That saves wake-ups, and those before a keyframe."""

    def __init__(
        self,
        source: Source,
        sampler: Sampler,
        metrics: CameraMetrics,
        decoding_limit: threading.Semaphore,
        show: Callable[[av.VideoFrame, float], None],
    ) -> None:
        """`show` gets each sampled frame with its monotonic time of arrival."""
        self._source, self._sampler, self._metrics, self._show = source, sampler, metrics, show
        self._decoding_limit = decoding_limit
        self._pending: list[Packet] = []
        self._runs: SimpleQueue[tuple[list[Packet], float] | None] = SimpleQueue()
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def put(self, packet: Packet) -> None:
        """Raises whatever has ended the decoding."""
        if self._failure:
            raise self._failure
        if self._source.is_restart_point(packet):
            self._pending = []
        self._pending.append(packet)
        if self._sampler.due(now_s := time.monotonic()):
            self._runs.put((self._pending, now_s))
            self._pending = []

    def close(self) -> None:
        """The source may be closed only after this."""
        self._runs.put(None)
        self._thread.join()

    def _run(self) -> None:
        skipping = False
        try:
            for packets, arrived_s in iter(self._runs.get, None):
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
            self._show(newest, arrived_s)
