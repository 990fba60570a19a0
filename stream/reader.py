"""One thread for each camera: connect, decode every frame, keep only the newest, reconnect."""

import logging
import random
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import av

from stream.cameras import Camera
from stream.lockout import LoginGate
from stream.metrics import CameraMetrics
from stream.picture import Picture
from stream.sampling import Sampler
from stream.source import LoginRefusedError, Source, SourceError, Timeouts

FIRST_RETRY_S = 0.5
LAST_RETRY_S = 10
STABLE_S = 5
"""A connection that lasted this long earns a quick retry again."""

GATE_POLL_S = 0.2

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Change:
    up: bool
    reason: str
    time_s: float
    """Unix time."""


class Reader:
    def __init__(
        self,
        camera: Camera,
        sampler: Sampler,
        metrics: CameraMetrics,
        logins_dir: Path,
        wake: Callable[[], None],
        timeouts: Timeouts | None = None,
    ) -> None:
        """`wake` is called whenever there is a new picture or a change."""
        self._camera = camera
        self._sampler = sampler
        self._metrics = metrics
        self._gate = LoginGate(logins_dir, camera.address) if camera.address.login else None
        self._wake = wake
        self._timeouts = timeouts
        self._slot: deque[Picture] = deque(maxlen=1)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=camera.name, daemon=True)
        self.changes: deque[Change] = deque()
        self.state: Change | None = None

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Returns at once. A thread that waits on a silent camera ends at its timeout."""
        self._stopping.set()

    def join(self, timeout_s: float) -> None:
        self._thread.join(timeout_s)

    def take(self) -> Picture | None:
        return self._slot.pop() if self._slot else None

    def _run(self) -> None:
        retry_s = FIRST_RETRY_S
        while self._await_turn():
            started_s = time.monotonic()
            reason = self._read_until_failure()
            if self._stopping.is_set():
                return
            was_up = self.state and self.state.up
            self._slot.clear()
            self._report(False, reason)
            if was_up and self._camera.address.kind == "file":
                return  # playing it again would record its passages again
            if was_up and time.monotonic() - started_s > STABLE_S:
                retry_s = FIRST_RETRY_S
            self._stopping.wait(retry_s * random.uniform(0.7, 1))
            retry_s = min(2 * retry_s, LAST_RETRY_S)

    def _await_turn(self) -> bool:
        while self._gate and not self._stopping.is_set() and (wait_s := self._gate.take_turn()):
            if wait_s > STABLE_S and self.state is None:
                self._report(False, "this device refused a password, so we wait before we try")
            self._stopping.wait(GATE_POLL_S if wait_s < STABLE_S else 1)
        return not self._stopping.is_set()

    def _read_until_failure(self) -> str:
        try:
            with Source(self._camera, self._timeouts) as source:
                if self._gate:
                    self._gate.accepted()
                self._read(source)
        except SourceError as error:
            if self._gate and isinstance(error, LoginRefusedError):
                self._gate.refused()
            return str(error)
        except Exception as error:  # noqa: BLE001
            # No fault may end a camera for good. The error's text might hold the URL.
            return f"internal error ({type(error).__name__})"
        return "the stream ended"

    def _read(self, source: Source) -> None:
        is_file = self._camera.address.kind == "file"
        for frame in self._paced(source) if is_file else source.frames():
            if self._stopping.is_set():
                return
            if not (self.state and self.state.up):
                self._report(True, f"receiving {frame.width}x{frame.height}")
            self._metrics.decoded.inc()
            if self._sampler.due(now_s := time.monotonic()):
                if self._slot:
                    self._metrics.dropped.inc()
                self._slot.append(source.picture(frame, now_s, time.time()))
                self._wake()

    def _paced(self, source: Source) -> Iterator[av.VideoFrame]:
        started_s = time.monotonic()
        for position_s, frame in source.timed_frames():
            self._stopping.wait(started_s + position_s - time.monotonic())
            yield frame

    def _report(self, up: bool, reason: str) -> None:
        before, self.state = self.state, Change(up, reason, time.time())
        if before is None or (before.up, before.reason) != (up, reason):
            level, word = (logging.INFO, "up") if up else (logging.WARNING, "down")
            name, label = self._camera.name, self._camera.address.label
            log.log(level, "Camera %s (%s) is %s: %s", name, label, word, reason)
        if before is None or before.up != up:
            self._metrics.up.set(up)
            self.changes.append(self.state)
            self._wake()
