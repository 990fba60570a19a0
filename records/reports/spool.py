"""Holding more rows than fit in memory, until the last of them is known."""

import heapq
import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from tempfile import SpooledTemporaryFile
from typing import Any, Generic, TypeVar

IN_MEMORY_BYTES = 16 << 20
PAGE_ROWS = 200

Row = TypeVar("Row", bound=tuple[Any, ...])


class Spool(Generic[Row]):
    """Its file has no name, so nothing is left of it after a crash. Close it after use."""

    def __init__(self, make: Callable[[tuple[Any, ...]], Row]) -> None:
        """`make` turns a plain tuple back into a row."""
        self._make = make
        self._file = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        self._runs: list[list[int]] = []
        """For each call of `add`, where its pages start in the file."""
        self.row_count = 0

    def add(self, rows: Sequence[Row]) -> None:
        self._runs.append(run := [])
        self.row_count += len(rows)
        for start in range(0, len(rows), PAGE_ROWS):
            run.append(self._file.seek(0, os.SEEK_END))
            # Plain tuples are pickled several times as fast as named ones.
            pickle.dump([*map(tuple, rows[start : start + PAGE_ROWS])], self._file)

    def __iter__(self) -> Iterator[list[Row]]:
        """The rows in the order in which they came, a page at a time."""
        return map(self._page, chain.from_iterable(self._runs))

    def merged(self, key: Callable[[Row], Any]) -> Iterator[list[Row]]:
        """The rows in the order of the key, which those of each `add` must have had already."""
        runs = (chain.from_iterable(map(self._page, run)) for run in self._runs)
        rows = heapq.merge(*runs, key=key)
        while page := [*islice(rows, PAGE_ROWS)]:
            yield page

    def close(self) -> None:
        self._file.close()

    def _page(self, offset: int) -> list[Row]:
        self._file.seek(offset)
        return [*map(self._make, pickle.load(self._file))]
