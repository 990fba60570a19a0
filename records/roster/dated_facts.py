"""Each person's shift, department, sites, employment, consent and leave by date, and holidays.

A change adds a fact and overwrites none, so the report of an earlier day stays as it was.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from datetime import date, timedelta
from typing import Any, Literal, get_args
from uuid import uuid4

from sqlalchemy import Connection, Select, literal_column, select

from common.times import now_ms
from gallery.people import Person
from records import changed_months
from records.database import tables
from records.database.backend import insert_new
from records.errors import RecordsError

Subject = Literal[
    "shift", "department", "sites", "employment", "consent", "leave", "holiday", "waiting"
]
PLACE: tuple[Subject, ...] = "department", "sites"
"""The subjects that say whether a person is within an account's limit."""

ALL_SITES = "*"

BOOKED = "{}"
"""The detail of a shift that the calendar gave, and not a roster."""

IS_BOOKED = tables.terms.c.subject.in_(["leave", "holiday"]) | (
    (tables.terms.c.subject == "shift") & (tables.terms.c.detail == BOOKED)
)


@dataclass(frozen=True)
class DatedFact:
    """Something that holds from its first day to its last. A holiday has no person id."""

    person_id: str | None
    subject: Subject
    value: str
    """For employment, "FIRST/LAST" with either left out. For a holiday, "SITE NAME"."""
    first_day: date = date.min
    last_day: date = date.max
    id: str = field(default_factory=lambda: uuid4().hex[:12], compare=False)
    made_ms: int = field(default_factory=now_ms, compare=False)
    detail: str | None = None
    """JSON, for a subject that needs more than one value."""


FACTS = select(*(tables.terms.c[each.name] for each in fields(DatedFact)))


class History:
    """Looks up which fact holds on a day."""

    def __init__(self, facts: Iterable[DatedFact]) -> None:
        self._by_key: dict[tuple[str | None, Subject], list[DatedFact]] = defaultdict(list)
        for fact in facts:
            self._by_key[fact.person_id, fact.subject].append(fact)
        # The calendar's shift beats a roster's, and a fact with a last day an open-ended one.
        # Otherwise the newest one wins.
        for same_subject in self._by_key.values():
            same_subject.sort(key=_precedence, reverse=True)

    def of(self, person_id: str | None, subject: Subject) -> list[DatedFact]:
        return self._by_key.get((person_id, subject), [])

    def on(self, person_id: str | None, subject: Subject, day: date) -> str | None:
        """The value that holds on that day, or None if no fact does."""
        fact = self.fact_on(person_id, subject, day)
        return fact.value if fact else None

    def fact_on(self, person_id: str | None, subject: Subject, day: date) -> DatedFact | None:
        for fact in self._by_key.get((person_id, subject), ()):
            if fact.first_day <= day <= fact.last_day:
                return fact
        return None

    def each_day(self, person_id: str, subject: Subject, days: Sequence[date]) -> list[str | None]:
        """The value on each of the days, which are in order."""
        facts = self._by_key.get((person_id, subject))
        if not facts or (facts[0].first_day <= days[0] and days[-1] <= facts[0].last_day):
            return [facts[0].value if facts else None] * len(days)
        return [self.on(person_id, subject, day) for day in days]

    def places(
        self, person: Person, days: Sequence[date]
    ) -> list[tuple[str | None, Sequence[str]]]:
        """Each department that the person has on any of the days, with their sites then."""
        departments, sites = (self.each_day(person.person_id, s, days) for s in PLACE)
        pairs = dict.fromkeys(zip(departments, sites, strict=True))
        return [(name or None, names.split() if names else person.sites) for name, names in pairs]

    def sites_on(self, person: Person, day: date) -> Sequence[str]:
        names = self.on(person.person_id, "sites", day)
        return names.split() if names else person.sites

    def holiday(self, site: str, day: date) -> str | None:
        """The name of the site's holiday on that day, if it has one."""
        for fact in self.of(None, "holiday"):
            where, _, name = fact.value.partition(" ")
            if where in (site, ALL_SITES) and fact.first_day <= day <= fact.last_day:
                return name or "holiday"
        return None


def edges(facts: Iterable[DatedFact]) -> Iterator[date]:
    """The days on which another of these facts may come to hold."""
    for fact in facts:
        yield fact.first_day
        if fact.last_day != date.max:
            yield fact.last_day + timedelta(days=1)


def load(
    connection: Connection,
    person_ids: Iterable[str] | None = None,
    subjects: Collection[Subject] | None = None,
    period: tuple[date, date] = (date.min, date.max),
) -> list[DatedFact]:
    """The facts about these people, or for None about everyone, and all holidays.

    Name the `subjects` or the `period` where they will do, since leave adds up over the years.
    """
    query = _facts_about(person_ids, subjects or get_args(Subject), period)
    # Of two equal rows of a roster the one that was stored first wins, whichever index is used.
    stored: Any = literal_column("rowid" if connection.dialect.name == "sqlite" else "ctid")
    return [DatedFact(*row) for row in connection.execute(query.order_by(stored)).all()]


def add(connection: Connection, facts: Iterable[DatedFact]) -> None:
    facts = list(facts)
    if any(fact.last_day < fact.first_day for fact in facts):
        raise RecordsError("The last day lies before the first. Check both dates.")
    insert_new(connection, tables.terms, [vars(fact) for fact in facts])
    _mark_changed(connection, facts)


def departments(connection: Connection) -> set[str]:
    """All that anyone has ever had."""
    columns = tables.terms.c
    query = select(columns.value).where(columns.subject == "department", columns.value != "")
    return set(connection.scalars(query.distinct()))


def booked(
    connection: Connection, first: date, last: date, person_ids: Iterable[str] | None = None
) -> list[DatedFact]:
    """The leave, holidays and changed shifts that touch the period, by their first day."""
    columns = tables.terms.c
    query = _facts_about(person_ids, ("leave", "holiday", "shift"), (first, last)).where(IS_BOOKED)
    rows = connection.execute(query.order_by(columns.first_day, columns.made_ms))
    return [DatedFact(*row) for row in rows]


def require_booked(connection: Connection, fact_id: str) -> DatedFact:
    query = FACTS.where(IS_BOOKED, tables.terms.c.id == fact_id)
    if row := connection.execute(query).first():
        return DatedFact(*row)
    raise no_such_entry(fact_id)


def remove_booked(connection: Connection, fact_id: str) -> DatedFact:
    """Deletes one leave, holiday or changed shift, and returns it."""
    fact = require_booked(connection, fact_id)
    connection.execute(tables.terms.delete().where(tables.terms.c.id == fact_id))
    _mark_changed(connection, [fact])
    return fact


def no_such_entry(fact_id: str) -> RecordsError:
    return RecordsError(f"There is no leave or holiday {fact_id!r}, and no such changed shift.")


def _facts_about(
    person_ids: Iterable[str] | None, subjects: Collection[Subject], period: tuple[date, date]
) -> Select[*tuple[Any, ...]]:
    """It follows the index by subject or that by person, and either skips what has ended before."""
    columns = tables.terms.c
    query = FACTS.where(columns.last_day >= period[0], columns.first_day <= period[1])
    if person_ids is None:
        return query.where(columns.subject.in_(subjects))
    whose = columns.person_id.is_(None) | columns.person_id.in_(list(person_ids))
    return query.where(whose, (columns.subject + "").in_(subjects))


def _mark_changed(connection: Connection, facts: Iterable[DatedFact]) -> None:
    changed_months.mark_days(connection, [(f.person_id, f.first_day, f.last_day) for f in facts])


def _precedence(fact: DatedFact) -> tuple[bool, bool, int, date]:
    return fact.detail == BOOKED, fact.last_day != date.max, fact.made_ms, fact.first_day
