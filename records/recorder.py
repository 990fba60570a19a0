"""Copying the stream into SQL. It acknowledges only what is committed, and an id goes in once."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any
from uuid import uuid4

import sqlalchemy as sql
from redis import Redis
from sqlalchemy import Connection, Engine

from common.times import now_ms
from events import cameras
from events.cameras import CameraRecord
from events.consumer_groups import RECORDER, ConsumerGroup, Entry
from events.history import coverage, parsed, time_ms
from events.messages import Coverage
from events.schema import STREAM
from records import erased_people
from records.database import tables
from records.database.backend import insert_new, larger, upsert

BATCH = 500
MAX_REJECT_CHARS = 4000
COLUMNS = ("id", "type", "camera", "site", "person_id", "direction", "access")


class Recorder:
    def __init__(self, redis: Redis, database: Engine) -> None:
        self._redis, self._database = redis, database
        self._group = ConsumerGroup(redis, STREAM, RECORDER)
        self._copied: set[Coverage | CameraRecord] = set()

    def record(self, *, wait: bool) -> int:
        """One batch. Returns the number of entries."""
        entries = self._group.read(BATCH, wait=wait)
        if entries:
            with self._database.begin() as connection:
                self._store(connection, entries)
            self._group.acknowledge(entries)
        return len(entries)

    def catch_up(self) -> None:
        # Coverage is read first and stored last, so it never vouches for events yet to come.
        posts = cameras.registered(self._redis)
        covered = [each for post in posts for each in coverage(self._redis, post.camera)]
        while self.record(wait=False):
            pass
        with self._database.begin() as connection:
            store_cameras(connection, [each for each in posts if each not in self._copied])
            store_coverage(connection, [each for each in covered if each not in self._copied])
        self._copied = {*posts, *covered}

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
    """Each event comes parsed and as it was written."""
    rows: list[dict[str, Any]] = [
        {
            **{key: event.get(key) for key in COLUMNS},
            "time_ms": time_ms(event),
            "margin": _margin(event),
            "json": text,
        }
        for event, text in events
    ]
    for event in [event for event, _ in events if event.get("redated_from")]:
        _withdraw(connection, event)
    # Of two with one id, the first is stored, and that must be the one with the true time.
    insert_new(
        connection, tables.events, sorted(rows, key=lambda r: "redated_from" not in r["json"])
    )
    # After the insert, which holds SQLite's lock: an erasure that this misses comes after us.
    stones = erased_people.all_tombstones(connection, redis)
    barred = {row["id"] for row in rows if stones.bars(row["person_id"], row["time_ms"])}
    if barred:
        connection.execute(tables.events.delete().where(tables.events.c.id.in_(barred)))
    named = [row for row in rows if row["person_id"] and row["id"] not in barred]
    touch(connection, [(row["person_id"], row["time_ms"]) for row in named])


def _withdraw(connection: Connection, event: dict[str, Any]) -> None:
    """Deletes the copy that has the wrong time, and lets the attendance feed take it back."""
    columns = tables.events.c
    wrong = columns.id == event["id"], columns.time_ms != time_ms(event)
    gone = connection.execute(sql.select(columns.person_id, columns.time_ms).where(*wrong)).all()
    connection.execute(tables.events.delete().where(*wrong))
    touch(connection, [(who, at_ms) for who, at_ms in gone if who])


def _margin(event: dict[str, Any]) -> float | None:
    score, threshold = event.get("score"), event.get("threshold")
    return score - threshold if isinstance(score, float) and isinstance(threshold, float) else None


def touch(connection: Connection, moments: Iterable[tuple[str, int]], due_ms: int = 0) -> None:
    rows = [
        {"id": uuid4().hex, "person_id": who, "time_ms": at, "due_ms": due_ms}
        for who, at in moments
    ]
    insert_new(connection, tables.touched, rows)


def store_coverage(
    connection: Connection, intervals: Iterable[Coverage], *, rescanned: bool = False
) -> None:
    insert = upsert(connection, tables.coverage)
    longer = {"end_ms": larger(insert.excluded.end_ms, tables.coverage.c.end_ms)}
    for each in intervals:
        row = {
            "id": each.watch_id,
            "camera": each.camera,
            "start_ms": each.start_ms,
            "end_ms": each.end_ms,
            "rescanned": rescanned,
        }
        connection.execute(insert.on_conflict_do_update(index_elements=["id"], set_=longer), row)


def store_cameras(connection: Connection, posts: Iterable[CameraRecord]) -> None:
    insert, known = upsert(connection, tables.posts), tables.posts.c
    merged = {column.name: insert.excluded[column.name] for column in known} | {
        "first_ms": -larger(-insert.excluded.first_ms, -known.first_ms),
        "last_ms": larger(insert.excluded.last_ms, known.last_ms),
    }
    for post in posts:
        connection.execute(
            insert.on_conflict_do_update(index_elements=["camera"], set_=merged), asdict(post)
        )
