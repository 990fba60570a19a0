"""Worker processes: started, watched, restarted when they die or hang, and stopped in time."""

import logging
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Literal

from common.errors import ServiceError
from common.retry import Backoff
from doorpost.runtime.worker_process import OUTDATED_STATUS, WorkerConfig, WorkerReport

FIRST_RESTART_S = 0.1
LAST_RESTART_S = 10
STABLE_S = 10
HUNG_S = 20
START_S = 900
"""Before its first report, a worker may be compiling its networks for a GPU."""

STOP_S = 3

Waiting = Literal["its start", "Redis", "a restore"]
log = logging.getLogger(__name__)


class SupervisedWorker:
    """One worker, across the restarts of its process."""

    def __init__(self, config: WorkerConfig) -> None:
        self.config = config
        self.report: WorkerReport | None = None
        self.restarts = 0
        self._process: subprocess.Popen[bytes] | None = None
        self._started_s = self._hung_at_s = self._restart_at_s = self._checked_s = 0.0
        self._backoff = Backoff(FIRST_RESTART_S, LAST_RESTART_S)

    def check(self) -> None:
        now_s = time.monotonic()
        # If the whole host was suspended, the worker had no chance to report.
        was_suspended = now_s - self._checked_s > HUNG_S / 2
        self._checked_s = now_s
        if self._process is None:
            if now_s >= self._restart_at_s:
                self._start()
        elif (status := self._process.poll()) is not None:
            if status == OUTDATED_STATUS:
                raise ServiceError("A newer Doorpost has written the gallery. Upgrade this host.")
            log.warning("Worker %s ended with status %d. Restarting it.", self.config.name, status)
            if now_s - self._started_s > STABLE_S:
                self._backoff.reset()
            self._restart_at_s = now_s + self._backoff.failed()
            self._process = self.report = None
            self.restarts += 1
        elif was_suspended:
            self._hung_at_s = max(self._hung_at_s, now_s + HUNG_S)
        elif now_s > self._hung_at_s:
            log.error("Worker %s hangs. Ending it.", self.config.name)
            self._process.kill()

    def ask_to_stop(self) -> None:
        if self._process:
            self._process.terminate()

    def await_stop(self, deadline_s: float) -> None:
        if self._process:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(deadline_s - time.monotonic())
            self._process.kill()
            self._process.wait()

    def _start(self) -> None:
        ours, theirs = Pipe()
        program = "from doorpost.runtime.worker_process import main; main()"
        with theirs:
            # Its own session, so that Ctrl-C reaches the supervisor alone. The config holds
            # passwords, so it goes through the pipe and not into arguments.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", program, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self._started_s = time.monotonic()
        self._hung_at_s = self._started_s + START_S
        threading.Thread(target=self._listen, args=(ours,), daemon=True).start()

    def _listen(self, worker: Connection) -> None:
        with worker, suppress(EOFError, OSError):
            sent = None
            while True:
                if sent is not self.config:
                    worker.send(sent := self.config)
                self.report = report = worker.recv()
                self._hung_at_s = time.monotonic() - report.stalled_s + HUNG_S
        self.report = None


class Supervisor:
    def __init__(self) -> None:
        self.workers: list[SupervisedWorker] = []
        self.waiting: Waiting | None = "its start"
        """What the host waits for before it starts its workers."""

    def configure(self, configs: Sequence[WorkerConfig]) -> None:
        """Gives each worker its config, and adds a worker for each config that is left over."""
        for worker, new in zip(self.workers, configs, strict=False):
            worker.config = new
        self.workers = [*self.workers, *map(SupervisedWorker, configs[len(self.workers) :])]

    def check(self) -> None:
        """Starts, restarts or kills workers as needed. Call it several times a second."""
        self.waiting = None
        for worker in self.workers:
            worker.check()

    def close(self) -> None:
        deadline_s = time.monotonic() + STOP_S
        for worker in self.workers:
            worker.ask_to_stop()
        for worker in self.workers:
            worker.await_stop(deadline_s)
