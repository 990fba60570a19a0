"""Each person's shift, department, sites, employment, consent and leave by date, and holidays.

A change adds a fact and overwrites none, so the report of an earlier day stays as it was.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from datetime import date
from typing import Literal
from uuid import uuid4

from sqlalchemy import Connection

from common.times import now_ms
from gallery.people import Person
from records.database import tables
from records.database.backend import insert_new
from records.errors import RecordsError

Subject = Literal[
    "shift", "department", "sites", "employment", "consent", "leave", "holiday", "waiting"
]
ALL_SITES = "*"
SHIFTS_OFF = {"off": "day off", "-": "day off", "leave": "leave"}
"""What a roster may give in place of a shift."""

IS_DAY_OFF = tables.terms.c.subject.in_(["leave", "holiday"])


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


class History:
    """Looks up which fact holds on a day."""

    def __init__(self, facts: Iterable[DatedFact]) -> None:
        self._by_key: dict[tuple[str | None, Subject], list[DatedFact]] = defaultdict(list)
        for fact in facts:
            self._by_key[fact.person_id, fact.subject].append(fact)
        # A fact with a last day beats an open-ended one. Otherwise the newest one wins.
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


def load(connection: Connection, person_ids: Iterable[str] | None = None) -> list[DatedFact]:
    """The facts about these people, or for None about everyone, and all holidays."""
    query, who = tables.terms.select(), tables.terms.c.person_id
    if person_ids is not None:
        query = query.where(who.is_(None) | who.in_(list(person_ids)))
    return [DatedFact(**row) for row in connection.execute(query).mappings()]


def add(connection: Connection, facts: Iterable[DatedFact]) -> None:
    rows = [asdict(fact) for fact in facts]
    if any(row["last_day"] < row["first_day"] for row in rows):
        raise RecordsError("The last day lies before the first. Check both dates.")
    insert_new(connection, tables.terms, rows)


def days_off(connection: Connection) -> list[DatedFact]:
    """All leave and holidays, by their first day."""
    query = tables.terms.select().where(IS_DAY_OFF).order_by(tables.terms.c.first_day)
    return [DatedFact(**row) for row in connection.execute(query).mappings()]


def remove_days_off(connection: Connection, fact_id: str) -> DatedFact:
    """Deletes one leave or holiday, and returns it."""
    which = IS_DAY_OFF & (tables.terms.c.id == fact_id)
    row = connection.execute(tables.terms.select().where(which)).mappings().first()
    if row is None:
        raise RecordsError(f"There is no leave or holiday {fact_id!r}.")
    connection.execute(tables.terms.delete().where(which))
    return DatedFact(**row)


def _precedence(fact: DatedFact) -> tuple[bool, int, date]:
    return fact.last_day != date.max, fact.made_ms, fact.first_day
