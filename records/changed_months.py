"""Marks of whose past months may have changed, so that only theirs are checked for adjustments.

Whatever can alter a past day's pay leaves a mark: a correction, a late event, leave, a roster or
an edited rule. A mark too many only costs time. Closing a month clears those that it has read.

Each change, of whatever day, also renews the person's mark in ANY_MONTH. By those marks a server
tells whose days it must work out again, whichever process or host has changed them.
"""

from collections.abc import Iterable, Sequence
from datetime import UTC, date, timedelta
from typing import Any, NamedTuple
from uuid import uuid4

import sqlalchemy as sql
from sqlalchemy import Connection

from common.months import month_before, month_of
from common.times import HOUR_MS, local_time, now_ms
from records.database.backend import insert_into, insert_new
from records.database.tables import changed_months, closed_months

BEFORE, AFTER = timedelta(3), timedelta(15)
"""A passage may end a stay of an earlier day, and counts for later overtime and habits."""

LATE_MS = HOUR_MS

ANY_MONTH = "any"
"""It sorts after every month, so retention keeps it."""

UNCHANGED = ""
"""The token of a mark that only keeps someone in a closed month's review."""

Change = tuple[str | None, date, date]
"""A person's id, or None for everyone, and the first and the last day that changed."""


class Mark(NamedTuple):
    id: str
    month: str
    person_id: str | None
    """None stands for everyone."""
    token: str


def mark_days(connection: Connection, changes: Iterable[Change]) -> None:
    mark(connection, _marks_of(connection, changes))


def mark_passages(connection: Connection, moments: Sequence[tuple[str, int]]) -> None:
    """Marks each (person id, time). Closing marks those whom a passage of now could affect."""
    before_ms = now_ms() - LATE_MS
    days = {(who, local_time(at_ms, UTC).date()) for who, at_ms in moments if at_ms < before_ms}
    late = _marks_of(connection, [(who, day, day) for who, day in days]) if days else ()
    mark(connection, [*late, *((ANY_MONTH, who) for who, _ in moments)])


def _marks_of(connection: Connection, changes: Iterable[Change]) -> set[tuple[str, str | None]]:
    # An open month is marked too, since it may be closing at this moment.
    current = month_of(local_time(now_ms(), UTC).date())
    months = {*connection.scalars(sql.select(closed_months.c.month)), month_before(current)}
    marks = set()
    for person_id, first, last in changes:
        since = month_of(max(first, date.min + BEFORE) - BEFORE)
        until = month_of(min(last, date.max - AFTER) + AFTER)
        near = (*months, since, until) if last != date.max else months
        marks |= {
            (month, person_id) for month in near if since <= month <= until and month <= current
        }
        marks.add((ANY_MONTH, person_id))
    return marks


def mark(connection: Connection, marks: Iterable[tuple[str, str | None]]) -> None:
    """Marks each (month, person id). The new token keeps `clear` from taking a renewed mark."""
    token, insert = uuid4().hex, insert_into(connection, changed_months)
    if rows := _rows(marks, token):
        renewal = insert.on_conflict_do_update(index_elements=["id"], set_={"token": token})
        connection.execute(renewal, rows)


def keep_in_review(connection: Connection, marks: Iterable[tuple[str, str]]) -> None:
    """Marks each (month, person id) as UNCHANGED, unless it has a mark."""
    insert_new(connection, changed_months, _rows(marks, UNCHANGED))


def _rows(marks: Iterable[tuple[str, str | None]], token: str) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = [
        {"id": f"{month} {who or ''}", "month": month, "person_id": who, "token": token}
        for month, who in set(marks)
    ]
    # In one order, so that two transactions cannot wait for each other's rows.
    return sorted(rows, key=lambda row: row["id"])


def latest_tokens(connection: Connection) -> dict[str, str]:
    """By person id, or "" for everyone: a token that is new after each change to their days."""
    columns = changed_months.c
    # As one row, since SQLite's driver waits its turn among the threads again for each.
    lines = sql.func.aggregate_strings(
        sql.func.coalesce(columns.person_id, "") + "\t" + columns.token, "\t"
    )
    # No enrolled person's id has a tab, but one that another program has published may.
    wanted = columns.month == ANY_MONTH, ~columns.id.contains("\t")
    text = connection.scalar(sql.select(lines).where(*wanted))
    words = text.split("\t") if text else []
    return dict(zip(words[::2], words[1::2], strict=True))


def read(connection: Connection, months: Iterable[str]) -> list[Mark]:
    query = changed_months.select().where(changed_months.c.month.in_(months))
    return [Mark(*row) for row in connection.execute(query)]


def clear(connection: Connection, marks: Iterable[Mark]) -> None:
    """Deletes the marks that have not been renewed since they were read."""
    columns = changed_months.c
    same = columns.id == sql.bindparam("key"), columns.token == sql.bindparam("was")
    if keys := [{"key": each.id, "was": each.token} for each in sorted(marks)]:
        connection.execute(changed_months.delete().where(*same), keys)
