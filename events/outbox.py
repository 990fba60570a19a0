"""Messages on disk, from before they are published until well after."""

import itertools
import logging
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Self
from uuid import uuid4

from filelock import FileLock, Timeout

from events.messages import Message
from events.tombstones import Tombstone, Tombstones

FORMAT = 1
SCHEMA = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS messages (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL,
    key TEXT NOT NULL UNIQUE,
    person_id TEXT,
    written_s REAL NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS by_run ON messages (run, position);
PRAGMA user_version = {FORMAT};
"""
COMPACT = "VACUUM; PRAGMA wal_checkpoint(TRUNCATE);"
DAMAGED = ".damaged"

log = logging.getLogger(__name__)


class OutboxError(Exception):
    """An outbox cannot be used. The message gives the cause and the cure."""


class Outbox:
    """One SQLite file, held by one process at a time, so that a frozen worker blocks no other.

    Each opening is a new *run*, with a position of its own in Redis. A data folder that was
    copied or restored therefore never writes at positions that Redis has already passed.
    """

    def __init__(self, path: Path | None) -> None:
        """With no path it lives in memory. Raises filelock.Timeout if another process holds it."""
        self.path = path
        self.run = uuid4().hex
        self._turn = threading.Lock()
        self._purged: set[Tombstone] = set()
        with ExitStack() as stack:
            if path:
                lock = FileLock(path.with_suffix(".lock"), blocking=False, thread_local=False)
                stack.enter_context(lock)
            self._db = stack.enter_context(closing(_connect(path)))
            self._held = stack.pop_all()

    @classmethod
    def claim(cls, folder: Path) -> Self:
        """The first outbox in the folder that no process holds, with all that it has left."""
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for number in itertools.count():
            with suppress(Timeout):
                return cls._checked(folder / f"{number}.sqlite")
        raise AssertionError

    @classmethod
    def _checked(cls, path: Path) -> Self:
        with FileLock(path.with_suffix(".lock"), blocking=False):
            if not _is_sound(path):
                kept = path.with_suffix(f".{uuid4().hex[:8]}{DAMAGED}")
                log.error("The outbox %s is damaged. It is kept as %s.", path, kept.name)
                for suffix in ("", "-wal", "-shm"):
                    with suppress(FileNotFoundError):
                        Path(f"{path}{suffix}").rename(f"{kept}{suffix}")
        return cls(path)

    def orphans(self) -> Iterator["Outbox"]:
        """The neighbours that no worker holds, each held for one turn of the loop."""
        for path in sorted(self.path.parent.glob("*.sqlite")) if self.path else ():
            with suppress(Timeout, OutboxError), closing(Outbox(path)) as orphan:
                yield orphan

    def add(self, messages: Sequence[Message]) -> None:
        """On disk when this returns."""
        rows = [(self.run, m.key, m.person_id, time.time(), m.body) for m in messages]
        with self._turn, self._db:
            self._db.executemany(
                "REPLACE INTO messages (run, key, person_id, written_s, body) VALUES (?,?,?,?,?)",
                rows,
            )

    def adopt(self, merged: Sequence[tuple[int, bytes]]) -> None:
        """Puts in each position the event that Redis has for that passage.

        Whichever outbox is replayed first, the passage then comes back under the same id.
        """
        with self._turn, self._db:
            self._db.executemany(
                "UPDATE messages SET body = json_set(body, '$.json', ?) WHERE position = ?",
                [(event.decode(), position) for position, event in merged],
            )

    def ends(self) -> dict[str, int]:
        """The last position of each run, oldest run first."""
        # Hops from run to run along the index, so the cost does not grow with the messages.
        ends: dict[str, int] = {}
        after = 0
        with self._turn:
            while row := self._db.execute(
                "SELECT run, (SELECT max(position) FROM messages WHERE run = first.run) "
                "FROM messages AS first WHERE position > ? ORDER BY position LIMIT 1",
                (after,),
            ).fetchone():
                ends[row[0]] = after = row[1]
        return ends

    def after(self, run: str, position: int, limit: int) -> list[tuple[int, str]]:
        with self._turn:
            return self._db.execute(
                "SELECT position, body FROM messages WHERE run = ? AND position > ? "
                "ORDER BY position LIMIT ?",
                (run, position, limit),
            ).fetchall()

    def count_events_after(self, run: str, position: int) -> int:
        with self._turn:
            [count] = self._db.execute(
                "SELECT count(*) FROM messages "
                "WHERE run = ? AND position > ? AND key LIKE 'event:%'",
                (run, position),
            ).fetchone()
        return int(count)

    def prune(self, run: str, published_position: int, written_before_s: float) -> None:
        with self._turn, self._db:
            self._db.execute(
                "DELETE FROM messages WHERE run = ? AND position <= ? AND written_s < ?",
                (run, published_position, written_before_s),
            )

    def purge(self, erased: Tombstones) -> None:
        """For erasures that were made on another host, or while this one was off."""
        if erased.all() == self._purged:
            return
        with self._turn:
            rows = self._db.execute(
                "SELECT position, person_id, written_s FROM messages"
            ).fetchall()
            barred = [(position,) for position, who, at_s in rows if erased.bars(who, 1000 * at_s)]
            if barred:
                with self._db:
                    self._db.executemany("DELETE FROM messages WHERE position = ?", barred)
                self._db.executescript(COMPACT)
        self._purged = erased.all()

    def close(self) -> None:
        with self._turn:
            self._held.close()


def forget(folder: Path, person_id: str) -> None:
    """Deletes a person's messages from all outboxes in a folder, also those in use."""
    for path in folder.glob("*.sqlite"):
        with closing(_connect(path)) as db:
            with db:
                db.execute("DELETE FROM messages WHERE person_id = ?", (person_id,))
            db.executescript(COMPACT)


def _is_sound(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(path)) as db:
            return bool(db.execute("PRAGMA quick_check").fetchall() == [("ok",)])
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorname not in ("SQLITE_CORRUPT", "SQLITE_NOTADB")


def _connect(path: Path | None) -> sqlite3.Connection:
    try:
        db = sqlite3.connect(path or ":memory:", check_same_thread=False)
        db.executescript("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;")
        [version] = db.execute("PRAGMA user_version").fetchone()
        if version == 0:
            db.executescript(SCHEMA)
    except sqlite3.DatabaseError as error:
        raise OutboxError(f"The outbox {path} cannot be opened: {error}.") from None
    if version > FORMAT:
        db.close()
        raise OutboxError(f"The outbox {path} has format {version}, which needs a newer Doorpost.")
    return db
