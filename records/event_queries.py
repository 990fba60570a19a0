"""Listing and counting recorded events, for uses other than reports."""

import json
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from common.times import DAY_MS, now_ms
from records.database import tables
from records.database.tables import events
from records.scope import EVERYONE, Scope

NEARBY_DAYS = (1, 7, 60)
WEAK_MARGIN = 0.05
MIN_PASSAGES = 3


def page(
    connection: Connection,
    equal: Mapping[str, str | None],
    span_ms: tuple[int, int],
    before: tuple[int, str] | None,
    limit: int,
    scope: Scope = EVERYONE,
) -> tuple[list[dict[str, Any]], tuple[int, str] | None]:
    """A page of events, newest first, and the `before` of the next page if there is one.

    `equal` gives the values that columns must have. A value of None matches everything. `scope`
    keeps the events at its sites, of people who were in its departments at any time. It is for the
    caller to check each event's day.
    """
    filters = [events.c[key] == value for key, value in equal.items() if value is not None]
    if scope.sites:
        filters.append(events.c.site.in_(scope.sites))
    if scope.departments:
        filters.append(events.c.person_id.in_(_ever_in_departments(connection, scope)))
    if before:
        filters.append(sql.tuple_(events.c.time_ms, events.c.id) < before)
    query = events.select().where(*filters).order_by(events.c.time_ms.desc(), events.c.id.desc())
    end_ms = min(span_ms[1], before[0]) if before else span_ms[1]
    # The database sorts all events of a department to find its newest, so look nearby first.
    near_ms = min(end_ms, now_ms())
    starts_ms = {max(span_ms[0], near_ms - days * DAY_MS) for days in NEARBY_DAYS} | {span_ms[0]}
    for start_ms in sorted(starts_ms, reverse=True):
        window = events.c.time_ms.between(start_ms, end_ms)
        rows = connection.execute(query.where(window).limit(limit + 1)).all()
        if len(rows) > limit:
            break
    more = (rows[limit - 1].time_ms, rows[limit - 1].id) if len(rows) > limit else None
    return [json.loads(row.json) for row in rows[:limit]], more


def _ever_in_departments(connection: Connection, scope: Scope) -> sql.Select[Any]:
    terms = tables.terms.c
    is_department = terms.subject == "department"
    # SQLite cannot ignore the case of letters beyond ASCII, so the spellings are picked here.
    names = connection.scalars(sql.select(terms.value).where(is_department).distinct())
    spellings = [name for name in names if scope.allows(name, scope.sites)]
    return sql.select(terms.person_id).where(is_department, terms.value.in_(spellings))


def weakly_matched(
    connection: Connection, since_ms: int, limit: int
) -> list[tuple[str, int, float]]:
    """The id, number of passages and mean margin of people who only just pass the threshold.

    The cameras often miss such people altogether.
    """
    margin, count = sql.func.avg(events.c.margin), sql.func.count()
    query = (
        sql.select(events.c.person_id, count, margin)
        .where(events.c.type == "recognized", events.c.time_ms >= since_ms)
        .group_by(events.c.person_id)
        .having(count >= MIN_PASSAGES, margin < WEAK_MARGIN)
    )
    return [
        (who, n, round(mean, 3))
        for who, n, mean in connection.execute(query.order_by(margin).limit(limit))
    ]


def type_of(connection: Connection, event_id: str) -> str | None:
    found: str | None = connection.scalar(sql.select(events.c.type).where(events.c.id == event_id))
    return found


def count_events(connection: Connection) -> int:
    return _count(connection, events)


def count_rejects(connection: Connection) -> int:
    """The number of stream entries that the recorder set aside as malformed."""
    return _count(connection, tables.rejects)


def has_records(connection: Connection) -> bool:
    """Whether a restore would replace any event, correction, roster or setting."""
    kept = (events, tables.corrections, tables.terms, tables.settings)
    return any(connection.execute(table.select().limit(1)).first() for table in kept)


def _count(connection: Connection, table: sql.Table) -> int:
    return connection.scalar(sql.select(sql.func.count()).select_from(table)) or 0
