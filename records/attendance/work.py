"""One person's scheduled work over many days, as something to hold their passages against."""

from bisect import bisect_left, bisect_right
from collections.abc import Container, Sequence
from datetime import date
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from common.times import DAY_MS, HOUR_MS
from records.attendance.passages import Passage
from records.roster.schedule import MARGIN_MS, ScheduledDay

SPELL_GAP_MS = 4 * HOUR_MS
"""A shorter time away is a break within one spell of work. A longer one is a rest."""


class Part(NamedTuple):
    """One unbroken stretch of scheduled work."""

    start_ms: int
    end_ms: int
    day: int
    """The index of its day."""

    @property
    def edge_ms(self) -> int:
        """Being there for no longer than this is not yet attending."""
        return min(MARGIN_MS, (self.end_ms - self.start_ms) // 2)


class Work:
    """The parts of all the days, in order of time."""

    def __init__(self, days: Sequence[ScheduledDay], stayed_on: Container[date] = ()) -> None:
        self._days, self._stayed_on = days, stayed_on
        self.parts = sorted([Part(*part, n) for n, day in enumerate(days) for part in day.parts])
        self._starts = [part.start_ms for part in self.parts]
        self._ends = sorted([part.end_ms for part in self.parts])

    def within(self, start_ms: int, end_ms: int) -> list[Part]:
        """The parts that overlap this time."""
        return self.parts[bisect_right(self._ends, start_ms) : bisect_left(self._starts, end_ms)]

    def overlap_ms(self, start_ms: int, end_ms: int) -> int:
        total_ms = 0
        for start, end, _ in self.within(start_ms, end_ms):
            total_ms += min(end, end_ms) - max(start, start_ms)
        return total_ms

    def rests(self, start_ms: int, end_ms: int) -> list[tuple[Part, Part]]:
        """Each two parts near this time between which the person is expected to go home.

        A day off counts with its shift's hours, since extra work mostly keeps to them.
        """
        start_ms, end_ms = start_ms - MARGIN_MS, end_ms + MARGIN_MS
        parts = self.within(start_ms, end_ms)
        if (
            len(parts) == 1
            and end_ms - start_ms < parts[0].end_ms - parts[0].start_ms + 4 * MARGIN_MS
        ):
            return []  # hardly longer than its one part
        pairs = [*pairwise(parts)]
        if end_ms - start_ms > DAY_MS // 2:
            for n in range(max(self.date_index(start_ms) - 1, 0), self.date_index(end_ms) + 1):
                day = self._days[n]
                if (
                    day.margin_ms
                    and not day.parts
                    and start_ms < day.end_ms
                    and day.start_ms < end_ms
                ):
                    parts.append(Part(day.start_ms, day.end_ms, n))
            pairs += pairwise(sorted(parts))
        return [(before, after) for before, after in pairs if not self.stayed_on(before.day)]

    def stayed_on(self, day: int) -> bool:
        """Whether someone has confirmed that the person stayed from this day into the next."""
        return self._days[day].date in self._stayed_on

    def date_index(self, time_ms: int) -> int:
        """The index of the day whose date the clock shows then."""
        return max(bisect_right(self._days, time_ms, key=attrgetter("midnight_ms")) - 1, 0)


def with_long_break(day: ScheduledDay, passages: Sequence[Passage]) -> ScheduledDay:
    """Splits a shift that has a very long break, at the time when the person left for it."""
    if len(day.parts) != 1 or 4 * day.break_ms < day.end_ms - day.start_ms:
        return day
    first, last = (
        bisect_left(passages, edge_ms, key=attrgetter("time_ms"))
        for edge_ms in (day.opens_ms, day.end_ms)
    )
    times_ms = [each.time_ms for each in passages[first:last]] + [day.end_ms]
    aways = [
        (abs(back_ms - each.time_ms - day.break_ms), each.time_ms)
        for n, (each, back_ms) in enumerate(zip(passages[first:last], times_ms[1:], strict=True))
        if (each.direction == "out" if each.direction else n % 2)
        and day.start_ms < each.time_ms < day.end_ms - day.break_ms
        and 2 * (back_ms - each.time_ms) >= day.break_ms
    ]
    if not aways:
        return day
    left_ms = min(aways)[1]
    parts = (day.start_ms, left_ms), (left_ms + day.break_ms, day.end_ms)
    return day._replace(parts=parts, break_ms=0)
