"""Marks of whose past months may have changed, so that only theirs are checked for adjustments.

Whatever can alter a past day's pay leaves a mark: a correction, a late event, leave, a roster or
an edited rule. A mark too many only costs time. Closing a month clears those that it has read.
"""

from collections.abc import Iterable
from datetime import UTC, date, timedelta
from typing import Any, NamedTuple
from uuid import uuid4

import sqlalchemy as sql
from sqlalchemy import Connection

from common.months import month_before, month_of
from common.times import HOUR_MS, local_time, now_ms
from records.database.backend import insert_into
from records.database.tables import changed_months, closed_months

BEFORE, AFTER = timedelta(3), timedelta(15)
"""A passage may end a stay of an earlier day, and counts for later overtime and habits."""

LATE_MS = HOUR_MS

Change = tuple[str | None, date, date]
"""A person's id, or None for everyone, and the first and the last day that changed."""


class Mark(NamedTuple):
    id: str
    month: str
    person_id: str | None
    """None stands for everyone."""
    token: str


def mark_days(connection: Connection, changes: Iterable[Change]) -> None:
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
    mark(connection, marks)


def mark_passages(connection: Connection, moments: Iterable[tuple[str, int]]) -> None:
    """Marks each (person id, time). Closing marks those whom a passage of now could affect."""
    before_ms = now_ms() - LATE_MS
    days = {(who, local_time(at_ms, UTC).date()) for who, at_ms in moments if at_ms < before_ms}
    if days:
        mark_days(connection, [(who, day, day) for who, day in days])


def mark(connection: Connection, marks: Iterable[tuple[str, str | None]]) -> None:
    """Marks each (month, person id). The new token keeps `clear` from taking a renewed mark."""
    token, insert = uuid4().hex, insert_into(connection, changed_months)
    rows: list[dict[str, Any]] = [
        {"id": f"{month} {who or ''}", "month": month, "person_id": who, "token": token}
        for month, who in set(marks)
    ]
    if rows:
        # In one order, so that two transactions cannot wait for each other's rows.
        renewal = insert.on_conflict_do_update(index_elements=["id"], set_={"token": token})
        connection.execute(renewal, sorted(rows, key=lambda row: row["id"]))


def read(connection: Connection, months: Iterable[str]) -> list[Mark]:
    query = changed_months.select().where(changed_months.c.month.in_(months))
    return [Mark(*row) for row in connection.execute(query)]


def clear(connection: Connection, marks: Iterable[Mark]) -> None:
    """Deletes the marks that have not been renewed since they were read."""
    columns = changed_months.c
    same = columns.id == sql.bindparam("key"), columns.token == sql.bindparam("was")
    if keys := [{"key": each.id, "was": each.token} for each in sorted(marks)]:
        connection.execute(changed_months.delete().where(*same), keys)
