"""Making days, pay and the recorded events into reports, which are plain tables.

The command line, the exports and the API all show these same tables.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import Connection

from common import months
from gallery.people import Person
from records.attendance.days import check_period
from records.payroll.closed_months import Adjustment
from records.payroll.figures import DayFigures
from records.payroll.ledger import Ledger
from records.reports import day_rows
from records.reports.event_rows import EventRows
from records.reports.rows import ROW_OF, Kind, PayRow, Row
from records.reports.selection import Selection
from records.reports.today import Now, with_all_who_were_seen
from records.settings import Rules


@dataclass(frozen=True)
class Report:
    """One table. Its kind decides the type of its rows."""

    kind: Kind
    rows: Sequence[Row]

    @property
    def columns(self) -> Sequence[str]:
        return ROW_OF[self.kind]._fields


@dataclass(frozen=True)
class Reporter:
    """Builds the reports of one selection. What several kinds need is worked out only once."""

    connection: Connection
    rules: Rules
    people: Sequence[Person]
    """Everyone, or those whom the selection names."""
    selection: Selection
    now_ms: int

    def __post_init__(self) -> None:
        check_period(self.selection.first, self.selection.last)

    @cached_property
    def ledger(self) -> Ledger:
        wanted = self.selection.matches if self.selection.is_filtered else None
        return Ledger(self.connection, self.rules, self.people, self.now_ms, wanted)

    def reports(self, kinds: Sequence[Kind]) -> list[Report]:
        return [Report(kind, self._rows(kind)) for kind in kinds]

    def _rows(self, kind: Kind) -> Sequence[Row]:
        ledger, period = self.ledger, (self.selection.first, self.selection.last)
        match kind:
            case "days":
                return [
                    day_rows.day_row(person, day) for person, days in self._days for day in days
                ]
            case "totals":
                return [day_rows.total_row(person, days) for person, days in self._days if days]
            case "payroll":
                return [*self._pay_rows()]
            case "review":
                return [*map(day_rows.review_row, ledger.to_review(*period))]
            case "counted":
                days = ledger.worked_out(*period)
                return [row for day, _ in days for row in day_rows.counted_rows(day)]
            case "passages" | "denials" | "spoofs" | "corrections":
                rows: Sequence[Row] = getattr(EventRows(ledger, self.selection), kind)()
                return rows
            case "inside" | "muster":
                everyone = ledger if self.selection.person_ids else with_all_who_were_seen(ledger)
                now = Now(everyone, self.selection)
                return now.inside() if kind == "inside" else now.muster()

    @cached_property
    def _days(self) -> list[tuple[Person, list[DayFigures]]]:
        by_id = self.ledger.figures(self.selection.first, self.selection.last)
        return [(person, by_id[person.person_id]) for person in self.people]

    def _pay_rows(self) -> Iterator[PayRow]:
        """A month's adjustments go with its first day, so that weekly periods pay each once."""
        first, last = period = self.selection.first, self.selection.last
        begun = [
            month for month in months.months_from(first, last) if months.days_of(month)[0] >= first
        ]
        by_month = [*map(self.ledger.adjustments, begun)]
        for person, days in self._days:
            adjustments: list[Adjustment] = [
                each for found in by_month for each in found.get(person.person_id, ())
            ]
            yield from day_rows.pay_rows(person, days, adjustments, period)
