"""Retention: deleting old rows and stream entries, and checking the clock that decides it."""

import time
from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from typing import Any

import sqlalchemy as sql
from redis import Redis
from sqlalchemy import ColumnElement, Connection, Engine

from common.months import month_of
from common.times import DAY_MS, DAY_S
from events import consumer_groups
from events.cameras import registered
from events.clock import EARLIEST_S, CheckedTime, Clock
from events.history import COVERAGE
from events.schema import ATTENDANCE, STREAM
from gallery.access import Permit
from records.database import tables
from records.database.index_walks import Tracks, keep_to_indexes
from records.settings import RecordsSettings

REJECTS_DAYS = 30
BATCH = 200


def compare_clock(connection: Connection, clock: Clock) -> CheckedTime:
    """Reads the clock, and checks it against the last trusted time in the database."""
    return clock.compare(_stored_time_s(connection))


def check_and_store_time(connection: Connection, clock: Clock) -> CheckedTime:
    """Like `compare_clock`, and also updates the database's time, daily, from a trusted clock."""
    last_s = _stored_time_s(connection)
    now = clock.compare(last_s)
    if not now.doubt and abs(now.likely_s - last_s) > DAY_S:
        set_time(connection, now.likely_ms)
    return now


def _stored_time_s(connection: Connection) -> float:
    return (connection.scalar(sql.select(tables.clock.c.time_ms)) or 0) / 1000


def set_time(connection: Connection, time_ms: int) -> None:
    """Stores the last trusted time in the database."""
    connection.execute(tables.clock.update(), {"time_ms": time_ms})


def expire_rows(database: Engine, settings: RecordsSettings, now_ms: int) -> Iterator[int]:
    """Deletes the rows that are past their retention. Yields the size of each batch that is done.

    The caller may stop after any batch: what is left of a day or month is never taken for whole.
    """
    before_ms, events = now_ms - settings.retention_days * DAY_MS, tables.events
    before_day = date(1970, 1, 1) + timedelta(milliseconds=before_ms)
    # A month's passages begin a week before it, since its first week counts for overtime.
    closed = tables.closed_months
    with database.begin() as connection:
        touched = closed.c.month <= month_of(before_day + timedelta(8))
        connection.execute(closed.update().where(touched, ~closed.c.is_final), {"is_final": True})
        unknown = Tracks.of_kinds(connection, "unknown")

    # Coverage goes before its events, and they go before the corrections that void them.
    yield from _delete_older(database, tables.coverage, tables.coverage.c.end_ms, before_ms)
    for table in (events, tables.corrections, tables.punches, tables.touched, tables.audit):
        yield from _delete_older(database, table, table.c.time_ms, before_ms)
    unknown_before_ms = now_ms - settings.unknown_retention_days * DAY_MS
    for kind in unknown.keys:
        of_kind = unknown.key == kind
        yield from _delete_older(database, events, unknown.time_ms, unknown_before_ms, of_kind)
    yield from _delete_older(database, tables.terms, tables.terms.c.last_day, before_day)
    for table in (closed, tables.closed_days, tables.changed_months):
        yield from _delete_older(database, table, table.c.month, month_of(before_day))
    yield from _delete_older(database, tables.tokens, tables.tokens.c.expires_ms, now_ms)
    # A reject that an unset clock has dated stays, since its age is unknown.
    made_ms, rejects_before_ms = tables.rejects.c.time_ms, now_ms - REJECTS_DAYS * DAY_MS
    is_dated = made_ms >= round(1000 * EARLIEST_S)
    yield from _delete_older(database, tables.rejects, made_ms, rejects_before_ms, is_dated)


def _delete_older(
    database: Engine,
    table: sql.Table,
    age: ColumnElement[Any],
    before: float | date | str,
    *more: ColumnElement[bool],
) -> Iterator[int]:
    """Looks for the rows without the write lock, and deletes them by their keys, oldest first."""
    expired = age < (round(before) if isinstance(before, float) else before), *more
    oldest = sql.select(*table.primary_key).where(*expired).order_by(age).limit(BATCH)
    same = (column == sql.bindparam(f"old_{column.name}") for column in table.primary_key)
    deletion = table.delete().where(*same, *expired)
    while True:
        with database.connect() as connection:
            keep_to_indexes(connection)
            rows = connection.execute(oldest).mappings().all()
            if not rows:
                return
            started_s = time.monotonic()
            connection.execute(deletion, [{f"old_{k}": v for k, v in row.items()} for row in rows])
            connection.commit()
        # SQLite keeps no queue. A writer pauses between its attempts for less than it has waited.
        time.sleep(time.monotonic() - started_s)
        yield len(rows)


def trim_redis(redis: Redis, settings: RecordsSettings, now_ms: int | None) -> list[str]:
    """Trims the streams and coverage. If `now_ms` is None, only the cap on length applies.

    Returns the consumer groups that have lost unread entries to the cap.
    """
    days = min(settings.stream_days, settings.retention_days, settings.unknown_retention_days)
    before_ms = max(round((now_ms or 0) - days * DAY_MS), 0)
    if now_ms:
        for record in registered(redis):
            redis.zremrangebyscore(COVERAGE.format(camera=record.camera), "-inf", before_ms)
    streams = (STREAM, ATTENDANCE)
    return [
        name
        for each in streams
        for name in consumer_groups.trim(redis, each, before_ms, settings.stream_cap)
    ]


def overdue(permits: Mapping[str, Permit], settings: RecordsSettings, now_ms: int) -> Iterator[str]:
    """The ids of people whose validity ended so long ago that their face is to be deleted.

    The grace runs from no earlier than when the date was entered, so a typo can still be noticed.
    """
    before_ms = now_ms - settings.retire_after_days * DAY_MS
    # The last valid day has ended in every time zone half a day after it has in UTC.
    before_day = (date(1970, 1, 1) + timedelta(milliseconds=before_ms - DAY_MS / 2)).isoformat()
    for person_id, permit in permits.items():
        if (
            permit.valid_until
            and permit.valid_until < before_day
            and 1000 * (permit.limited_s or 0) <= before_ms
        ):
            yield person_id
