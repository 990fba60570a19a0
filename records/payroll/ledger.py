"""The figures of any period: as stored where a month is closed, and else worked out anew."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from itertools import groupby, starmap
from typing import NamedTuple

from common import months
from common.times import DAY_MS, dates_from, local_time
from gallery.people import Person
from records import changed_months
from records.attendance.days import Day, is_on_staff
from records.attendance.queries import (
    FAR_AROUND,
    MAX_FILTERED_PEOPLE,
    UNDIRECTED_AROUND,
    Reader,
    ids_if_few,
)
from records.payroll import closed_months
from records.payroll.closed_months import Adjustment, ClosedMonth
from records.payroll.figures import DayFigures, figures_of
from records.payroll.pay import Minutes, Pay, Premiums, pay_of
from records.payroll.review import Item, item_of

BATCH_DAYS = 6000
"""So many days of people are worked out at a time. Each takes about 2 kB."""

Wanted = Callable[[str | None, Sequence[str]], bool]
"""Whether a day with this department and these sites is asked for."""


class Revision(NamedTuple):
    """What has become of a closed month."""

    adjustments: list[tuple[str, Adjustment]]
    """Each after the person's id."""
    to_review: list[Item]


@dataclass
class Closings:
    """What a ledger and its copies have read of the closed months."""

    months: dict[str, ClosedMonth] | None = None
    marks: dict[str, dict[str | None, str]] = field(default_factory=dict)
    """By month, each marked person's token."""
    readers: dict[str, Reader] = field(default_factory=dict)
    """By the settings of a closing."""


@dataclass
class Ledger:
    reader: Reader
    people: Sequence[Person]
    wanted: Wanted | None = None
    _closings: Closings = field(default_factory=Closings)

    def __post_init__(self) -> None:
        self._items: dict[tuple[date, date], list[Item]] = {}

    @property
    def closed(self) -> dict[str, ClosedMonth]:
        if self._closings.months is None:
            self._closings.months = closed_months.all_closed(self.reader.connection)
        return self._closings.months

    def in_batches(self, first: date, last: date) -> Iterator["Ledger"]:
        """A ledger for each few people, so that little of the period is in memory at a time."""
        days = (last - first + 2 * UNDIRECTED_AROUND).days
        size = min(max(BATCH_DAYS // days, 1), MAX_FILTERED_PEOPLE)
        for start in range(0, len(self.people), size):
            yield replace(self, people=self.people[start : start + size])

    def figures(self, first: date, last: date) -> dict[str, list[DayFigures]]:
        """Each person's days, by id. Someone without any has an empty list."""
        found: dict[str, list[DayFigures]] = {person.person_id: [] for person in self.people}
        for since, until, month in self.stretches(first, last):
            if month:
                stored = self._stored_days(month)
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
        for since, until, month in self.stretches(first, last):
            if (since, until) not in self._items:
                ledger = self._as_closed(month) if month else self
                days = ledger.worked_out(since, until)
                self._items[since, until] = list(filter(None, (item_of(*each) for each in days)))
            items += self._items[since, until]
        return items

    def adjustments(self, month: str) -> dict[str, list[Adjustment]]:
        """What this month pays or takes back for the closed months just before it, by person id."""
        if month in self.closed:
            owed = [(who, each) for paid_in, who, each in self._paid(month) if paid_in == month]
        else:
            revisions = (self.revision(each, with_review=False) for each in self.adjusted_by(month))
            owed = [each for revision in revisions for each in revision.adjustments]
        found: dict[str, list[Adjustment]] = defaultdict(list)
        ids = {person.person_id for person in self.people}
        for who, each in owed:
            if who in ids and self._is_wanted(each):
                found[who].append(each)
        return found

    def adjusted_by(self, month: str) -> list[str]:
        """The closed months for which this one is the next open month, the earliest first."""
        earlier: list[str] = []
        while (month := months.month_before(month)) in self.closed:
            earlier.insert(0, month)
        return earlier

    def worked_out(self, first: date, last: date) -> Iterator[tuple[Day, Pay]]:
        """The days as the record has them now, whether or not their month is closed."""
        wanted, people = self.wanted, self._ever_wanted(first, last)
        # A week's overtime depends on its earlier days.
        since = first - timedelta(6 if self.reader.book.has_weekly_overtime else 0)
        around = dates_from(since - FAR_AROUND, last + FAR_AROUND)
        for batch in replace(self, people=people).in_batches(first, last):
            attendance = self.reader.attendance(batch.people, since, last)
            premiums = Premiums(attendance.calendar, around)
            for timeline in attendance.timelines.values():
                for day, pay in pay_of(attendance.days_of(timeline), premiums):
                    is_wanted = not wanted or wanted(day.department, day.sites)
                    if day.schedule.date >= first and is_wanted:
                        yield day, pay

    def has_more_days(self, first: date, last: date, limit: int) -> bool:
        """True if people were on the staff for more past days than that. It reads no passage.

        Only a month counts in which someone is wanted on every day, and employed at both ends.
        """
        reader, count = self.reader, 0
        last = min(last, local_time(reader.now_ms - DAY_MS, reader.rules.usual.timezone).date())
        if len(self.people) * ((last - first).days + 1) <= limit:
            return False
        calendar = reader.calendar(self.people, first, last)
        history = calendar.history
        for since, until in map(months.days_of, months.months_from(first, last)):
            days = dates_from(max(since, first), min(until, last))
            for person in self.people:
                places = history.places(person, days) if self.wanted else ()
                ends = (calendar.days_of(person, [day])[0] for day in (days[0], days[-1]))
                is_employed = all(
                    is_on_staff(person, end, history.on(person.person_id, "employment", end.date))
                    for end in ends
                )
                if is_employed and (not self.wanted or all(starmap(self.wanted, places))):
                    count += len(days)
        return count > limit

    def _ever_wanted(self, first: date, last: date) -> Sequence[Person]:
        """Those whose department and sites are wanted on any of the days."""
        wanted = self.wanted
        if not (wanted and self.people):
            return self.people
        history, dates = self.reader.places(self.people, first, last), dates_from(first, last)
        return [
            person
            for person in self.people
            if any(wanted(*each) for each in history.places(person, dates))
        ]

    def _is_wanted(self, each: DayFigures | Adjustment) -> bool:
        return not self.wanted or self.wanted(each.department, each.sites)

    def stretches(self, first: date, last: date) -> Iterator[tuple[date, date, str | None]]:
        """The period as closed months, each with its name, and the open stretches between them."""
        by_state = groupby(
            months.months_from(first, last), lambda m: m if m in self.closed else None
        )
        for month, group in by_state:
            run = [*map(months.days_of, group)]
            yield max(run[0][0], first), min(run[-1][1], last), month

    def _as_closed(self, month: str, *, with_unchanged: bool = True) -> "Ledger":
        """For the people who are marked in a closed month, and with the settings of its closing."""
        closed, marks, readers = self.closed[month], self._closings.marks, self._closings.readers
        if month not in marks:
            found = () if closed.is_final else changed_months.read(self.reader.connection, [month])
            marks[month] = {each.person_id: each.token for each in found}
        if closed.settings not in readers:
            rules = closed.undated.applied_to(self.reader.rules)
            readers[closed.settings] = replace(self.reader, rules=rules)

        def is_marked(who: str | None) -> bool:
            token = marks[month].get(who)
            return token is not None and (with_unchanged or token != changed_months.UNCHANGED)

        people = self.people
        if not is_marked(None):
            people = [person for person in people if is_marked(person.person_id)]
        return replace(self, reader=readers[closed.settings], people=people)

    def _stored_days(self, month: str) -> dict[str, list[DayFigures]]:
        return closed_months.days_of(self.reader.connection, month, ids_if_few(self.people))

    def _paid(self, since: str) -> list[tuple[str, str, Adjustment]]:
        ids = ids_if_few(self.people)
        return closed_months.adjustments_paid(self.reader.connection, since, ids)

    def revision(self, month: str, *, with_review: bool) -> Revision:
        """What a closed month comes to now, less what was paid in it and for it since."""
        ledger = replace(self._as_closed(month, with_unchanged=with_review), wanted=None)
        found = Revision([], [])
        if not ledger.people:
            return found
        # By department and sites too, so that each report has the changes of its own days.
        owed: dict[str, Counter[tuple[str, str, tuple[str, ...]]]]
        owed = {person.person_id: Counter() for person in ledger.people}

        def add(
            who: str, place: Day | DayFigures | Adjustment, minutes: Minutes, sign: int
        ) -> None:
            for code, count in minutes.items() if who in owed else ():
                owed[who][code, place.department or "", tuple(place.sites)] += sign * count

        for who, days in ledger._stored_days(month).items():
            for figures in days:
                add(who, figures, figures.minutes, -1)
        for _, who, paid in ledger._paid(month):
            if paid.month == month:
                add(who, paid, {paid.code: paid.minutes}, -1)
        for day, pay in ledger.worked_out(*months.days_of(month)):
            add(day.person.person_id, day, pay.minutes, 1)
            if with_review and (item := item_of(day, pay)):
                found.to_review.append(item)
        for who, differences in owed.items():
            for (code, department, sites), count in sorted(differences.items()):
                if count:
                    change = Adjustment(month, code, count, department or None, sites)
                    found.adjustments.append((who, change))
        return found


def total_minutes(days: Iterable[DayFigures]) -> dict[str, int]:
    """The sum for each pay code."""
    total: dict[str, int] = {}
    for day in days:
        for code, minutes in day.minutes.items():
            total[code] = total.get(code, 0) + minutes
    return total
