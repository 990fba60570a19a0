"""Deleting what has been kept for long enough."""

from collections.abc import Iterator, Mapping
from datetime import date, timedelta

import sqlalchemy as sql
from redis import Redis
from sqlalchemy import Connection

from common.times import DAY_MS, DAY_S
from events import consumer_groups
from events.cameras import registered
from events.clock import EARLIEST_S, CheckedTime, Clock
from events.history import COVERAGE
from events.schema import ATTENDANCE, STREAM
from gallery.access import Permit
from records.database import tables
from records.settings import RecordsSettings

REJECTS_DAYS = 30


def compare_clock(connection: Connection, clock: Clock) -> CheckedTime:
    return clock.compare(_last_s(connection))


def keep_time(connection: Connection, clock: Clock) -> CheckedTime:
    """Moves the record's own time on, if the clock passes the comparison with it."""
    last_s = _last_s(connection)
    now = clock.compare(last_s)
    if not now.doubt and abs(now.likely_s - last_s) > DAY_S:
        set_time(connection, now.likely_ms)
    return now


def _last_s(connection: Connection) -> float:
    return (connection.scalar(sql.select(tables.clock.c.time_ms)) or 0) / 1000


def set_time(connection: Connection, time_ms: int) -> None:
    connection.execute(tables.clock.update(), {"time_ms": time_ms})


def expire_rows(connection: Connection, settings: RecordsSettings, now_ms: int) -> int:
    before_ms, events = now_ms - settings.retention_days * DAY_MS, tables.events
    unknown_before_ms = now_ms - settings.unknown_retention_days * DAY_MS
    dated = (events, tables.corrections, tables.punches, tables.touched, tables.audit)
    before_day = date(1970, 1, 1) + timedelta(milliseconds=before_ms)
    deletions = [
        *(table.delete().where(table.c.time_ms < before_ms) for table in dated),
        events.delete().where(events.c.type == "unknown", events.c.time_ms < unknown_before_ms),
        tables.coverage.delete().where(tables.coverage.c.end_ms < before_ms),
        tables.terms.delete().where(tables.terms.c.last_day < before_day),
        # The age of what was stamped by an unset clock is not known.
        tables.rejects.delete().where(
            tables.rejects.c.time_ms.between(
                round(1000 * EARLIEST_S), now_ms - REJECTS_DAYS * DAY_MS
            )
        ),
        tables.tokens.delete().where(tables.tokens.c.expires_ms < now_ms),
    ]
    return sum(connection.execute(deletion).rowcount for deletion in deletions)


def trim_redis(redis: Redis, settings: RecordsSettings, now_ms: int | None) -> list[str]:
    """Without a time, only by the cap. Returns the groups that the cap has cost entries."""
    days = min(settings.stream_days, settings.retention_days, settings.unknown_retention_days)
    before_ms = max(round((now_ms or 0) - days * DAY_MS), 0)
    for post in registered(redis) if now_ms else ():
        redis.zremrangebyscore(COVERAGE.format(camera=post.camera), "-inf", before_ms)
    streams = (STREAM, ATTENDANCE)
    return [
        name
        for each in streams
        for name in consumer_groups.trim(redis, each, before_ms, settings.stream_cap)
    ]


def overdue(permits: Mapping[str, Permit], settings: RecordsSettings, now_ms: int) -> Iterator[str]:
    """Those whose face is due to go. A date that was mistyped has the whole grace to be noticed."""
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
