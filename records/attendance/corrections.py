"""Corrections to attendance. Each says who made it, when and why, and deletes nothing."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import date, datetime, time, tzinfo
from typing import Any, Literal
from uuid import UUID, uuid4, uuid5

import sqlalchemy as sql
from sqlalchemy import Connection, Row
from sqlalchemy.exc import IntegrityError

from common.times import DAY_MS, now_ms, unix_ms
from records.database import tables
from records.errors import RecordsError
from records.recorder import queue_for_feed

MAX_REASON_CHARS = 1000
ACCEPTANCE_IDS = UUID("6f0c2a54-8d0b-4c3e-9a57-d00190570003")


@dataclass(frozen=True)
class Correction:
    """Adds a passage, accepts a spoof as one, voids a passage or correction, or excuses a day."""

    kind: Literal["add", "accept", "void", "excuse"]
    person_id: str
    time_ms: int
    """The time of the passage. For an excuse, noon of its day."""
    author: str
    reason: str
    direction: str | None = None
    target: str | None = None
    """The id of what is accepted or void, or the date that is excused."""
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


def accept(connection: Connection, target: str, author: str, reason: str) -> Correction:
    """Makes a spoof count as the passage that the camera refused."""
    event = _row(connection, tables.events, target)
    if event is None or event.type != "spoof":
        raise RecordsError(
            f"No spoof has the id {target!r}, and only a spoof can be accepted. "
            "The report of spoofs has the ids."
        )
    earlier = between(connection, event.time_ms, event.time_ms)
    if target not in accepted(earlier):
        # Two requests at once work out the same id, so the database takes only one of them.
        count = sum(each.target == target for each in earlier)
        made = replace(
            _after(earlier, "accept", event, author, reason),
            direction=event.direction,
            id=str(uuid5(ACCEPTANCE_IDS, f"{target} {count}")),
        )
        with suppress(IntegrityError):
            return _store(connection, made)
    raise RecordsError(f"The spoof {target!r} is accepted already.")


def void(connection: Connection, target: str, author: str, reason: str) -> Correction:
    """Voids a passage, or an earlier correction of any kind."""
    event = _row(connection, tables.events, target)
    row = event or _row(connection, tables.corrections, target)
    if row is None or not row.person_id:
        raise RecordsError(
            f"No passage or correction has the id {target!r}. The report of passages has the ids."
        )
    earlier = between(connection, row.time_ms, row.time_ms)
    if event and event.type == "spoof" and target not in accepted(earlier):
        raise RecordsError(
            f"The spoof {target!r} is not accepted, so it is no passage and needs no voiding."
        )
    return _store(connection, _after(earlier, "void", row, author, reason))


def _row(connection: Connection, table: sql.Table, row_id: str) -> Row[Any] | None:
    return connection.execute(table.select().where(table.c.id == row_id)).first()


def _after(
    earlier: list[Correction],
    kind: Literal["accept", "void"],
    target: Row[Any],
    author: str,
    reason: str,
) -> Correction:
    """A correction of the target that sorts after the earlier ones, whatever the clock says."""
    made_ms = max([now_ms(), *(each.made_ms + 1 for each in earlier)])
    return Correction(
        kind, target.person_id, target.time_ms, author, reason, target=target.id, made_ms=made_ms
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


def accepted(corrections: list[Correction]) -> dict[str, Correction]:
    """The spoofs that count as passages, by id, each with its acceptance.

    Of the corrections to a spoof that are not void, the last one decides.
    """
    void_ids = voided(corrections)
    last = {each.target: each for each in corrections if each.target and each.id not in void_ids}
    return {target: each for target, each in last.items() if each.kind == "accept"}


def excuses(corrections: list[Correction]) -> dict[tuple[str, date], str]:
    """The reason for each excuse that is not void, by person id and date."""
    void_ids = voided(corrections)
    return {
        (each.person_id, date.fromisoformat(each.target)): each.reason
        for each in corrections
        if each.kind == "excuse" and each.target and each.id not in void_ids
    }
