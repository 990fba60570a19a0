"""One camera's connection: take every packet as it comes, and reconnect for ever."""

import logging
import random
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import av

from common.retry import Backoff
from stream.cameras import Camera
from stream.capture.decoding import DecoderThread
from stream.capture.frame import Frame
from stream.capture.login_throttle import LoginThrottle
from stream.capture.sampling import Sampler
from stream.capture.source import LOGIN_CURE, LoginRefusedError, Source, SourceError, Timeouts
from stream.metrics import CameraMetrics

FIRST_RETRY_S = 0.5
LAST_RETRY_S = 10
STABLE_S = 5
"""A connection that lasted this long earns a quick retry again."""

THROTTLE_POLL_S = 0.2

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ConnectionState:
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
    """Called whenever there is a new picture or a change."""
    timeouts: Timeouts = field(default_factory=Timeouts)
    nvdec_gpu: int | None = None
    decoding_limit: threading.Semaphore = field(default_factory=threading.Semaphore)
    """At decoding. More decoders than cores would all be late together, and starve the analysis."""


class Reader:
    def __init__(
        self, camera: Camera, sampler: Sampler, metrics: CameraMetrics, options: ReaderOptions
    ) -> None:
        self._camera = camera
        self._sampler = sampler
        self._metrics = metrics
        self._reader_options = options
        address = camera.address
        self._throttle = LoginThrottle(options.logins_dir, address) if address.credentials else None
        self._slot: deque[Frame] = deque(maxlen=1)
        self._stopping = threading.Event()
        self.changes: deque[ConnectionState] = deque()
        self.state: ConnectionState | None = None

    def start(self) -> None:
        threading.Thread(target=self._run, name=self._camera.name, daemon=True).start()

    def stop(self) -> None:
        """Returns at once. A thread that waits on a silent camera ends at its timeout."""
        self._stopping.set()

    def take_newest(self) -> Frame | None:
        try:
            return self._slot.pop()
        except IndexError:
            return None

    def _run(self) -> None:
        backoff = Backoff(FIRST_RETRY_S, LAST_RETRY_S)
        while self._await_login_attempt():
            started_s = time.monotonic()
            failure = self._read_until_failure()
            if self._stopping.is_set():
                return
            was_up = self.state and self.state.up
            self._slot.clear()
            self._report(False, str(failure), failure.cure)
            if was_up and self._camera.address.kind == "file":
                return  # playing it again would record its passages again
            if was_up and time.monotonic() - started_s > STABLE_S:
                backoff.reset()
            self._stopping.wait(backoff.failed() * random.uniform(0.7, 1))

    def _await_login_attempt(self) -> bool:
        while (
            self._throttle
            and not self._stopping.is_set()
            and (wait_s := self._throttle.claim_attempt())
        ):
            if wait_s > STABLE_S and self.state is None:
                reason = "this device refused a password, so we wait before we try"
                self._report(False, reason, LOGIN_CURE)
            self._stopping.wait(THROTTLE_POLL_S if wait_s < STABLE_S else 1)
        return not self._stopping.is_set()

    def _read_until_failure(self) -> SourceError:
        try:
            with Source(
                self._camera, self._reader_options.timeouts, self._reader_options.nvdec_gpu
            ) as source:
                if self._throttle:
                    self._throttle.record_accepted()
                if self._camera.address.kind == "file":
                    self._play(source)
                else:
                    self._receive(source)
        except SourceError as error:
            if self._throttle and isinstance(error, LoginRefusedError):
                self._throttle.record_refused()
            return error
        except Exception as error:  # noqa: BLE001
            # No fault may end a camera for good. The error's text might hold the URL.
            return SourceError(f"internal error ({type(error).__name__})")
        return SourceError("the stream ended")

    def _receive(self, source: Source) -> None:
        show = partial(self._show, source)
        with closing(
            DecoderThread(
                source, self._sampler, self._metrics, self._reader_options.decoding_limit, show
            )
        ) as decoding:
            for packet in source.packets():
                if self._stopping.is_set():
                    return
                decoding.put(packet)

    def _play(self, source: Source) -> None:
        started_s = time.monotonic()
        for position_s, av_frame in source.timed_frames():
            if self._stopping.wait(started_s + position_s - time.monotonic()):
                return
            self._metrics.decoded.inc()
            if self._sampler.due(now_s := time.monotonic()):
                self._show(source, av_frame, now_s)

    def _show(self, source: Source, av_frame: av.VideoFrame, arrived_s: float) -> None:
        if not (self.state and self.state.up):
            self._report(True, f"receiving {av_frame.width}x{av_frame.height}")
        if self._slot:
            self._metrics.dropped.inc()
        captured_s = time.time() - (time.monotonic() - arrived_s)
        self._slot.append(source.to_frame(av_frame, arrived_s, captured_s))
        self._reader_options.wake()

    def _report(self, up: bool, reason: str, cure: str | None = None) -> None:
        before, self.state = self.state, ConnectionState(up, reason, cure)
        if before is None or (before.up, before.reason) != (up, reason):
            level, word = (logging.INFO, "up") if up else (logging.WARNING, "down")
            name, label = self._camera.name, self._camera.address.label
            log.log(level, "Camera %s (%s) is %s: %s", name, label, word, reason)
        if before is None or before.up != up:
            self._metrics.up.set(up)
            self.changes.append(self.state)
            self._reader_options.wake()
