"""Importing a roster: `plan` works out the changes, and `begin` and `finish` make them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial

import sqlalchemy as sql
from sqlalchemy import Connection

from common.times import local_time, midnight_ms
from gallery.people import Person
from gallery.store import GalleryStore
from records.database import pending, tables
from records.database.pending import Step
from records.errors import RecordsError
from records.roster import dated_facts
from records.roster.dated_facts import DatedFact, History, Subject
from records.roster.parsing import Roster
from records.settings import Rules
from records.work_rules import SHIFTS_OFF

Row = dict[str, str]


@dataclass(frozen=True)
class Change:
    """What an import does to one person."""

    person: Person
    """The person after the import."""
    before: Person | None
    """None for someone new."""
    facts: list[DatedFact]
    photos: list[str]
    row: Row
    is_refused: bool = False

    def refused(self) -> "Change":
        """This change with all its data dropped, for someone who was erased."""
        nobody = Person(self.person.person_id)
        return Change(nobody, nobody, [], [], {}, is_refused=True)

    def described(self) -> list[str]:
        """A short phrase for each thing that changes."""
        if self.is_refused:
            return ["this id was erased"]
        after, before = _shown_fields(self.person), _shown_fields(self.before or Person(""))
        changed = [
            f"{key} {after[key] or '-'}" + (f" (was {before[key]})" if before[key] else "")
            for key in after
            if after[key] != before[key]
        ]
        for fact in self.facts:
            since = f" from {fact.first_day}" if fact.first_day != date.min else ""
            until = f" until {fact.last_day}" if fact.last_day != date.max else ""
            if fact.subject in ("shift", "department"):
                changed.append(f"{fact.subject} {fact.value or '-'}{since}{until}")
        return changed


def plan(
    roster: Roster,
    people: Sequence[Person],
    connection: Connection,
    rules: Rules,
    now_ms: int,
    since: date | None,
) -> list[Change]:
    """The change for each person in the roster. Nothing is written.

    New facts hold from `since`, or else from today, so that past reports stay as they are. A
    person's first facts hold for all earlier days too, if nothing was recorded before today.
    """
    known, rows_of = {person.person_id: person for person in people}, defaultdict(list)
    spellings = {_loose_id(person_id): person_id for person_id in known}
    for number, row in roster.rows.items():
        similar = spellings.setdefault(_loose_id(row["id"]), row["id"])
        if similar != row["id"] and row["id"] not in known:
            raise RecordsError(
                f"row {number} has the id {row['id']}, and there is {similar} already; check the "
                "letter case, and whether a spreadsheet has dropped the zeros"
            )
        rows_of[row["id"]].append(row)

    today = local_time(now_ms, rules.usual.timezone).date()
    has_past = _has_records_before(connection, midnight_ms(today, rules.usual.timezone))
    earliest = since or (today if has_past else date.min)
    history = History(dated_facts.load(connection))
    changes = []
    for person_id, rows in rows_of.items():
        person = applied(known.get(person_id) or Person(person_id), rows[0], now_ms)
        _check_validity(person, rows[0])
        is_first = not history.of(person_id, "employment")
        start = earliest if is_first or since else today
        wanted = [
            replace(fact, first_day=max(fact.first_day, start), made_ms=now_ms)
            for fact in _facts_of(person, rows)
            if fact.last_day >= start
        ]
        photos = [row["photo"] for row in rows if row.get("photo")]
        changes.append(
            Change(person, known.get(person_id), _changed_facts(history, wanted), photos, rows[0])
        )
    return changes


def _check_validity(person: Person, row: Row) -> None:
    """Refuses one end of the period that contradicts the other, stored one.

    That person would be recognised on no day, and would then be retired.
    """
    first, last = person.permit.valid_from, person.permit.valid_until
    if first and last and last < first and row.keys() & {"valid_from", "valid_until"}:
        raise RecordsError(
            f"{person.person_id} would be valid from {first} but only until {last}; give both dates"
        )


def begin(changes: Sequence[Change], connection: Connection, now_ms: int) -> None:
    """Writes the changes to SQL. Once that commits, `finish` must apply them to the gallery."""
    dated_facts.add(connection, [fact for change in changes for fact in change.facts])
    steps = (
        Step("import", change.person.person_id, {"row": change.row, "time_ms": now_ms})
        for change in changes
        if change.person != change.before
    )
    pending.add(connection, steps)


def finish(steps: Sequence[Step], store: GalleryStore) -> None:
    """Applies an import's pending steps to the gallery. It is safe to repeat."""
    for step in steps:
        change = partial(applied, row=step.detail["row"], now_ms=step.detail["time_ms"])
        store.update(str(step.person_id), change, create=True)


def applied(person: Person, row: Row, now_ms: int) -> Person:
    """The person as the row changes them.

    An empty cell clears its field, except the name and the sites. A missing column changes nothing.
    """
    dates = {
        key: row[key] or None for key in ("consent_date", "valid_from", "valid_until") if key in row
    }
    permit = replace(person.permit, **dates)  # type: ignore[arg-type]
    if "groups" in row:
        permit = replace(permit, groups=tuple(row["groups"].splitlines()))
    if permit.valid_until != person.permit.valid_until:
        permit = replace(permit, limited_s=now_ms / 1000 if permit.valid_until else None)
    sites = tuple(row.get("sites", "").splitlines()) or person.sites
    return replace(person, name=row.get("name") or person.name, sites=sites, permit=permit)


def unknown_shifts(changes: Sequence[Change], rules: Rules) -> list[str]:
    """The shifts that the roster names, but the settings lack."""
    used = {fact.value for change in changes for fact in change.facts if fact.subject == "shift"}
    return sorted(
        name for name in used if name and name.casefold() not in {*rules.shifts, *SHIFTS_OFF}
    )


def _loose_id(person_id: str) -> str:
    return person_id.casefold().lstrip("0")


def _facts_of(person: Person, rows: Sequence[Row]) -> Iterator[DatedFact]:
    who, permit = person.person_id, person.permit
    yield DatedFact(who, "employment", f"{permit.valid_from or ''}/{permit.valid_until or ''}")
    yield DatedFact(who, "consent", permit.consent_date or "")
    yield DatedFact(who, "sites", " ".join(person.sites))
    if "department" in rows[0]:
        yield DatedFact(who, "department", rows[0]["department"])
    for row in rows:
        first = date.fromisoformat(row.get("shift_from") or date.min.isoformat())
        last = date.fromisoformat(row.get("shift_until") or date.max.isoformat())
        if "shift" in row and (row["shift"] or row is rows[0]):
            yield DatedFact(who, "shift", row["shift"], first, last)


def _changed_facts(history: History, wanted: list[DatedFact]) -> list[DatedFact]:
    """The wanted facts, without those that only repeat the history.

    A subject's open-ended facts are kept or dropped together, and so are those with a last day.
    """
    groups: dict[tuple[str | None, Subject, bool], list[DatedFact]] = defaultdict(list)
    for fact in wanted:
        groups[fact.person_id, fact.subject, fact.last_day == date.max].append(fact)
    changed = []
    for (who, subject, is_open), new in groups.items():
        old = [each for each in history.of(who, subject) if (each.last_day == date.max) == is_open]
        edges = {day for each in old + new for day in (each.first_day, each.last_day)}
        before, after = History(old), History(new + old)
        if any(
            (before.on(who, subject, day) or "") != (after.on(who, subject, day) or "")
            for day in edges
        ):
            changed += new
    return changed


def _has_records_before(connection: Connection, before_ms: int) -> bool:
    earlier = (tables.events.c.time_ms, tables.coverage.c.start_ms, tables.corrections.c.time_ms)
    return any(
        connection.scalar(sql.select(sql.exists().where(each < before_ms))) for each in earlier
    )


def _shown_fields(person: Person) -> dict[str, str | None]:
    permit = person.permit
    return {
        "name": person.name,
        "sites": ", ".join(person.sites),
        "groups": ", ".join(permit.groups),
        "consent_date": permit.consent_date,
        "valid_from": permit.valid_from,
        "valid_until": permit.valid_until,
    }
