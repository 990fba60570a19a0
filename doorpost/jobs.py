"""Work that the service repeats, each job on its own thread, whatever fails."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

RETRY_S = 2

log = logging.getLogger(__name__)


class Jobs:
    def __init__(self) -> None:
        self.stopping = threading.Event()
        self.failures: dict[str, str] = {}
        """Why each job that fails now does."""

    def repeat(
        self, name: str, job: Callable[[], float], retry_s: float = RETRY_S
    ) -> threading.Thread:
        """The job returns the seconds until its next run."""

        def run() -> None:
            while not self.stopping.is_set():
                try:
                    pause_s = job()
                    self.failures.pop(name, None)
                except Exception as error:  # noqa: BLE001
                    cause = str(getattr(error, "orig", error)).partition("\n")[0]
                    failure = f"{name} fails, and goes on trying: {cause or repr(error)}"
                    if name not in self.failures and not self.stopping.is_set():
                        log.error("%s", failure)
                    self.failures[name], pause_s = failure, retry_s
                self.stopping.wait(pause_s)

        thread = threading.Thread(target=run, name=name, daemon=True)
        thread.start()
        return thread


@contextmanager
def noting_deaths(died: Callable[[BaseException], None]) -> Iterator[None]:
    """Tells of each thread that an exception ends. A process must not go on without one."""
    before = threading.excepthook
    threading.excepthook = lambda death: died(death.exc_value or death.exc_type())
    try:
        yield
    finally:
        threading.excepthook = before
