"""Questions about the recorded events that are no report."""

import json
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from records.database import tables
from records.database.tables import events

WEAK_MARGIN = 0.05
MIN_PASSAGES = 3


def page(
    connection: Connection,
    equal: Mapping[str, str | None],
    span_ms: tuple[int, int],
    before: tuple[int, str] | None,
    limit: int,
) -> tuple[list[dict[str, Any]], tuple[int, str] | None]:
    """Newest first, and where the next page begins."""
    filters = [events.c[key] == value for key, value in equal.items() if value is not None]
    query = events.select().where(*filters, events.c.time_ms.between(*span_ms))
    if before:
        query = query.where(sql.tuple_(events.c.time_ms, events.c.id) < before)
    rows = connection.execute(
        query.order_by(events.c.time_ms.desc(), events.c.id.desc()).limit(limit + 1)
    ).all()
    more = (rows[limit - 1].time_ms, rows[limit - 1].id) if len(rows) > limit else None
    return [json.loads(row.json) for row in rows[:limit]], more


def weakly_matched(
    connection: Connection, since_ms: int, limit: int
) -> list[tuple[str, int, float]]:
    """Id, passages and mean margin of those who only just pass. They are often missed as well."""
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


def count_events(connection: Connection) -> int:
    return _count(connection, events)


def count_rejects(connection: Connection) -> int:
    """Stream entries that the recorder set aside because they are no event."""
    return _count(connection, tables.rejects)


def has_records(connection: Connection) -> bool:
    """Whether a restore would replace any event, correction or roster."""
    kept = (events, tables.corrections, tables.terms)
    return any(connection.scalar(sql.select(table.c.id).limit(1)) for table in kept)


def _count(connection: Connection, table: sql.Table) -> int:
    return connection.scalar(sql.select(sql.func.count()).select_from(table)) or 0
