"""Making days, pay and the recorded events into reports, which are plain tables.

The command line, the exports and the API all show these same tables. Each comes in pieces, so that
a year needs no more memory than a month.
"""

from bisect import bisect_right
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlalchemy import Connection

from gallery.people import Person
from records.attendance.days import check_period
from records.attendance.queries import Reader
from records.errors import RecordsError
from records.payroll import closed_months
from records.payroll.ledger import Ledger
from records.reports import batches, today
from records.reports.event_rows import EventRows
from records.reports.person_rows import BY_PERSON
from records.reports.rows import ROW_OF, Kind, MusterRow, Row
from records.reports.selection import Selection
from records.reports.spool import Spool
from records.settings import Rules


@dataclass(frozen=True)
class Report:
    """One table, or a piece of it. Its kind decides the type of its rows."""

    kind: Kind
    rows: Sequence[Row]

    @property
    def columns(self) -> Sequence[str]:
        return ROW_OF[self.kind]._fields


@dataclass(frozen=True)
class Reporter:
    """Builds the reports of one selection."""

    connection: Connection
    rules: Rules
    people: Sequence[Person]
    """Everyone, or those whom the selection names."""
    selection: Selection
    now_ms: int

    def __post_init__(self) -> None:
        check_period(*self.selection.period)

    @cached_property
    def ledger(self) -> Ledger:
        wanted = self.selection.matches if self.selection.is_filtered else None
        return Ledger(Reader(self.connection, self.rules, self.now_ms), self.people, wanted)

    def pieces(self, kinds: Sequence[Kind]) -> Generator[Report, None, None]:
        """Each kind's rows in their order, with those of other kinds in between.

        A piece comes every moment, if only an empty one, so that the caller can stop at any time.
        """
        if by_person := [kind for kind in kinds if kind in BY_PERSON]:
            yield from self._by_person(by_person)
        for kind in kinds:
            if kind in today.OF_NOW:
                yield of_now(kind, self.muster(), self.selection)
            elif kind not in BY_PERSON:
                pages: Iterable[Sequence[Row]] = getattr(self._event_rows, kind)()
                yield from (Report(kind, rows) for rows in pages)

    def muster(self) -> list[MusterRow]:
        """Before the selection's filters and limit."""
        ledger = self.ledger
        everyone = ledger if self.selection.person_ids else today.with_all_who_were_seen(ledger)
        return today.muster(everyone)

    def has_more_rows(self, kind: Kind, limit: int) -> bool:
        """True only where that shows without making the rows."""
        if kind == "days":
            return self.ledger.has_more_days(*self.selection.period, limit)
        return kind == "passages" and self._event_rows.has_more_passages(limit)

    @cached_property
    def _event_rows(self) -> EventRows:
        return EventRows(self.ledger, self.selection)

    def _by_person(self, kinds: Sequence[Kind]) -> Iterator[Report]:
        """The review goes by closed month or open stretch first, so its rows may have to wait."""
        starts = [str(first) for first, _, _ in self.ledger.stretches(*self.selection.period)]
        with (
            closing(spool_of("review")) as waiting,
            closing(batches.rows_by_batch(self.ledger, self.selection, kinds)) as made,
        ):
            for batch in made:
                for kind, rows in zip(kinds, batch, strict=True):
                    if must_wait := kind == "review" and len(starts) > 1:
                        waiting.add(rows)
                    yield Report(kind, () if must_wait else rows)
            # Each batch reads what is stored anew, so the later ones may lack days or adjustments.
            if closed_months.all_closed(self.connection) != self.ledger.closed:
                raise RecordsError("Someone has closed or reopened a month meanwhile. Ask again.")
            for rows in waiting.merged(lambda row: bisect_right(starts, row.date)):
                yield Report("review", rows)


def spool_of(kind: Kind) -> Spool[Any]:
    return Spool(ROW_OF[kind]._make)


def of_now(kind: Kind, muster: Iterable[MusterRow], selection: Selection) -> Report:
    """The muster list or those who are inside, within the selection's filters and limit."""
    rows = [row for row in muster if selection.matches(row.department, [row.site])]
    return Report(kind, rows if kind == "muster" else today.inside(rows))
