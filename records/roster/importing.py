"""What a roster would change, and changing it."""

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
from records.roster.dated_facts import DAYS_OFF, DatedFact, History, Subject
from records.roster.parsing import Roster
from records.settings import Rules

Row = dict[str, str]


@dataclass(frozen=True)
class Change:
    person: Person
    """As they will be."""
    before: Person | None
    terms: list[DatedFact]
    photos: list[str]
    row: Row
    is_refused: bool = False

    def refused(self) -> "Change":
        """For someone who was erased. Nothing of the row is stored."""
        nobody = Person(self.person.person_id)
        return Change(nobody, nobody, [], [], {}, is_refused=True)

    def described(self) -> list[str]:
        if self.is_refused:
            return ["this id was erased"]
        after, before = _facts(self.person), _facts(self.before or Person(""))
        changed = [
            f"{key} {after[key] or '-'}" + (f" (was {before[key]})" if before[key] else "")
            for key in after
            if after[key] != before[key]
        ]
        for term in self.terms:
            since = f" from {term.first_day}" if term.first_day != date.min else ""
            until = f" until {term.last_day}" if term.last_day != date.max else ""
            if term.subject in ("shift", "department"):
                changed.append(f"{term.subject} {term.value or '-'}{since}{until}")
        return changed


def plan(
    roster: Roster,
    people: Sequence[Person],
    connection: Connection,
    rules: Rules,
    now_ms: int,
    since: date | None,
) -> list[Change]:
    """Without `since`, nothing changes for a day before today on which anything was recorded."""
    known, rows_of = {person.person_id: person for person in people}, defaultdict(list)
    spelt = {_loosely(person_id): person_id for person_id in known}
    for number, row in roster.rows.items():
        twin = spelt.setdefault(_loosely(row["id"]), row["id"])
        if twin != row["id"] and row["id"] not in known:
            raise RecordsError(
                f"row {number} has the id {row['id']}, and there is {twin} already; check the "
                "letter case, and whether a spreadsheet has dropped the zeros"
            )
        rows_of[row["id"]].append(row)

    today = local_time(now_ms, rules.usual.timezone).date()
    begun = _has_records(connection, midnight_ms(today, rules.usual.timezone))
    earliest, history = (
        since or (today if begun else date.min),
        History(dated_facts.load(connection)),
    )
    changes = []
    for person_id, rows in rows_of.items():
        person = applied(known.get(person_id) or Person(person_id), rows[0], now_ms)
        is_first = not history.of(person_id, "employment")
        start = earliest if is_first or since else today
        wanted = [
            replace(t, first_day=max(t.first_day, start), made_ms=now_ms)
            for t in _terms_of(person, rows)
            if t.last_day >= start
        ]
        photos = [row["photo"] for row in rows if row.get("photo")]
        changes.append(
            Change(person, known.get(person_id), _news(history, wanted), photos, rows[0])
        )
    return changes


def begin(changes: Sequence[Change], connection: Connection, now_ms: int) -> None:
    """Once this commits, the import counts, and `finish` brings the gallery into line."""
    dated_facts.add(connection, [term for change in changes for term in change.terms])
    steps = (
        Step("import", change.person.person_id, {"row": change.row, "time_ms": now_ms})
        for change in changes
        if change.person != change.before
    )
    pending.add(connection, steps)


def finish(steps: Sequence[Step], store: GalleryStore) -> None:
    for step in steps:
        change = partial(applied, row=step.detail["row"], now_ms=step.detail["time_ms"])
        store.update(str(step.person_id), change, create=True)


def applied(person: Person, row: Row, now_ms: int) -> Person:
    """An empty cell clears a field, except a name or the sites. A missing column leaves it."""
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
    used = {term.value for change in changes for term in change.terms if term.subject == "shift"}
    return sorted(
        name for name in used if name and name.casefold() not in {*rules.shifts, *DAYS_OFF}
    )


def _loosely(person_id: str) -> str:
    return person_id.casefold().lstrip("0")


def _terms_of(person: Person, rows: Sequence[Row]) -> Iterator[DatedFact]:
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


def _news(history: History, wanted: list[DatedFact]) -> list[DatedFact]:
    """Each subject's open terms, and its dated ones, if on any day they say something new."""
    groups: dict[tuple[str | None, Subject, bool], list[DatedFact]] = defaultdict(list)
    for term in wanted:
        groups[term.person_id, term.subject, term.last_day == date.max].append(term)
    news = []
    for (who, subject, is_open), new in groups.items():
        old = [each for each in history.of(who, subject) if (each.last_day == date.max) == is_open]
        turns = {day for each in old + new for day in (each.first_day, each.last_day)}
        before, after = History(old), History(new + old)
        said = (
            (before.fact_on(who, subject, day), after.fact_on(who, subject, day)) for day in turns
        )
        if any((a.value if a else "") != (b.value if b else "") for a, b in said):
            news += new
    return news


def _has_records(connection: Connection, before_ms: int) -> bool:
    earlier = (tables.events.c.time_ms, tables.coverage.c.start_ms, tables.corrections.c.time_ms)
    return any(
        connection.scalar(sql.select(sql.exists().where(each < before_ms))) for each in earlier
    )


def _facts(person: Person) -> dict[str, str | None]:
    permit = person.permit
    return {
        "name": person.name,
        "sites": ", ".join(person.sites),
        "groups": ", ".join(permit.groups),
        "consent_date": permit.consent_date,
        "valid_from": permit.valid_from,
        "valid_until": permit.valid_until,
    }
