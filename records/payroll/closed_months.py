"""Storing the figures of closed months, and the adjustments that were paid with them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple
from zoneinfo import ZoneInfo

import sqlalchemy as sql
from pydantic_core import from_json, to_json
from sqlalchemy import Connection

from common.times import now_ms
from records.database import tables
from records.database.backend import insert_into
from records.payroll.figures import DayFigures
from records.settings import Rules, Site

DAYS = tables.closed_days


class Undated(NamedTuple):
    """The settings that have no versions, as they were at a closing. Stored as a JSON list."""

    timezones: Mapping[str, str]
    """By site. "" is for all others."""
    ignored_cameras: Sequence[str]

    def applied_to(self, rules: Rules) -> Rules:
        """So that editing them later takes no pay back."""

        def site(name: str) -> Site:
            zone = self.timezones.get(name, self.timezones[""])
            # A host's own zone file may have no name to load it by.
            is_same = zone in (str(rules.site(name).timezone), "local")
            return (
                rules.site(name) if is_same else replace(rules.site(name), timezone=ZoneInfo(zone))
            )

        sites = {name: site(name) for name in {*rules.sites, *self.timezones} - {""}}
        return replace(rules, usual=site(""), sites=sites, ignored_cameras=self.ignored_cameras)


class ClosedMonth(NamedTuple):
    month: str
    closed_ms: int
    author: str
    is_final: bool
    """Whether retention has begun to delete its passages. It is then not worked out again."""
    settings: str

    @property
    def undated(self) -> Undated:
        return Undated(*from_json(self.settings))


class Adjustment(NamedTuple):
    """By how much a closed month's minutes of one pay code have changed. Stored as a JSON list."""

    month: str
    code: str
    minutes: int
    department: str | None
    sites: Sequence[str]


def all_closed(connection: Connection) -> dict[str, ClosedMonth]:
    rows = connection.execute(tables.closed_months.select().order_by("month"))
    return {row.month: ClosedMonth(*row) for row in rows}


def days_of(
    connection: Connection, month: str, person_ids: Iterable[str] | None
) -> dict[str, list[DayFigures]]:
    """By person id. None reads everyone's."""
    query = sql.select(DAYS.c.person_id, DAYS.c.days).where(DAYS.c.month == month)
    if person_ids is not None:
        query = query.where(DAYS.c.person_id.in_(person_ids))
    rows = connection.execute(query)
    return {who: [DayFigures(*day) for day in from_json(text)] for who, text in rows}


def adjustments_paid(
    connection: Connection, since: str, person_ids: Iterable[str] | None = None
) -> list[tuple[str, str, Adjustment]]:
    """Those paid in the month `since` or later, each with its month and the person's id."""
    query = sql.select(DAYS.c.month, DAYS.c.person_id, DAYS.c.adjustments)
    query = query.where(DAYS.c.adjustments.is_not(None), DAYS.c.month >= since)
    if person_ids is not None:
        query = query.where(DAYS.c.person_id.in_(person_ids))
    rows = connection.execute(query)
    return [
        (month, who, Adjustment(*each)) for month, who, text in rows for each in from_json(text)
    ]


def store(
    connection: Connection,
    month: str,
    author: str,
    undated: Undated,
    days: Mapping[str, Sequence[DayFigures]],
    adjustments: Mapping[str, Sequence[Adjustment]],
) -> bool:
    """Returns False, and stores nothing, if the month is closed already."""
    insert = insert_into(connection, tables.closed_months).on_conflict_do_nothing()
    closed = ClosedMonth(
        month, now_ms(), author, is_final=False, settings=to_json(undated).decode()
    )
    if not connection.scalar(insert.returning(tables.closed_months.c.month), closed._asdict()):
        return False
    rows = [
        {
            "month": month,
            "person_id": who,
            "days": to_json(days.get(who, ())).decode(),
            "adjustments": to_json(adjustments[who]).decode() if adjustments.get(who) else None,
        }
        for who in {*days, *adjustments}
    ]
    if rows:
        connection.execute(DAYS.insert(), rows)
    return True


def delete(connection: Connection, month: str) -> None:
    for table in (tables.closed_months, DAYS):
        connection.execute(table.delete().where(table.c.month == month))
