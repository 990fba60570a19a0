"""What held for a person on a day. Nothing is overwritten, so an old report stays as it was."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from datetime import date
from typing import Literal
from uuid import uuid4

from sqlalchemy import ColumnElement, Connection

from common.times import now_ms
from records.database import tables
from records.database.backend import insert_new
from records.errors import RecordsError

Subject = Literal["shift", "department", "sites", "employment", "consent", "leave", "holiday"]
ALL_SITES = "*"
DAYS_OFF = {"off": "day off", "-": "day off", "leave": "leave"}
"""What a roster may give in place of a shift."""


@dataclass(frozen=True)
class DatedFact:
    person_id: str | None
    subject: Subject
    value: str
    """For employment, "FIRST/LAST" with either left out. For a holiday, "SITE NAME"."""
    first_day: date = date.min
    last_day: date = date.max
    id: str = field(default_factory=lambda: uuid4().hex[:12], compare=False)
    made_ms: int = field(default_factory=now_ms, compare=False)


class History:
    def __init__(self, terms: Iterable[DatedFact]) -> None:
        self._by_key: dict[tuple[str | None, Subject], list[DatedFact]] = defaultdict(list)
        for term in terms:
            self._by_key[term.person_id, term.subject].append(term)
        # A term for some days beats an open one. Otherwise what was said last counts.
        for terms_of_one in self._by_key.values():
            terms_of_one.sort(key=_rank, reverse=True)

    def of(self, person_id: str | None, subject: Subject) -> list[DatedFact]:
        return self._by_key.get((person_id, subject), [])

    def on(self, person_id: str, subject: Subject, day: date) -> str | None:
        term = self.fact_on(person_id, subject, day)
        return term.value if term else None

    def fact_on(self, person_id: str | None, subject: Subject, day: date) -> DatedFact | None:
        for term in self._by_key.get((person_id, subject), ()):
            if term.first_day <= day <= term.last_day:
                return term
        return None

    def holiday(self, site: str, day: date) -> str | None:
        for term in self.of(None, "holiday"):
            where, _, name = term.value.partition(" ")
            if where in (site, ALL_SITES) and term.first_day <= day <= term.last_day:
                return name or "holiday"
        return None


def load(connection: Connection, person_ids: Iterable[str] | None = None) -> list[DatedFact]:
    query, who = tables.terms.select(), tables.terms.c.person_id
    if person_ids is not None:
        query = query.where(who.is_(None) | who.in_(list(person_ids)))
    return [DatedFact(**row) for row in connection.execute(query).mappings()]


def add(connection: Connection, terms: Iterable[DatedFact]) -> None:
    rows = [asdict(term) for term in terms]
    if any(row["last_day"] < row["first_day"] for row in rows):
        raise RecordsError("The last day lies before the first.")
    insert_new(connection, tables.terms, rows)


def days_off(connection: Connection) -> list[DatedFact]:
    """All leave and holidays, by their first day."""
    query = tables.terms.select().where(_is_day_off()).order_by(tables.terms.c.first_day)
    return [DatedFact(**row) for row in connection.execute(query).mappings()]


def remove_days_off(connection: Connection, fact_id: str) -> DatedFact:
    which = _is_day_off() & (tables.terms.c.id == fact_id)
    row = connection.execute(tables.terms.select().where(which)).mappings().first()
    if row is None:
        raise RecordsError(f"There is no leave or holiday {fact_id!r}.")
    connection.execute(tables.terms.delete().where(which))
    return DatedFact(**row)


def _is_day_off() -> ColumnElement[bool]:
    return tables.terms.c.subject.in_(["leave", "holiday"])


def _rank(term: DatedFact) -> tuple[bool, int, date]:
    return term.last_day != date.max, term.made_ms, term.first_day
