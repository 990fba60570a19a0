"""Zeroes the unused space in the pages of an SQLite file, while other processes use the file.

`secure_delete` zeroes a row where it is deleted, and each page that is freed. But when SQLite moves
rows between pages, it leaves old copies in the gap between a page's cell pointers and its cells:
https://www.sqlite.org/fileformat.html#b_tree_pages. Its only cure is VACUUM, which writes the whole
database twice. SQLite never reads a gap, so a crash in the middle of this does no harm.

It runs as a program, `python unused_space.py FILE SECONDS`, since closing a file drops all the
locks that the process's SQLite connections hold on it.
"""

import mmap
import os
import sqlite3
import struct
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

IN_USE = "Another program keeps reading the database. Close it, and try again."
PAGE_HEADER = struct.Struct(">B2xHH")
"""A page's type, its number of cells, and where they begin."""

HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}
"""By the type of a b-tree's page."""

MAX_PAGES = 2**25
"""Any other page begins with a page number. From here on, its first byte could pass for a type."""

POINTER_HIGH_BYTES = bytes(range(16))
PAGES_PER_LOCK = 2500
LOCK_WAIT_S = 0.5
"""A checkpoint keeps writers out while it waits for readers, so each attempt is short."""

WRITERS_TURN_S = 0.11
"""A waiting writer tries every 0.1 s."""


class Wiper:
    def __init__(self, path: Path, descriptor: int, db: sqlite3.Connection, wait_s: float) -> None:
        self._log, self._descriptor = Path(f"{path.resolve()}-wal"), descriptor
        self._db, self._wait_s = db, wait_s
        self._page_bytes = self._pragma("page_size")

    def wipe(self, file: mmap.mmap) -> None:
        """`file` is mapped after a checkpoint, and so has all pages that may hold deleted rows."""
        # The first page has a header of its own, and holds only the schema.
        pages = range(self._page_bytes, len(file), self._page_bytes)
        littered = [start for start in pages if self._litter(file, start)]
        for first in range(0, len(littered), PAGES_PER_LOCK):
            if first:
                time.sleep(WRITERS_TURN_S)
            with self._file_held_still():
                for start in littered[first : first + PAGES_PER_LOCK]:
                    self._zero(file, start)
            os.fsync(self._descriptor)

    def can_tell_pages_apart(self) -> bool:
        return self._pragma("page_count") < MAX_PAGES and not self._pragma("auto_vacuum")

    def empty_log(self) -> None:
        for _ in self._attempts():
            self._pragma("wal_checkpoint(PASSIVE)")  # the slow part, which needs no write lock
            if not self._pragma("wal_checkpoint(TRUNCATE)"):
                return

    @contextmanager
    def _file_held_still(self) -> Iterator[None]:
        """Holds the write lock while the log is empty, so that nobody else writes to the file."""
        for _ in self._attempts():
            self.empty_log()
            with suppress(sqlite3.OperationalError):  # another writer has come first
                self._db.execute("BEGIN IMMEDIATE")
                if not (self._log.exists() and self._log.stat().st_size):
                    break
                self._db.execute("ROLLBACK")
        yield
        # A commit makes every other connection drop its cached pages, which it might write back.
        self._db.execute(f"PRAGMA user_version = {self._pragma('user_version')}")
        self._db.execute("COMMIT")

    def _litter(self, file: mmap.mmap, start: int) -> range | None:
        """The page's gap, if it holds more than zeros and the pointers of deleted cells."""
        kind, cells, content = PAGE_HEADER.unpack_from(file, start)
        if kind not in HEADER_BYTES:
            return None
        begin, end = start + HEADER_BYTES[kind] + 2 * cells, start + (content or 2**16)
        return range(begin, end) if file[begin:end:2].translate(None, POINTER_HIGH_BYTES) else None

    def _zero(self, file: mmap.mmap, start: int) -> None:
        if gap := self._litter(file, start):
            kind, cells, _ = PAGE_HEADER.unpack_from(file, start)
            pointers = struct.unpack_from(f">{cells}H", file, start + HEADER_BYTES[kind])
            if gap.stop > start + min((*pointers, self._page_bytes)):
                raise sqlite3.DatabaseError("it is damaged. See `doorpost doctor`")
            os.pwrite(self._descriptor, bytes(len(gap)), gap.start)

    def _attempts(self) -> Iterator[None]:
        deadline_s = time.monotonic() + self._wait_s
        yield
        while time.monotonic() < deadline_s:
            time.sleep(WRITERS_TURN_S)
            yield
        sys.exit(IN_USE)

    def _pragma(self, text: str) -> int:
        return int(self._db.execute(f"PRAGMA {text}").fetchone()[0])


def wipe(path: Path, wait_s: float) -> None:
    """Leaves nothing in the files of what was deleted before. Closes the file after SQLite."""
    with (
        path.open("r+b", buffering=0) as file,
        ExitStack() as closed_later,
        closing(sqlite3.connect(path, LOCK_WAIT_S, isolation_level=None)) as db,
    ):
        wiper = Wiper(path, file.fileno(), db, wait_s)
        wiper.empty_log()
        if wiper.can_tell_pages_apart():
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            mapped.madvise(mmap.MADV_SEQUENTIAL)
            wiper.wipe(closed_later.enter_context(mapped))
        else:
            db.executescript(f"PRAGMA busy_timeout = {1000 * wait_s:.0f}; VACUUM;")
        wiper.empty_log()


if __name__ == "__main__":
    try:
        wipe(Path(sys.argv[1]), float(sys.argv[2]))
    except (OSError, sqlite3.Error) as error:
        sys.exit(f"The database's file cannot be wiped: {error}.")
