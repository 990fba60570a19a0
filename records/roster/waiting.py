"""Changes to the gallery that wait for their day, since their roster takes effect later.

They are rows of the table of dated facts, so erasure, export and backup cover them. On its day such
a row becomes a pending step of an import.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import Self
from uuid import uuid4

import sqlalchemy as sql
from sqlalchemy import Connection

from records.database.tables import terms
from records.roster import dated_facts
from records.roster.dated_facts import DatedFact


@dataclass(frozen=True, order=True)
class WaitingChange:
    """The value that one field of a person gets on a day of their site's calendar."""

    person_id: str
    day: date
    key: str
    cell: str
    deletes_face: bool = False
    """Settled at the import, so that no face goes that the import did not warn of."""
    id: str = field(default_factory=lambda: uuid4().hex[:12], compare=False)

    @classmethod
    def of(cls, fact: DatedFact) -> Self:
        detail = json.loads(fact.detail or "{}")
        return cls(str(fact.person_id), fact.first_day, fact.value, id=fact.id, **detail)

    def as_fact(self) -> DatedFact:
        detail = json.dumps({"cell": self.cell, "deletes_face": self.deletes_face})
        return DatedFact(self.person_id, "waiting", self.key, self.day, id=self.id, detail=detail)


def load(
    connection: Connection, person_id: str | None = None, until: date = date.max
) -> list[WaitingChange]:
    """What waits for one person or for everyone, up to a day. It is sorted by person and day."""
    query = terms.select().where(terms.c.subject == "waiting", terms.c.first_day <= until)
    if person_id is not None:
        query = query.where(terms.c.person_id == person_id)
    rows = connection.execute(query).mappings()
    return sorted(WaitingChange.of(DatedFact(**row)) for row in rows)


def add(connection: Connection, changes: Iterable[WaitingChange]) -> None:
    dated_facts.add(connection, [change.as_fact() for change in changes])


def remove(connection: Connection, changes: Iterable[WaitingChange]) -> None:
    if ids := [{"gone": change.id} for change in changes]:
        connection.execute(terms.delete().where(terms.c.id == sql.bindparam("gone")), ids)
