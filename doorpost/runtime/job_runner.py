"""Repeating jobs, each on its own thread. A job that fails is tried again."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from common.errors import cause_of

RETRY_S = 2
LASTING_S = 5

log = logging.getLogger(__name__)


class JobRunner:
    def __init__(self, unlogged: tuple[type[Exception], ...]) -> None:
        """`unlogged` errors, like Redis being down, hit every job. The caller reports them."""
        self.stopping = threading.Event()
        self._unlogged = unlogged
        self._failures: dict[str, tuple[float, str]] = {}

    def lasting_failure(self) -> str | None:
        """The oldest failure, if it has gone on for long enough to be an alarm."""
        failures = sorted(self._failures.copy().values())
        return next(
            (text for since_s, text in failures if time.monotonic() - since_s > LASTING_S), None
        )

    def forget_failures(self) -> None:
        self._failures = {}

    def repeat(
        self, name: str, job: Callable[[], float], retry_s: float = RETRY_S
    ) -> threading.Thread:
        """The job returns the seconds until its next run."""

        def run() -> None:
            while not self.stopping.is_set():
                try:
                    pause_s = job()
                    self._failures.pop(name, None)
                except Exception as error:  # noqa: BLE001
                    self._note(name, error)
                    pause_s = retry_s
                self.stopping.wait(pause_s)

        thread = threading.Thread(target=run, name=name, daemon=True)
        thread.start()
        return thread

    def _note(self, name: str, error: Exception) -> None:
        text = f"{name} fails, and goes on trying: {cause_of(error)}."
        before = self._failures.get(name)
        if not (before or isinstance(error, self._unlogged) or self.stopping.is_set()):
            log.error("%s", text)
        self._failures[name] = before[0] if before else time.monotonic(), text


@contextmanager
def catching_thread_errors(died: Callable[[BaseException], None]) -> Iterator[None]:
    """Calls `died` for each thread that an exception ends, so that the process can stop."""
    before = threading.excepthook
    threading.excepthook = lambda death: died(death.exc_value or death.exc_type())
    try:
        yield
    finally:
        threading.excepthook = before
