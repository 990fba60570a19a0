"""The figures of any period: as stored where a month is closed, and else worked out anew."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from itertools import groupby

from sqlalchemy import Connection

from common import months
from common.times import dates_from
from gallery.people import Person
from records import changed_months
from records.attendance import queries
from records.attendance.days import Day
from records.attendance.queries import FAR_AROUND
from records.payroll import closed_months
from records.payroll.closed_months import Adjustment, ClosedMonth
from records.payroll.figures import DayFigures, figures_of
from records.payroll.pay import Minutes, Pay, Premiums, pay_of
from records.payroll.review import Item, item_of
from records.roster.calendar import Calendar
from records.settings import Rules

Wanted = Callable[[str | None, Sequence[str]], bool]
"""Whether a day with this department and these sites is asked for."""


@dataclass
class Ledger:
    connection: Connection
    rules: Rules
    people: Sequence[Person]
    now_ms: int
    wanted: Wanted | None = None

    def __post_init__(self) -> None:
        self._items: dict[tuple[date, date], list[Item]] = {}

    @cached_property
    def calendar(self) -> Calendar:
        return queries.load_calendar(self.connection, self.rules, queries.ids_if_few(self.people))

    @cached_property
    def closed(self) -> dict[str, ClosedMonth]:
        return closed_months.all_closed(self.connection)

    def figures(self, first: date, last: date) -> dict[str, list[DayFigures]]:
        """Each person's days, by id. Someone without any has an empty list."""
        found: dict[str, list[DayFigures]] = {person.person_id: [] for person in self.people}
        for since, until, month in self._stretches(first, last):
            if month:
                stored = closed_months.days_of(
                    self.connection, month, queries.ids_if_few(self.people)
                )
                within = since.isoformat(), until.isoformat()
                for who in found.keys() & stored.keys():
                    found[who] += [
                        day
                        for day in stored[who]
                        if within[0] <= day.date <= within[1] and self._is_wanted(day)
                    ]
                continue
            items = self._items[since, until] = []
            for day, pay in self.worked_out(since, until):
                if item := item_of(day, pay):
                    items.append(item)
                found[day.person.person_id].append(figures_of(day, pay, item))
        return found

    def to_review(self, first: date, last: date) -> list[Item]:
        """The days that need a person. In a closed month, only those of people who are marked."""
        items = []
        for since, until, month in self._stretches(first, last):
            if (since, until) not in self._items:
                ledger = self._as_closed(month) if month else self
                days = ledger.worked_out(since, until)
                self._items[since, until] = list(filter(None, (item_of(*each) for each in days)))
            items += self._items[since, until]
        return items

    def adjustments(self, month: str) -> dict[str, list[Adjustment]]:
        """What this month pays or takes back for the closed months just before it, by person id."""
        found: dict[str, list[Adjustment]] = defaultdict(list)
        if month in self.closed:
            for paid_in, who, each in self._adjustments_paid:
                if paid_in == month:
                    found[who].append(each)
        else:
            for earlier in self.adjusted_by(month):
                for who, each in self._changes_of(earlier):
                    found[who].append(each)
        ids = {person.person_id for person in self.people}
        return {who: [*filter(self._is_wanted, found[who])] for who in found if who in ids}

    def adjusted_by(self, month: str) -> list[str]:
        """The closed months for which this one is the next open month, the earliest first."""
        earlier: list[str] = []
        while (month := months.month_before(month)) in self.closed:
            earlier.insert(0, month)
        return earlier

    def worked_out(self, first: date, last: date) -> Iterator[tuple[Day, Pay]]:
        """The days as the record has them now, whether or not their month is closed."""
        wanted, people = self.wanted, self._ever_wanted(first, last)
        if not people:
            return
        # A week's overtime depends on its earlier days.
        since = first - timedelta(6 if self.calendar.book.has_weekly_overtime else 0)
        attendance = queries.load(self.connection, self.calendar, people, since, last, self.now_ms)
        premiums = Premiums(self.calendar, dates_from(since - FAR_AROUND, last + FAR_AROUND))
        for timeline in attendance.timelines.values():
            for day, pay in pay_of(attendance.days_of(timeline), premiums):
                if day.schedule.date >= first and (not wanted or wanted(day.department, day.sites)):
                    yield day, pay

    def _ever_wanted(self, first: date, last: date) -> Sequence[Person]:
        """Those whose department and sites are wanted on any of the days."""
        wanted = self.wanted
        if not (wanted and self.people):
            return self.people
        history, dates = self.calendar.history, dates_from(first, last)
        return [
            person
            for person in self.people
            if any(wanted(*each) for each in history.places(person, dates))
        ]

    def _is_wanted(self, each: DayFigures | Adjustment) -> bool:
        return not self.wanted or self.wanted(each.department, each.sites)

    def _stretches(self, first: date, last: date) -> Iterator[tuple[date, date, str | None]]:
        """The period as closed months, each with its name, and the open stretches between them."""
        by_state = groupby(
            months.months_from(first, last), lambda m: m if m in self.closed else None
        )
        for month, group in by_state:
            run = [*map(months.days_of, group)]
            yield max(run[0][0], first), min(run[-1][1], last), month

    def _as_closed(self, month: str) -> "Ledger":
        """For the people who are marked in a closed month, and with the settings of its closing."""
        closed = self.closed[month]
        marks = () if closed.is_final else changed_months.read(self.connection, [month])
        marked = {each.person_id for each in marks}
        people = [person for person in self.people if None in marked or person.person_id in marked]
        return replace(self, rules=closed.undated.applied_to(self.rules), people=people)

    @cached_property
    def _adjustments_paid(self) -> list[tuple[str, str, Adjustment]]:
        return closed_months.adjustments_paid(self.connection)

    def _changes_of(self, month: str) -> Iterator[tuple[str, Adjustment]]:
        """What a closed month comes to now, less what was paid in it and for it since."""
        ledger = replace(self._as_closed(month), wanted=None)
        # By department and sites too, so that each report has the changes of its own days.
        owed: dict[str, Counter[tuple[str, str, tuple[str, ...]]]]
        owed = {person.person_id: Counter() for person in ledger.people}

        def add(
            who: str, place: Day | DayFigures | Adjustment, minutes: Minutes, sign: int
        ) -> None:
            for code, count in minutes.items() if who in owed else ():
                owed[who][code, place.department or "", tuple(place.sites)] += sign * count

        ids = queries.ids_if_few(ledger.people)
        for who, days in closed_months.days_of(self.connection, month, ids).items():
            for figures in days:
                add(who, figures, figures.minutes, -1)
        for _, who, paid in self._adjustments_paid:
            if paid.month == month:
                add(who, paid, {paid.code: paid.minutes}, -1)
        for day, pay in ledger.worked_out(*months.days_of(month)):
            add(day.person.person_id, day, pay.minutes, 1)
        for who, differences in owed.items():
            for (code, department, sites), count in sorted(differences.items()):
                if count:
                    yield who, Adjustment(month, code, count, department or None, sites)


def total_minutes(days: Iterable[DayFigures]) -> dict[str, int]:
    """The sum for each pay code."""
    total: dict[str, int] = {}
    for day in days:
        for code, minutes in day.minutes.items():
            total[code] = total.get(code, 0) + minutes
    return total
