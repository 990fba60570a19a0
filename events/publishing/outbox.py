"""A worker's messages on disk. They are written before they are published, and kept for days.

So nothing is lost while Redis is down, and a Redis that has lost its data gets them again.
"""

import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from uuid import uuid4

from filelock import FileLock, Timeout

from events.clock import CheckedTime, ClockFault, ClockReading
from events.messages import Message
from events.publishing import outbox_file
from events.publishing.erasing import erase_messages
from events.publishing.outbox_file import OutboxError
from events.publishing.redating import redated
from events.tombstones import Tombstone, Tombstones

MAX_OUTBOXES = 300
REDATE_BATCH = 200
INSERT_MESSAGE = (
    "REPLACE INTO messages (run, key, person_id, body, written_s, boot, uptime_s, held) "
    "VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
)


@dataclass(frozen=True)
class Undated:
    """The events of one boot whose times are in doubt: how many, and when the first was written."""

    events: int
    first: ClockReading


class Outbox:
    """One SQLite file, held by one process at a time, so that a frozen worker blocks no other.

    Each opening is a new *run*, with a position of its own in Redis. A data folder that was
    copied or restored therefore never writes at positions that Redis has already passed.
    """

    def __init__(self, path: Path | None) -> None:
        """With no path, it lives in memory. Raises filelock.Timeout if another process has it."""
        self.path = path
        self.run = uuid4().hex
        self._lock = threading.Lock()
        self._purged: set[Tombstone] = set()
        self._purged_position = 0
        self._needs_compacting = False
        with ExitStack() as stack:
            if path:
                lock = FileLock(path.with_suffix(".lock"), blocking=False, thread_local=False)
                stack.enter_context(lock)
            self._db = stack.enter_context(closing(outbox_file.connect(path)))
            self._resources = stack.pop_all()

    @classmethod
    def claim(cls, folder: Path) -> Self:
        """Opens the folder's first free outbox, with any messages that are left in it."""
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for number in range(MAX_OUTBOXES):
            try:
                outbox = cls.checked(folder / f"{number}.sqlite")
            except OSError as error:
                cause = error.strerror or "all are in use"
            else:
                outbox.reserve_room()
                return outbox
        raise OutboxError(f"No outbox in {folder} can be used: {cause}.")

    @classmethod
    def checked(cls, path: Path) -> Self:
        """Opens an outbox, after replacing its file if that is damaged."""
        with FileLock(path.with_suffix(".lock"), blocking=False):
            outbox_file.set_aside_if_damaged(path)
        return cls(path)

    def add(self, messages: Sequence[Message], now: CheckedTime | None = None) -> None:
        """Writes the messages, which are on the disk when this returns.

        While the clock is in doubt, they are marked for `redate`. Coverage is not published until
        then, and if the clock is not set at all, nothing is.
        """
        doubt = now.doubt if now else None
        at = now.reading if now else ClockReading.take()
        rows = []
        mark = (at.boot, at.uptime_s) if doubt else (None, None)
        for each in messages:
            held = doubt is ClockFault.UNSET or bool(doubt and each.key.startswith("coverage:"))
            rows.append((self.run, each.key, each.person_id, each.body, at.unix_s, *mark, held))
        with self._lock, self._db:
            self._db.executemany(INSERT_MESSAGE, rows)

    def redate(self, boots_s: Mapping[str, float]) -> None:
        """Corrects and releases the marked messages of each boot whose true start is given."""
        for boot in self.undated().keys() & boots_s.keys():
            while self._redate_batch(boot, boots_s[boot]):
                pass

    def undated(self) -> dict[str, Undated]:
        """The messages that wait for `redate`, by boot."""
        with self._lock:
            return _undated(self._db)

    def take_over(self, other: "Outbox", positions: Mapping[str, int]) -> None:
        """Copies the messages of another outbox that are unpublished, or whose time is in doubt."""
        rows = []
        with other._lock, suppress(sqlite3.DatabaseError):  # if damaged, copy what can be read
            for run, position, in_doubt, *row in other._db.execute(
                "SELECT run, position, boot IS NOT NULL, "
                "key, person_id, body, written_s, boot, uptime_s, held "
                "FROM messages ORDER BY position"
            ):
                if position > positions.get(run, 0) or in_doubt:
                    rows.append(row)
        with self._lock, self._db:
            self._db.executemany(INSERT_MESSAGE, [(self.run, *row) for row in rows])

    @property
    def is_deleted(self) -> bool:
        return self.path is not None and not self.path.exists()

    def reserve_room(self) -> None:
        with self._lock:
            outbox_file.reserve_room(self._db)

    def store_merged_events(self, merged: Sequence[tuple[int, bytes]]) -> None:
        """Replaces the event at each position with the one that Redis has for the same passage.

        Whichever outbox is replayed first, the passage then comes back under the same id.
        """
        with self._lock, self._db:
            self._db.executemany(
                outbox_file.SET_EVENT,
                [(event.decode(), position) for position, event in merged],
            )

    def last_positions(self) -> dict[str, int]:
        """The last position of each run, oldest run first."""
        # Hops from run to run along the index, so the cost does not grow with the messages.
        positions: dict[str, int] = {}
        position = 0
        with self._lock:
            while row := self._db.execute(
                "SELECT run, (SELECT max(position) FROM messages WHERE run = first.run) "
                "FROM messages AS first WHERE position > ? ORDER BY position LIMIT 1",
                (position,),
            ).fetchone():
                run, position = row
                positions[run] = position
        return positions

    def messages_after(self, run: str, position: int, limit: int) -> list[tuple[int, bytes]]:
        """The position and body of a run's next messages, without those that are held back."""
        with self._lock:
            return self._db.execute(
                "SELECT position, CAST(body AS BLOB) FROM messages "
                "WHERE run = ? AND position > ? AND NOT held ORDER BY position LIMIT ?",
                (run, position, limit),
            ).fetchall()

    def count_events_after(self, run: str, position: int) -> int:
        with self._lock:
            [count] = self._db.execute(
                "SELECT count(*) FROM messages "
                "WHERE run = ? AND position > ? AND NOT held AND key LIKE 'event:%'",
                (run, position),
            ).fetchone()
        return int(count)

    def prune(self, run: str, published_position: int, written_before_s: float) -> None:
        """Deletes a run's old messages if they are published, and their time is not in doubt."""
        with self._lock, self._db:
            self._db.execute(
                "DELETE FROM messages "
                "WHERE run = ? AND position <= ? AND written_s < ? AND boot IS NULL",
                (run, published_position, written_before_s),
            )

    def purge(self, erased: Tombstones) -> None:
        """Takes out the people who were erased on another host, or while we were off."""
        with self._lock:
            # New messages are checked too: a worker learns of an erasure only after its tombstone.
            after = self._purged_position if erased.all() == self._purged else 0
            [last] = self._db.execute("SELECT coalesce(max(position), 0) FROM messages").fetchone()
            if erased.all() and erase_messages(self._db, erased.blocks, after):
                self._needs_compacting = True
            if self._needs_compacting:
                outbox_file.compact(self._db)
                self._needs_compacting = False
            self._purged, self._purged_position = erased.all(), last

    def close(self) -> None:
        with self._lock:
            if self.is_deleted:
                Path(f"{self.path}-journal").unlink(missing_ok=True)  # the journal holds ids too
            self._resources.close()

    def _redate_batch(self, boot: str, boot_s: float) -> bool:
        with self._lock, self._db:
            rows = self._db.execute(
                "SELECT key, person_id, body, written_s, uptime_s, held FROM messages "
                "WHERE boot = ? ORDER BY position LIMIT ?",
                (boot, REDATE_BATCH),
            ).fetchall()
            for key, person_id, body, wrong_s, uptime_s, held in rows:
                true_s = boot_s + uptime_s
                dated = redated(body, wrong_s, true_s, was_published=not held)
                if held or '"again"' in dated:
                    # A new position gets it published, and a new time keeps it from being pruned.
                    row = self.run, key, person_id, dated, time.time(), None, None, False
                    self._db.execute(INSERT_MESSAGE, row)
                else:
                    self._db.execute(
                        "UPDATE messages SET body = ?, written_s = ?, boot = NULL WHERE key = ?",
                        (dated, true_s, key),
                    )
        return bool(rows)


def orphans(folder: Path, failures: list[str]) -> Iterator[Outbox]:
    """Opens in turn each outbox that no worker holds. Unreadable ones go into `failures`."""
    for path in sorted(folder.glob("*.sqlite")):
        try:
            with suppress(Timeout), closing(Outbox.checked(path)) as orphan:
                yield orphan
        except (OSError, OutboxError) as error:
            failures.append(f"{path} cannot be read: {error}")


def forget(folder: Path, person_id: str) -> None:
    """Takes a person out of all outboxes in a folder, also those in use."""
    for path in folder.glob("*.sqlite"):
        try:
            with suppress(Timeout, IsADirectoryError):
                Outbox.checked(path).close()
            with closing(outbox_file.connect(path)) as db:
                erase_messages(db, lambda who, _: who == person_id)
                outbox_file.compact(db)
        except sqlite3.Error as error:
            raise OutboxError(f"The outbox {path} cannot be cleared: {error}.") from None


def undated_in(folder: Path) -> list[Undated]:
    """For each boot, the events with doubtful times in a folder's outboxes, also those in use."""
    found: dict[str, Undated] = {}
    for path in sorted(folder.glob("*.sqlite")):
        with suppress(OutboxError, sqlite3.Error), closing(outbox_file.connect(path)) as db:
            for boot, own in _undated(db).items():
                other = found.get(boot, Undated(0, own.first))
                first = min(own.first, other.first, key=lambda reading: reading.uptime_s)
                found[boot] = Undated(own.events + other.events, first)
    return [each for each in found.values() if each.events]


def _undated(db: sqlite3.Connection) -> dict[str, Undated]:
    rows = db.execute(
        "SELECT boot, sum(key LIKE 'event:%'), written_s, min(uptime_s) FROM messages "
        "WHERE boot IS NOT NULL GROUP BY boot"
    )
    return {
        boot: Undated(events, ClockReading(unix_s, uptime_s, boot))
        for boot, events, unix_s, uptime_s in rows
    }
