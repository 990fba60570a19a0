"""Corrections to attendance. Each says who made it, when and why, and deletes nothing."""

from dataclasses import asdict, dataclass, field
from datetime import date, datetime, time, tzinfo
from typing import Literal
from uuid import uuid4

import sqlalchemy as sql
from sqlalchemy import Connection

from common.times import DAY_MS, now_ms, unix_ms
from records.database import tables
from records.errors import RecordsError
from records.recorder import queue_for_feed

MAX_REASON_CHARS = 1000


@dataclass(frozen=True)
class Correction:
    """Adds a passage, voids a passage or another correction, or excuses a day."""

    kind: Literal["add", "void", "excuse"]
    person_id: str
    time_ms: int
    """The time of the passage. For an excuse, noon of its day."""
    author: str
    reason: str
    direction: str | None = None
    target: str | None = None
    """The id of the event or correction that is void, or the date that is excused."""
    id: str = field(default_factory=lambda: str(uuid4()))
    made_ms: int = field(default_factory=now_ms)


def add(
    connection: Connection,
    person_id: str,
    moment: datetime,
    direction: str | None,
    author: str,
    reason: str,
) -> Correction:
    """Adds a passage that no camera recorded."""
    time_ms = round(moment.timestamp() * 1000)
    if time_ms > now_ms() + 366 * DAY_MS:
        raise RecordsError(f"{moment.date()} is over a year away. Check the date.")
    return _store(connection, Correction("add", person_id, time_ms, author, reason, direction))


def excuse(
    connection: Connection, person_id: str, day: date, zone: tzinfo, author: str, reason: str
) -> Correction:
    """Makes a day count as off for the person."""
    noon_ms = unix_ms(datetime.combine(day, time(12)), zone)
    return _store(
        connection, Correction("excuse", person_id, noon_ms, author, reason, target=day.isoformat())
    )


def _store(connection: Connection, correction: Correction) -> Correction:
    for what, text in (("an author", correction.author), ("a reason", correction.reason)):
        if not text.strip() or "\0" in text:
            raise RecordsError(f"A correction needs {what}.")
        if len(text.strip()) > MAX_REASON_CHARS:
            raise RecordsError(f"Give {what} of up to {MAX_REASON_CHARS} characters.")
    connection.execute(tables.corrections.insert(), asdict(correction))
    queue_for_feed(connection, [(correction.person_id, correction.time_ms)])
    return correction


def void(connection: Connection, target: str, author: str, reason: str) -> Correction:
    """Voids a passage, or an earlier correction of any kind."""
    for table in (tables.events, tables.corrections):
        query = sql.select(table.c.person_id, table.c.time_ms).where(table.c.id == target)
        if (row := connection.execute(query).first()) and row.person_id:
            return _store(
                connection,
                Correction("void", row.person_id, row.time_ms, author, reason, target=target),
            )
    raise RecordsError(
        f"No passage or correction has the id {target!r}. The report of passages has the ids."
    )


def between(connection: Connection, start_ms: int, end_ms: int) -> list[Correction]:
    """The corrections that apply to a time in the span, in the order in which they were made."""
    columns = tables.corrections.c
    query = tables.corrections.select().where(columns.time_ms.between(start_ms, end_ms))
    return [
        Correction(**row) for row in connection.execute(query.order_by(columns.made_ms)).mappings()
    ]


def voided(corrections: list[Correction]) -> set[str | None]:
    """The ids that no longer count. A void that is void itself has no effect."""
    void_ids: set[str | None] = set()
    for correction in reversed(corrections):
        if correction.kind == "void" and correction.id not in void_ids:
            void_ids.add(correction.target)
    return void_ids


def excuses(corrections: list[Correction]) -> dict[tuple[str, date], str]:
    """The reason for each excuse that is not void, by person id and date."""
    void_ids = voided(corrections)
    return {
        (each.person_id, date.fromisoformat(each.target)): each.reason
        for each in corrections
        if each.kind == "excuse" and each.target and each.id not in void_ids
    }
