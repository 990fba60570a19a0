"""Listing and counting recorded events, for uses other than reports."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection

from common.spans import Span
from records.database import tables
from records.database.index_walks import Tracks, keep_to_indexes
from records.database.tables import events
from records.scope import EVERYONE, Scope

GROWTH = 4
MAX_ENTRIES = 10_000
"""A step that has looked at this many entries is a page's last, if no index suits its filters."""

WEAK_MARGIN = 0.05
MIN_PASSAGES = 3

Cursor = tuple[int, str]
"""A time and an id. The events before it come next."""

BEFORE_ANY_ID = "-"


def page(
    connection: Connection,
    equal: Mapping[str, str | None],
    span_ms: Span,
    before: Cursor | None,
    limit: int,
    scope: Scope = EVERYONE,
) -> tuple[list[dict[str, Any]], Cursor | None]:
    """A page of events, newest first, and the `before` of the next page if there is one.

    `equal` gives the values that columns must have. A value of None matches everything. `scope`
    keeps the events at its sites, of people who were in its departments at any time. It is for the
    caller to check each event's day. Only a scope with departments can make a page end early.
    """
    keep_to_indexes(connection)
    wanted = {key: value for key, value in equal.items() if value is not None}
    members = _ever_in_departments(connection, scope) if scope.departments else None
    choices = _tracks_with(connection, wanted, scope, members)
    may_end_early = len(choices) > 1 and bool(wanted or scope.sites)

    def newest(tracks: Tracks, window_ms: Span, count: int) -> Sequence[Any]:
        found = tracks.within(connection, window_ms).c
        filters = [found[key] == value for key, value in wanted.items()]
        if scope.sites:
            filters.append(found.site.in_(scope.sites))
        if members is not None:
            filters.append(found.person_id.in_(members))
        if before:
            filters.append(sql.tuple_(found.time_ms, found.id) < before)
        query = sql.select(found.time_ms, found.id, found.json).where(*filters).limit(count)
        return connection.execute(query.order_by(found.time_ms.desc(), found.id.desc())).all()

    # Step back in time, by whichever index gets furthest for a growing number of entries.
    rows: list[Any] = []
    since_ms, end_ms = span_ms[0], min(span_ms[1], before[0]) if before else span_ms[1]
    entries = 2 * limit
    while len(rows) <= limit and since_ms <= end_ms:
        reaches = [each.reach_ms(connection, (since_ms, end_ms), entries) for each in choices]
        start_ms = min(reaches)
        rows += newest(choices[reaches.index(start_ms)], (start_ms, end_ms), limit + 1 - len(rows))
        if may_end_early and entries >= MAX_ENTRIES and len(rows) <= limit and since_ms < start_ms:
            return [json.loads(row.json) for row in rows], (start_ms, BEFORE_ANY_ID)
        end_ms, entries = start_ms - 1, entries * GROWTH
    more = (rows[limit - 1].time_ms, rows[limit - 1].id) if len(rows) > limit else None
    return [json.loads(row.json) for row in rows[:limit]], more


def _tracks_with(
    connection: Connection, wanted: Mapping[str, str], scope: Scope, members: sql.Select[Any] | None
) -> list[Tracks]:
    """Each of them has all the wanted events."""
    if "person_id" in wanted:
        return [Tracks.of_people([wanted["person_id"]])]
    sites = [wanted["site"]] if "site" in wanted else scope.sites
    if not all(map(scope.reaches, sites)):
        return [Tracks.of_people([])]
    kinds = Tracks.of_kinds(
        connection, wanted.get("type"), wanted.get("access"), sites, wanted.get("camera")
    )
    if members is None:
        return [kinds]
    return [kinds, Tracks.of_people(connection.scalars(members.distinct()).all())]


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
    # To group by the bare column, SQLite would read all events in the order of their person.
    person_id = events.c.person_id + sql.literal_column("''")
    query = (
        sql.select(person_id, count, margin)
        .where(events.c.type == "recognized", events.c.time_ms >= since_ms)
        .group_by(person_id)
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
