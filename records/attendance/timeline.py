"""One person's schedule and stays over many days. No I/O."""

from bisect import insort
from collections.abc import Container, Mapping, Sequence
from datetime import date
from operator import attrgetter
from typing import NamedTuple

from common.spans import Span
from common.times import DAY_MS
from gallery.people import Person
from records.attendance.coverage import FOR_EVER_MS
from records.attendance.passages import REPEAT_MS, Passage
from records.attendance.stays import Stay, by_day, stays_of
from records.attendance.undirected import LONG_DAY_MS, excess_ms
from records.attendance.work import Work, with_long_break
from records.roster.schedule import MARGIN_MS, ScheduledDay


class Timeline(NamedTuple):
    person: Person
    schedules: Sequence[ScheduledDay]
    work: Work
    stays: Sequence[Stay]
    by_day: Mapping[int, Sequence[Stay]]
    """By the index of the day in `schedules`."""

    def date_of(self, time_ms: int, direction: str | None) -> date:
        """The day on which a passage at this time counts, or would count."""
        for n, stays in self.by_day.items():
            if stays[0].start_ms <= time_ms <= stays[-1].end_ms:
                return self.schedules[n].date
        passages = [each for stay in self.stays for each in stay.passages]
        insort(passages, Passage(time_ms, direction, source="trusted"), key=attrgetter("time_ms"))
        for n, stays in by_day(stays_of(passages, self.work, FOR_EVER_MS), self.work).items():
            if stays[0].start_ms - REPEAT_MS <= time_ms <= stays[-1].end_ms + REPEAT_MS:
                return self.schedules[n].date
        return self.schedules[self.work.date_index(time_ms)].date

    def needs_more_days(self, period_ms: Span) -> bool:
        """Whether passages that are further from the period could change a stay in it."""
        if not self.stays:
            return True
        first, last = self.stays[0], self.stays[-1]
        if first.passages[0].direction == "out" and first.start_ms > period_ms[0] - DAY_MS:
            return True
        if last.passages[-1].direction == "in" and last.end_ms < period_ms[1] + DAY_MS:
            return True
        # A very long stay is held against the schedule before it, or against the person's habits.
        return any(
            not self.work.within(stay.start_ms, stay.end_ms)
            or excess_ms(stay.start_ms, stay.end_ms, self.work) > LONG_DAY_MS
            for stay in self.stays
            if stay.known_ms > LONG_DAY_MS
        )


def timeline_of(
    person: Person,
    schedules: Sequence[ScheduledDay],
    passages: Sequence[Passage],
    stayed_on: Container[date],
    now_ms: int,
) -> Timeline:
    """The schedules are of days that follow each other, and the passages are in order of time."""
    days = [with_long_break(d, passages) if d.break_ms >= MARGIN_MS else d for d in schedules]
    work = Work(days, stayed_on)
    stays = stays_of(passages, work, now_ms)
    return Timeline(person, days, work, stays, by_day(stays, work))
