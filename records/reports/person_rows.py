"""The reports in which no person's rows depend on another's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from common import months
from common.garbage import collector_paused
from gallery.people import Person
from records.payroll.closed_months import Adjustment
from records.payroll.figures import DayFigures
from records.payroll.ledger import Ledger
from records.reports import day_rows
from records.reports.rows import Kind, PayRow, Row
from records.reports.selection import Selection

BY_PERSON: set[Kind] = {"days", "totals", "payroll", "review", "counted"}


@dataclass(frozen=True)
class PersonRows:
    """The rows of the ledger's people. What several kinds need is worked out only once."""

    ledger: Ledger
    selection: Selection

    def of(self, kinds: Sequence[Kind]) -> list[Sequence[Row]]:
        with collector_paused():
            return [*map(self._rows, kinds)]

    def _rows(self, kind: Kind) -> Sequence[Row]:
        ledger, period = self.ledger, self.selection.period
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
            case _:
                days = ledger.worked_out(*period)
                return [row for day, _ in days for row in day_rows.counted_rows(day)]

    @cached_property
    def _days(self) -> list[tuple[Person, list[DayFigures]]]:
        by_id = self.ledger.figures(*self.selection.period)
        return [(person, by_id[person.person_id]) for person in self.ledger.people]

    def _pay_rows(self) -> Iterator[PayRow]:
        """A month's adjustments go with its first day, so that weekly periods pay each once."""
        first, last = period = self.selection.period
        begun = [
            month for month in months.months_from(first, last) if months.days_of(month)[0] >= first
        ]
        by_month = [*map(self.ledger.adjustments, begun)]
        for person, days in self._days:
            adjustments: list[Adjustment] = [
                each for found in by_month for each in found.get(person.person_id, ())
            ]
            yield from day_rows.pay_rows(person, days, adjustments, period)
