"""Cutting a change short before each of its writes in turn, within the test's own process."""

import itertools

from bench.dying import WriteCounter


class Cut(BaseException):
    """Like a kill, it passes every handler. It frees locks and transactions, as a kill does."""


class _Cutter(WriteCounter):
    def count_write(self):
        self.writes += 1
        if self.writes >= self.limit:
            raise Cut


def cuts(prepare, change, every=1):
    """Yields after each attempt that was cut short, until one comes to its end."""
    for limit in itertools.count(1, every):
        prepared = prepare()
        try:
            with _Cutter(limit).intercepting():
                change(prepared)
        except Cut:
            yield prepared
        else:
            assert limit > 3 * every, "the change hardly wrote anything"
            return
