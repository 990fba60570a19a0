"""Corrections to attendance. Each says who made it, when and why, and deletes nothing."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, tzinfo
from typing import Any, Literal
from uuid import UUID, uuid5

import sqlalchemy as sql
from sqlalchemy import Connection, Row

from common.times import now_ms, unix_ms
from records.database import tables
from records.database.backend import insert_into
from records.errors import RecordsError
from records.recorder import FUTURE_MS, announce_changes

MAX_REASON_CHARS = 1000
IDS = UUID("6f0c2a54-8d0b-4c3e-9a57-d00190570003")

Kind = Literal["add", "estimate", "accept", "void", "excuse", "approve", "keep"]
ADDING: tuple[Kind, ...] = "add", "estimate"
OF_A_DAY: tuple[Kind, ...] = "excuse", "approve", "keep"


@dataclass(frozen=True)
class Correction:
    """Adds a passage or an estimate of one, accepts a spoof, voids, or decides about a day."""

    kind: Kind
    person_id: str
    time_ms: int
    """The time of the passage. For a decision, noon of its day."""
    author: str
    reason: str
    direction: str | None = None
    target: str | None = None
    """The id of what is accepted or void. For a decision, its date and what is approved or kept."""
    id: str = ""
    made_ms: int = field(default_factory=now_ms)

    @property
    def day(self) -> date | None:
        """The day that a decision is about."""
        return (
            date.fromisoformat(self.target[:10]) if self.target and self.kind in OF_A_DAY else None
        )

    @property
    def content(self) -> tuple[object, ...]:
        """What it does, whoever made it and for whatever reason."""
        return self.kind, self.person_id, self.time_ms, self.direction, self.target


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
    if time_ms > now_ms() + FUTURE_MS:
        raise RecordsError(
            f"{moment:%Y-%m-%d %H:%M} is still to come. Add a passage once it has happened."
        )
    return store_one(connection, Correction("add", person_id, time_ms, author, reason, direction))


def decision(
    kind: Kind, person_id: str, day: date, zone: tzinfo, what: str, author: str, reason: str
) -> Correction:
    """A decision about a day, which is yet to be stored. See `records.attendance.decisions`."""
    noon_ms = unix_ms(datetime.combine(day, time(12)), zone)
    return Correction(kind, person_id, noon_ms, author, reason, target=f"{day} {what}".strip())


def accept(connection: Connection, target: str, author: str, reason: str) -> Correction:
    """Makes a spoof count as the passage that the camera refused."""
    event = _row(connection, tables.events, target)
    if event is None or event.type != "spoof":
        raise RecordsError(
            f"No spoof has the id {target!r}, and only a spoof can be accepted. "
            "The report of spoofs has the ids."
        )
    wanted = Correction(
        "accept", event.person_id, event.time_ms, author, reason, event.direction, target
    )
    if not (stored := store(connection, [wanted])):
        raise RecordsError(f"The spoof {target!r} is accepted already.")
    return stored[0]


def void(connection: Connection, target: str, author: str, reason: str) -> Correction:
    """Voids a passage, or an earlier correction of any kind."""
    row = find_target(connection, target)
    earlier = between(connection, row.time_ms, row.time_ms)
    if getattr(row, "type", None) == "spoof" and target not in accepted(earlier):
        raise RecordsError(
            f"The spoof {target!r} is not accepted, so it is no passage and needs no voiding."
        )
    wanted = Correction("void", row.person_id, row.time_ms, author, reason, target=target)
    return store_one(connection, wanted)


def find_target(connection: Connection, target: str) -> Row[Any]:
    """The event or the correction with this id. Both have a `person_id` and a `time_ms`."""
    row = _row(connection, tables.events, target) or _row(connection, tables.corrections, target)
    if row is None or not row.person_id:
        raise no_such_target(target)
    return row


def no_such_target(target: str) -> RecordsError:
    return RecordsError(
        f"No passage or correction has the id {target!r}. The report of passages has the ids."
    )


def store(connection: Connection, wanted: Sequence[Correction]) -> list[Correction]:
    """Stores the corrections that do not stand already, and returns those."""
    if not wanted:
        return []
    for what, texts in (
        ("an author", {each.author for each in wanted}),
        ("a reason", {each.reason for each in wanted}),
    ):
        if any(not text.strip() or "\0" in text for text in texts):
            raise RecordsError(f"A correction needs {what}.")
        if any(len(text.strip()) > MAX_REASON_CHARS for text in texts):
            raise RecordsError(f"Give {what} of up to {MAX_REASON_CHARS} characters.")
    times_ms, ids = [each.time_ms for each in wanted], {each.person_id for each in wanted}
    earlier_at = defaultdict(list)
    for each in between(connection, min(times_ms), max(times_ms), ids if len(ids) == 1 else None):
        earlier_at[each.person_id, each.time_ms].append(each)
    new = []
    for each in wanted:
        earlier = earlier_at[each.person_id, each.time_ms]
        if not _standing_twin(earlier, each):
            # Two requests at once work out the same id, so the database takes only one of them.
            count = sum(other.content == each.content for other in earlier)
            # It sorts after the earlier ones, whatever the clock says.
            made_ms = max([each.made_ms, *(other.made_ms + 1 for other in earlier)])
            new.append(
                replace(each, id=str(uuid5(IDS, repr((each.content, count)))), made_ms=made_ms)
            )
    if not new:
        return []
    insert = insert_into(connection, tables.corrections).on_conflict_do_nothing()
    rows = [vars(each) for each in new]
    taken = set(connection.scalars(insert.returning(tables.corrections.c.id), rows))
    announce_changes(connection, [(each.person_id, each.time_ms) for each in new])
    return [each for each in new if each.id in taken]


def store_one(connection: Connection, wanted: Correction) -> Correction:
    """Stores one. A repeat, as from a second click, gives the correction that stands."""
    if stored := store(connection, [wanted]):
        return stored[0]
    return _standing_twin(between(connection, wanted.time_ms, wanted.time_ms), wanted) or wanted


def _standing_twin(earlier: Sequence[Correction], wanted: Correction) -> Correction | None:
    """The earlier correction that does the same, unless it has been undone or overruled."""
    last = None
    for each in standing(earlier):
        overrules = wanted.kind in ("accept", "void") and each.target == wanted.target
        if overrules or each.content == wanted.content:
            last = each
    return last if last and last.kind == wanted.kind else None


def _row(connection: Connection, table: sql.Table, row_id: str) -> Row[Any] | None:
    return connection.execute(table.select().where(table.c.id == row_id)).first()


def between(
    connection: Connection, start_ms: int, end_ms: int, person_ids: Iterable[str] | None = None
) -> list[Correction]:
    """The corrections that apply to a time in the span, in the order in which they were made."""
    columns = tables.corrections.c
    fields = [columns[name] for name in Correction.__dataclass_fields__]
    query = sql.select(*fields).where(columns.time_ms.between(start_ms, end_ms))
    if person_ids is not None:
        query = query.where(columns.person_id.in_(person_ids))
    rows = connection.execute(query.order_by(columns.made_ms, columns.time_ms))
    return [Correction(*row) for row in rows]


def voided(corrections: Sequence[Correction]) -> set[str | None]:
    """The ids that no longer count. A void that is void itself has no effect."""
    void_ids: set[str | None] = set()
    for correction in reversed(corrections):
        if correction.kind == "void" and correction.id not in void_ids:
            void_ids.add(correction.target)
    return void_ids


def standing(corrections: Sequence[Correction]) -> list[Correction]:
    """Those that have not been undone."""
    void_ids = voided(corrections)
    return [each for each in corrections if each.id not in void_ids]


def accepted(corrections: Sequence[Correction]) -> dict[str, Correction]:
    """The spoofs that count as passages, by id, each with its acceptance.

    Of the corrections to a spoof that are not void, the last one decides.
    """
    last = {each.target: each for each in standing(corrections) if each.target}
    return {target: each for target, each in last.items() if each.kind == "accept"}
