"""The first step of a passage: copying its event from Redis into SQL, where attendance reads it.

An entry is acknowledged only after its row is committed, and each event id is stored once, so a
recorder that crashes neither loses nor repeats an event.
"""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any
from uuid import uuid4

import sqlalchemy as sql
from redis import Redis
from sqlalchemy import Connection, Engine

from common.times import MINUTE_MS, now_ms
from events import cameras
from events.cameras import CameraRecord
from events.consumer_groups import RECORDER, ConsumerGroup, Entry
from events.hints import hinted_id
from events.history import coverage, parsed, time_ms
from events.messages import Coverage
from events.schema import STREAM
from records import changed_months, erased_people
from records.database import tables
from records.database.backend import insert_into, insert_new, larger, smaller

BATCH = 500
MAX_REJECT_CHARS = 4000
FUTURE_MS = 10 * MINUTE_MS
"""Clocks may differ by this much. A time further ahead is wrong."""

COLUMNS = ("id", "type", "camera", "site", "person_id", "direction", "access")


class Recorder:
    """Copies events, cameras and coverage from Redis into SQL. Any number of them may run."""

    def __init__(self, redis: Redis, database: Engine) -> None:
        self._redis, self._database = redis, database
        self._group = ConsumerGroup(redis, STREAM, RECORDER)
        self._copied: set[Coverage | CameraRecord] = set()

    def record(self, *, wait: bool) -> int:
        """Stores one batch of stream entries, and returns how many there were."""
        entries = self._group.read(BATCH, wait=wait)
        if entries:
            with self._database.begin() as connection:
                self._store(connection, entries)
            self._group.acknowledge(entries)
        return len(entries)

    def catch_up(self) -> None:
        """Stores all entries that are waiting, and then the cameras and their coverage."""
        # Coverage is read first and stored last, so SQL never holds coverage without the events
        # of that time. A report would take the missing passages for absences.
        registered = cameras.registered(self._redis)
        covered = [each for camera in registered for each in coverage(self._redis, camera.camera)]
        while self.record(wait=False):
            pass
        with self._database.begin() as connection:
            store_cameras(connection, [each for each in registered if each not in self._copied])
            store_coverage(connection, [each for each in covered if each not in self._copied])
        self._copied = {*registered, *covered}

    def _store(self, connection: Connection, entries: list[Entry]) -> None:
        events, rejects = [], []
        for entry_id, fields in entries:
            if event := parsed(fields):
                events.append((event, fields[b"json"].decode()))
            elif fields:
                content = b" ".join(fields.values()).decode(errors="replace").replace("\0", " ")
                rejects.append(
                    {
                        "id": entry_id.decode(),
                        "time_ms": now_ms(),
                        "content": content[:MAX_REJECT_CHARS],
                    }
                )
        insert_new(connection, tables.rejects, rejects)
        store_events(connection, self._redis, events)


def store_events(
    connection: Connection, redis: Redis, events: list[tuple[dict[str, Any], str]]
) -> None:
    """Stores the events, less erased people. Each is given parsed, and as its JSON."""
    # A clock that has fallen behind would take true events for future ones.
    is_behind = now_ms() < (connection.scalar(sql.select(tables.clock.c.time_ms)) or 0)
    latest_ms = float("inf") if is_behind else now_ms() + FUTURE_MS
    rows: list[dict[str, Any]] = [
        {
            **{key: event.get(key) for key in COLUMNS},
            "time_ms": time_ms(event),
            "margin": _margin(event),
            "json": text,
            "nearest_id": hinted_id(event),
            "is_future": time_ms(event) > latest_ms or None,
        }
        for event, text in events
    ]
    for event, _ in events:
        if event.get("redated_from"):
            _delete_misdated(connection, event)
    # Of two events with one id only the first is stored, so a redated one must come first.
    redated_first = sorted(rows, key=lambda row: "redated_from" not in row["json"])
    insert_new(connection, tables.events, redated_first)
    # Tombstones are read after the insert, which holds SQLite's lock. An erasure that is missed
    # here therefore deletes its rows after our commit.
    tombstones = erased_people.all_tombstones(connection, redis)
    blocked = {row["id"] for row in rows if tombstones.blocks(row["person_id"], row["time_ms"])}
    if blocked:
        connection.execute(tables.events.delete().where(tables.events.c.id.in_(blocked)))
    hinted = []
    for row in rows:
        if tombstones.blocks(row["nearest_id"], row["time_ms"]):
            erased_people.remove_hints(connection, tables.events.c.id == row["id"])
        elif row["nearest_id"]:
            hinted.append((changed_months.ANY_MONTH, row["nearest_id"]))
    named = [row for row in rows if row["person_id"] and row["id"] not in blocked]
    announce_changes(connection, [(row["person_id"], row["time_ms"]) for row in named])
    changed_months.mark(connection, hinted)


def _delete_misdated(connection: Connection, event: dict[str, Any]) -> None:
    """Deletes a redated event's earlier copy, and has the attendance feed retract it."""
    columns = tables.events.c
    wrong = columns.id == event["id"], columns.time_ms != time_ms(event)
    gone = connection.execute(sql.select(columns.person_id, columns.time_ms).where(*wrong)).all()
    connection.execute(tables.events.delete().where(*wrong))
    announce_changes(connection, [(who, at_ms) for who, at_ms in gone if who])
    if gone:
        _move_corrections(connection, event["id"], time_ms(event))


def _move_corrections(connection: Connection, target: str, to_ms: int) -> None:
    """Gives an event's corrections, and those that undo them, its new time."""
    table, published = tables.corrections, tables.punches
    for each in connection.scalars(sql.select(table.c.id).where(table.c.target == target)).all():
        connection.execute(table.update().where(table.c.id == each), {"time_ms": to_ms})
        connection.execute(published.update().where(published.c.id == each), {"time_ms": to_ms})
        _move_corrections(connection, each, to_ms)


def _margin(event: dict[str, Any]) -> float | None:
    score, threshold = event.get("score"), event.get("threshold")
    return score - threshold if isinstance(score, float) and isinstance(threshold, float) else None


def announce_changes(connection: Connection, moments: Sequence[tuple[str, int]]) -> None:
    """Tells the attendance feed and payroll that the days around each (person id, time) changed."""
    queue_for_feed(connection, moments)
    changed_months.mark_passages(connection, moments)


def queue_for_feed(
    connection: Connection, moments: Iterable[tuple[str, int]], due_ms: int = 0
) -> None:
    """Asks the attendance feed to look at each (person id, time) again, once `due_ms` has come."""
    rows = [
        {"id": uuid4().hex, "person_id": who, "time_ms": at_ms, "due_ms": due_ms}
        for who, at_ms in moments
    ]
    insert_new(connection, tables.touched, rows)


def store_coverage(
    connection: Connection, intervals: Iterable[Coverage], *, rescanned: bool = False
) -> None:
    """Adds the intervals, or lengthens the stored ones. `rescanned` marks those from a scan."""
    insert = insert_into(connection, tables.coverage)
    longer = {
        "end_ms": larger(insert.excluded.end_ms, tables.coverage.c.end_ms),
        "scanned_ms": insert.excluded.scanned_ms,
    }
    for each in intervals:
        row = {
            "id": each.watch_id,
            "camera": each.camera,
            "start_ms": each.start_ms,
            "end_ms": each.end_ms,
            "rescanned": rescanned,
            "scanned_ms": now_ms() if rescanned else None,
        }
        connection.execute(insert.on_conflict_do_update(index_elements=["id"], set_=longer), row)
    if rescanned:
        changed_months.mark(connection, [(changed_months.ANY_MONTH, None)])


def store_cameras(connection: Connection, records: Iterable[CameraRecord]) -> None:
    """Adds or updates the cameras. The span in which each was configured only ever grows."""
    insert, known = insert_into(connection, tables.posts), tables.posts.c
    merged = {column.name: insert.excluded[column.name] for column in known} | {
        "first_ms": smaller(insert.excluded.first_ms, known.first_ms),
        "last_ms": larger(insert.excluded.last_ms, known.last_ms),
    }
    for record in records:
        connection.execute(
            insert.on_conflict_do_update(index_elements=["camera"], set_=merged), asdict(record)
        )
