"""SIGTERM and Ctrl-C as ordinary ways to end."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


@contextmanager
def ending_quietly() -> Iterator[None]:
    """Either signal interrupts the block, which cleans up and ends without an error."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield


@contextmanager
def stop_signals() -> Iterator[Callable[[], bool]]:
    """Neither signal interrupts the block. Yields a function that tells whether one has come."""
    received: list[int] = []
    before = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in (signal.SIGTERM, signal.SIGINT)
    }
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
