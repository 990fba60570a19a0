"""Holds one camera's newest frame in a single slot, and drops an older one that was not taken.

The reader also keeps the connection: it receives each packet at once, and reconnects for ever.
"""

import logging
import random
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from common.retry import Backoff
from stream.cameras import Camera
from stream.capture import cures
from stream.capture.decoder_thread import DecoderThread, DecodingLimit
from stream.capture.decoding import Sample
from stream.capture.errors import LoginRefusedError, SourceError
from stream.capture.frame import Frame
from stream.capture.login_throttle import LoginThrottle
from stream.capture.quiet import QuietDecoder
from stream.capture.quiet_signs import Witness
from stream.capture.sampling import Sampler
from stream.capture.source import Packet, Source, Timeouts
from stream.metrics import CameraMetrics

FIRST_RETRY_S = 0.5
LAST_RETRY_S = 10
STABLE_S = 5
"""After a connection that lasted this long, the pause before reconnecting starts short again."""

THROTTLE_POLL_S = 0.2
ANALYSIS_WAIT_S = 1
"""The longest that a frame which was held back waits for its analysis."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ConnectionState:
    """Whether a camera delivers frames; and if not, why, and what an installer can try."""

    up: bool
    reason: str
    cure: str | None = None
    time_s: float = field(default_factory=time.time)
    monotonic_s: float = field(default_factory=time.monotonic)


@dataclass(frozen=True)
class ReaderOptions:
    """What all of a worker's readers have in common."""

    logins_dir: Path
    wake: Callable[[], None]
    """Called whenever there is a new frame, or a camera has gone up or down."""
    timeouts: Timeouts = field(default_factory=Timeouts)
    nvdec_gpu: int | None = None
    decoding_limit: DecodingLimit = field(default_factory=DecodingLimit)


class Reader:
    """Reads one camera on its own thread. The worker takes frames with `take_newest`."""

    def __init__(
        self,
        camera: Camera,
        sampler: Sampler,
        metrics: CameraMetrics,
        options: ReaderOptions,
        substream: Witness | None = None,
    ) -> None:
        self._camera = camera
        self._sampler = sampler
        self._metrics = metrics
        self._options = options
        self._substream = substream
        address = camera.address
        self._throttle = LoginThrottle(options.logins_dir, address) if address.credentials else None
        self._slot: deque[Frame] = deque(maxlen=1)
        self._stopping = threading.Event()
        self.changes: deque[ConnectionState] = deque()
        """Each change between up and down, for the worker to take and publish."""
        self.state: ConnectionState | None = None
        self.decoder: QuietDecoder | None = None
        """That of the last connection."""
        self.is_behind = False
        """Whether the last frame was held back on purpose, because the camera rested."""
        self.analysed = threading.Event()
        """The worker sets this once the sampler knows the result of a frame."""

    def start(self) -> None:
        threading.Thread(target=self._run, name=self._camera.name, daemon=True).start()

    def stop(self) -> None:
        """Returns at once. A thread that waits on a silent camera ends at its timeout."""
        self._stopping.set()
        self.analysed.set()

    def take_newest(self) -> Frame | None:
        """Empties the slot. Returns None if no frame has come since the last call."""
        try:
            return self._slot.pop()
        except IndexError:
            return None

    def _run(self) -> None:
        backoff = Backoff(FIRST_RETRY_S, LAST_RETRY_S)
        has_been_up = False
        while not self._stopping.is_set():
            started_s = time.monotonic()
            failure = self._read_until_failure()
            if self._stopping.is_set():
                return
            was_up = self.state and self.state.up
            self._slot.clear()
            has_been_up |= bool(was_up)
            is_stopped = has_been_up and failure.cure in cures.DOUBT_THE_ADDRESS
            self._set_state(False, str(failure), cures.STOPPED if is_stopped else failure.cure)
            if was_up and self._camera.address.kind == "file":
                return  # playing it again would record its passages again
            if was_up and time.monotonic() - started_s > STABLE_S:
                backoff.reset()
            self._stopping.wait(backoff.failed() * random.uniform(0.7, 1))

    def _await_login_attempt(self) -> bool:
        """Waits until the throttle allows a connection. False if the reader was stopped."""
        while (
            self._throttle
            and not self._stopping.is_set()
            and (wait_s := self._throttle.claim_attempt())
        ):
            if wait_s > STABLE_S and self.state is None:
                reason = "this device refused a password, so we wait before we try"
                self._set_state(False, reason, cures.LOGIN)
            self._stopping.wait(THROTTLE_POLL_S if wait_s < STABLE_S else 1)
        return not self._stopping.is_set()

    def _read_until_failure(self) -> SourceError:
        try:
            if self._await_login_attempt():
                self._read()
        except SourceError as error:
            return error
        except Exception as error:  # noqa: BLE001
            # No fault may end a camera for good. The error's text is left out, as it might hold the
            # URL with its password.
            return SourceError(f"internal error ({type(error).__name__})", cures.INTERNAL)
        return SourceError("it was stopped")

    def _read(self) -> None:
        timeouts, gpu = self._options.timeouts, self._options.nvdec_gpu
        try:
            with Source(self._camera, timeouts, gpu, on_damage=self._metrics.damaged.inc) as source:
                if self._throttle:
                    self._throttle.record_accepted()
                self._receive(source)
                raise source.ended()
        except LoginRefusedError:
            if self._throttle:
                self._throttle.record_refused()
            raise

    def _receive(self, source: Source) -> None:
        sampler, metrics, limit = self._sampler, self._metrics, self._options.decoding_limit
        self.decoder = QuietDecoder(source, self._camera, sampler, metrics, self._substream)
        deliver = partial(self._keep_newest_drop_older, source)
        is_file = self._camera.address.kind == "file"
        with closing(
            DecoderThread(source, self.decoder, sampler, metrics, limit, deliver)
        ) as thread:
            for packet in self._in_real_time(source) if is_file else source.packets():
                if self._stopping.is_set():
                    return
                thread.put(packet)

    def _in_real_time(self, source: Source) -> Iterator[Packet]:
        """Plays a recording as if it were a camera."""
        started_s = time.monotonic()
        for position_s, packet in source.timed_packets():
            self._stopping.wait(started_s + position_s - time.monotonic())
            yield packet

    def _keep_newest_drop_older(self, source: Source, sample: Sample, is_behind: bool) -> None:
        av_frame = sample.av_frame
        if not (self.state and self.state.up):
            self._set_state(True, f"receiving {av_frame.width}x{av_frame.height}")
        if self._slot:
            self._metrics.dropped.inc()
        captured_s = time.time() - (time.monotonic() - sample.time_s)
        self.is_behind = is_behind
        self.analysed.clear()
        self._slot.append(source.to_frame(av_frame, sample.time_s, captured_s))
        self._options.wake()
        if is_behind and not self._stopping.is_set():
            self.analysed.wait(ANALYSIS_WAIT_S)

    def _set_state(self, up: bool, reason: str, cure: str | None = None) -> None:
        before, self.state = self.state, ConnectionState(up, reason, cure)
        if before is None or (before.up, before.reason) != (up, reason):
            level, word = (logging.INFO, "up") if up else (logging.WARNING, "down")
            name, label = self._camera.name, self._camera.address.label
            log.log(level, "Camera %s (%s) is %s: %s", name, label, word, reason)
        if before is None or before.up != up:
            self._metrics.up.set(up)
            self.changes.append(self.state)
            self._options.wake()
