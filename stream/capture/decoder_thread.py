"""Decodes a live stream, and drops video up to the next keyframe when it falls behind.

Decoding has a thread apart from the one that receives packets. A single thread that fell behind
would leave video waiting in the socket, and later date it as new. With two, each packet's time of
arrival is known, so a host that is too slow can tell, and skip ahead.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator
from queue import SimpleQueue

from stream.capture.decoding import Sample
from stream.capture.quiet import QuietDecoder
from stream.capture.sampling import Sampler
from stream.capture.source import Packet, Source
from stream.metrics import CameraMetrics

MAX_WAIT_S = 0.4
"""Packets that have waited longer are dropped, with all that follow up to the next keyframe."""

MAX_CATCH_UP_S = 5
"""They may wait this long while a camera rests, and until it has caught up afterwards."""

PAUSE_S = 2
SETTLE_S = 0.3
"""No frame is sampled for this long after a pause in the stream. FFmpeg hands over the last frames
from before the pause only then, and they must not be dated as new."""

Arrivals = list[tuple[Packet, float]]


class DecodingLimit:
    """Limits how many cameras decode at once. With more decoders than cores, all of them would be
    late, and the analysis would get no time.

    Cameras that rest or catch up take turns apart, since a catch-up outlasts the others' patience.
    """

    def __init__(self, decoders: int = 1) -> None:
        self.awake = threading.Semaphore(decoders)
        self.behind = threading.Semaphore(decoders)


class DecoderThread:
    """Decodes one connection's packets, and delivers the sampled frames."""

    def __init__(
        self,
        source: Source,
        decoder: QuietDecoder,
        sampler: Sampler,
        metrics: CameraMetrics,
        limit: DecodingLimit,
        deliver: Callable[[Sample, bool], None],
    ) -> None:
        """`deliver` gets each sampled frame, dated by its monotonic time of arrival, and whether it
        was held back. Such frames come in a burst, so `deliver` must wait for their analysis."""
        self._source = source
        self._decoder = decoder
        self._sampler = sampler
        self._metrics = metrics
        self._deliver = deliver
        self._limit = limit
        self._arrivals: Arrivals = []
        self._last_arrival_s = -math.inf
        self._was_flowing = self._is_behind = self._is_skipping = False
        self._queue: SimpleQueue[Arrivals | None] = SimpleQueue()
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def put(self, packet: Packet) -> None:
        """Takes the next packet. If the decoding has failed, this raises its error."""
        if self._failure:
            raise self._failure
        self._arrivals.append((packet, now_s := time.monotonic()))
        # Waking the thread for each packet would cost more than a resting camera does.
        if now_s >= self._decoder.due_s:
            self._queue.put(self._arrivals)
            self._arrivals = []

    def close(self) -> None:
        """Waits for the thread to end. The source may be closed only after this."""
        self._queue.put(None)
        self._thread.join()

    def _run(self) -> None:
        try:
            for arrivals in iter(self._queue.get, None):
                self._is_skipping &= not any(packet.is_keyframe for packet, _ in arrivals)
                if not self._is_skipping:
                    self._decode_in_turn(arrivals)
                if self._is_skipping and not self._sampler.should_drop(arrivals[-1][1]):
                    self._metrics.dropped.inc()
        except Exception as error:  # noqa: BLE001
            self._failure = error

    def _decode_in_turn(self, arrivals: Arrivals) -> None:
        samples = self._samples(arrivals)
        while True:
            is_behind = self._is_behind or self._decoder.is_resting
            with self._limit.behind if is_behind else self._limit.awake:
                sample = next(samples, None)
            if sample is None:
                return
            self._deliver(sample, self._is_behind)

    def _samples(self, arrivals: Arrivals) -> Iterator[Sample]:
        waited_s = time.monotonic() - arrivals[-1][1]
        has_caught_up = waited_s <= MAX_WAIT_S / 2
        self._is_behind = self._decoder.is_resting or (self._is_behind and not has_caught_up)
        if waited_s > (MAX_CATCH_UP_S if self._is_behind else MAX_WAIT_S):
            self._is_skipping, self._is_behind = True, False
            self._decoder.forget()
            self._last_arrival_s, self._was_flowing = -math.inf, False
            return
        for packet, arrived_s in arrivals:
            if self._follows_pause(arrived_s):
                yield from self._decoder.wake(arrived_s)
                self._sampler.drop_until(arrived_s + SETTLE_S)
            yield from self._decoder.put(packet, arrived_s)
        self._source.check_alive()

    def _follows_pause(self, arrived_s: float) -> bool:
        """Call it for every packet. A camera that is always this slow has not paused."""
        is_flowing = arrived_s - self._last_arrival_s <= PAUSE_S
        follows_pause = self._was_flowing and not is_flowing
        self._last_arrival_s, self._was_flowing = arrived_s, is_flowing
        return follows_pause
