"""Handling SIGTERM, SIGINT and SIGHUP without a traceback."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

STOP = (signal.SIGTERM, signal.SIGINT)


@contextmanager
def ending_quietly() -> Iterator[None]:
    """SIGTERM or Ctrl-C interrupts the block, which cleans up and ends without an error."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield


@contextmanager
def deferring(*numbers: int) -> Iterator[Callable[[], bool]]:
    """These signals do not interrupt the block. It yields a check for a new one."""
    received: list[int] = []

    def came() -> bool:
        count = len(received)
        del received[:count]
        return count > 0

    before = {n: signal.signal(n, lambda number, _: received.append(number)) for n in numbers}
    try:
        yield came
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
