"""Holding more rows than fit in memory, until the last of them is known."""

import heapq
import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from tempfile import SpooledTemporaryFile
from typing import Any

from records.reports.rows import ROW_OF, Kind, Row

IN_MEMORY_BYTES = 16 << 20
PAGE_ROWS = 500


class Spool:
    """Its file has no name, so nothing is left of it after a crash. Close it after use."""

    def __init__(self, kind: Kind) -> None:
        self._make = ROW_OF[kind]._make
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

    def merged(self, key: Callable[[Any], Any]) -> Iterator[list[Row]]:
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
