"""Importing a roster: `plan` works out the changes, and `begin` and `finish` make them."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, get_args

import sqlalchemy as sql
from sqlalchemy import Connection

from common.times import local_time, midnight_ms
from gallery.collected_views import CollectedViews
from gallery.people import Person
from gallery.store import GalleryStore
from records.database import pending, tables
from records.database.pending import Step
from records.errors import RecordsError
from records.roster import dated_facts, waiting
from records.roster.changes import Change
from records.roster.dated_facts import History, Subject
from records.roster.person_fields import Row, applied
from records.roster.planning import Planner
from records.roster.waiting import WaitingChange
from records.settings import Rules

if TYPE_CHECKING:
    from records.roster.parsing import Roster

PLANNED: list[Subject] = [each for each in get_args(Subject) if each not in ("leave", "holiday")]
PEOPLE_AT_ONCE = 50
"""Each commit waits for the disk. But a long one is often overtaken, and must start again."""


def plan(
    roster: "Roster",
    store: GalleryStore,
    connection: Connection,
    rules: Rules,
    now_ms: int,
    since: date | None,
) -> list[Change]:
    """The change for each person in the roster, from `since` or today. Nothing is written."""
    known = {
        person.person_id: person
        for person in store.people({row["id"] for row in roster.rows.values()})
    }
    rows_of: dict[str, dict[int, Row]] = defaultdict(dict)
    spellings = {loose_id(person_id): person_id for person_id in sorted(store.person_ids())}
    for number, row in roster.rows.items():
        similar = spellings.setdefault(loose_id(row["id"]), row["id"])
        if similar != row["id"] and row["id"] not in known:
            raise RecordsError(
                f"row {number} has the id {row['id']}, and there is {similar} already; check the "
                "letter case, and whether a spreadsheet has dropped the zeros"
            )
        rows_of[row["id"]][number] = row

    today = local_time(now_ms, rules.usual.timezone).date()
    has_past = _has_records_before(connection, midnight_ms(today, rules.usual.timezone))
    history = History(dated_facts.load(connection, rows_of if len(rows_of) == 1 else None, PLANNED))
    planner = Planner(rules, history, now_ms, since, has_past)
    return [planner.change(known.get(person_id), rows) for person_id, rows in rows_of.items()]


def begin(changes: Sequence[Change], connection: Connection, now_ms: int) -> None:
    """Writes the changes to SQL. Once that commits, `finish` must apply them to the gallery."""
    dated_facts.add(connection, [fact for change in changes for fact in change.facts])
    waiting.remove(connection, [each for change in changes for each in change.called_off])
    waiting.add(connection, [each for change in changes for each in change.waiting])
    steps = (
        _step(change.person.person_id, change.row, now_ms, change.deletes_face)
        for change in changes
        if change.person != change.before or change.deletes_face
    )
    pending.add(connection, steps)


def begin_due(due: Sequence[WaitingChange], connection: Connection, now_ms: int) -> list[Step]:
    """As `begin`, for changes whose day has come, which are sorted by person and day."""
    steps = []
    for person_id, group in groupby(due, lambda each: each.person_id):
        theirs = list(group)
        row = {each.key: each.cell for each in theirs}
        steps.append(_step(person_id, row, now_ms, any(each.deletes_face for each in theirs)))
    waiting.remove(connection, due)
    pending.add(connection, steps)
    return steps


def finish(steps: Sequence[Step], store: GalleryStore, views: CollectedViews) -> None:
    """Applies an import's pending steps to the gallery. It is safe to repeat."""
    for start in range(0, len(steps), PEOPLE_AT_ONCE):
        some = steps[start : start + PEOPLE_AT_ONCE]
        store.update_all({str(step.person_id): partial(_after, step) for step in some}, create=True)
        for step in filter(deletes_face, some):
            views.withdraw(str(step.person_id))


def deletes_face(step: Step) -> bool:
    return bool(step.detail.get("deletes_face"))


def _after(step: Step, person: Person) -> Person:
    return applied(person, step.detail["row"], step.detail["time_ms"], deletes_face(step))


def _step(person_id: str, row: Row, now_ms: int, deletes_face: bool) -> Step:
    return Step("import", person_id, {"row": row, "time_ms": now_ms, "deletes_face": deletes_face})


def loose_id(person_id: str) -> str:
    return person_id.casefold().lstrip("0")


def _has_records_before(connection: Connection, before_ms: int) -> bool:
    earlier = (tables.events.c.time_ms, tables.coverage.c.start_ms, tables.corrections.c.time_ms)
    return any(
        connection.scalar(sql.select(sql.exists().where(each < before_ms))) for each in earlier
    )
