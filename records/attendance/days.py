"""Turning each person's passages into days: stays first, then each day's status and doubts.

This module does no SQL: it works on what `queries.Reader` has read. A passage counts by its capture
time, on the calendar of the person's first site.
"""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from common.times import HOUR_MS, YEARS
from gallery.people import Person
from records.attendance.blind_spots import BlindSpots
from records.attendance.day_status import (
    DayResult,
    classify_day,
    is_under_way,
    on_shift,
    without_call_outs,
)
from records.attendance.decisions import NO_DECISIONS, Decisions
from records.attendance.estimates import NO_PROPOSAL, Estimator, Proposal
from records.attendance.passages import Hint
from records.attendance.statuses import Doubt
from records.attendance.stays import Stay
from records.attendance.timeline import Timeline
from records.attendance.undirected import LONG_DAY_MS, excess_ms
from records.attendance.work import Work
from records.errors import RecordsError
from records.roster.calendar import Calendar
from records.roster.schedule import ScheduledDay

MAX_DAYS = 400
SETTLING_MS = 30_000
"""Events and coverage that are younger than this may not have reached SQL yet."""

LONG_EXCESS_MS = 8 * HOUR_MS
LONG_GUESSED_EXCESS_MS = 4 * HOUR_MS
"""A stay that is this much longer than expected counts, but could hide a night at home."""

SHORTEST_HALF_MIN = 30
FUTURE = "a passage is dated in the future, and does not count"


class Day(NamedTuple):
    """One person's day: what was expected, what was seen, and the result."""

    person: Person
    department: str | None
    sites: Sequence[str]
    schedule: ScheduledDay
    decisions: Decisions
    stays: Sequence[Stay]
    main: Sequence[Stay]
    """The stays that are no call-out."""
    is_on_shift: bool
    under_way: bool
    result: DayResult
    doubt: Doubt | None = None
    """Why a person should look at the day."""
    proposal: Proposal = NO_PROPOSAL


def check_period(first: date, last: date) -> None:
    """Raises RecordsError for a period that runs backwards, is too long, or is out of range."""
    if first.year not in YEARS or last.year not in YEARS:
        raise RecordsError(f"Give a year from {YEARS[0]} to {YEARS[-1]}.")
    if not 0 <= (last - first).days < MAX_DAYS:
        raise RecordsError(
            f"A period runs from its first day to its last, for {MAX_DAYS} days at most."
        )


@dataclass
class Attendance:
    """The records of some people in and around a period, and their days as of `now_ms`."""

    calendar: Calendar
    first: date
    last: date
    now_ms: int
    latest_ms: int
    """The later of `now_ms` and the end of the coverage. Days after it are still to come."""
    timelines: Mapping[str, Timeline]
    """By person id: the period, and as many days around it as their stays need."""
    hints: Mapping[str, Sequence[Hint]]
    decisions: Mapping[str, Mapping[date, Decisions]]
    blind_spots: BlindSpots

    def days_of(self, timeline: Timeline, indexes: range | None = None) -> Iterator[Day]:
        """Each day on which the person was seen, or was on the staff.

        Those of the period, or else those that have these indexes in the timeline.
        """
        person, history = timeline.person, self.calendar.history
        who, origin = person.person_id, timeline.schedules[0].date
        indexes = indexes or range((self.first - origin).days, (self.last - origin).days + 1)
        dates = [day.date for day in timeline.schedules[indexes.start : indexes.stop]]
        facts = (
            history.each_day(who, each, dates) for each in ("department", "sites", "employment")
        )
        for n, department, site_names, employed in zip(indexes, *facts, strict=True):
            schedule, stays = timeline.schedules[n], timeline.by_day.get(n, ())
            if stays or is_on_staff(person, schedule, employed):
                sites = site_names.split() if site_names else person.sites
                if day := self._day(timeline, schedule, stays, department or None, sites):
                    yield day

    def _day(
        self,
        timeline: Timeline,
        schedule: ScheduledDay,
        stays: Sequence[Stay],
        department: str | None,
        sites: Sequence[str],
    ) -> Day | None:
        person, now_ms = timeline.person, self.now_ms - SETTLING_MS
        decisions = self.decisions.get(person.person_id, {}).get(schedule.date, NO_DECISIONS)
        under_way = is_under_way(schedule, stays, timeline.stays, now_ms)
        attended = on_shift(stays, schedule)
        doubt: Doubt | None = None
        result: DayResult | None
        if not stays and schedule.start_ms > self.latest_ms:
            result, doubt = self._day_to_come(person, schedule)
        elif stays or schedule.off or not (result := _within_a_stay(timeline, schedule)):
            find_gap = partial(self.blind_spots.find, person, sites, schedule.date)
            until_ms = now_ms if under_way else schedule.closes_ms
            result = classify_day(schedule, stays, attended, find_gap, until_ms, under_way)
        if decisions.excuse is not None:
            result = _excused(result, bool(stays), decisions.excuse)
        if result is None:
            return None
        main = without_call_outs(stays, attended)
        day = Day(
            person,
            department,
            sites,
            schedule,
            decisions,
            stays,
            main,
            bool(attended),
            under_way,
            result,
            doubt,
        )
        return day if doubt or result.status == "off" else self._with_doubt(day, timeline)

    def _day_to_come(
        self, person: Person, schedule: ScheduledDay
    ) -> tuple[DayResult | None, Doubt | None]:
        """A future day has a row only if there is something to say."""
        hints = self.hints.get(person.person_id, ())
        if any(schedule.opens_ms <= each.time_ms < schedule.closes_ms for each in hints):
            return DayResult("incomplete", note=FUTURE), "future"
        note = schedule.off or ", ".join(each.name for each in schedule.leave)
        return DayResult("off", note=note) if note else None, None

    def _with_doubt(self, day: Day, timeline: Timeline) -> Day:
        """Adds why a person should look at the day, if they should, and what we propose."""
        status, _, late_min, early_min, _ = day.result
        is_open = status in ("incomplete", "no_coverage")
        hints = self.hints.get(day.person.person_id, ())
        missed_min = max(late_min or 0, early_min or 0)
        # Without a hint, only a missing half of a day has a proposal.
        is_short = status == "absent" or missed_min > (0 if hints else SHORTEST_HALF_MIN)
        proposal = NO_PROPOSAL
        if is_open or is_short:
            # An outage explains nothing about someone whom no camera would have recognised.
            span_s = day.schedule.opens_ms / 1000, day.schedule.closes_ms / 1000
            could_hide = is_open and day.person.had_a_face(*span_s)
            find_outage = partial(self.blind_spots.coverage.find_gap, day.sites)
            estimator = Estimator(
                day.schedule,
                day.stays,
                timeline.stays,
                hints,
                find_outage if could_hide else lambda *_: None,
                self.now_ms,
            )
            is_due = not day.schedule.off and day.decisions.excuse is None
            proposal = estimator.propose(fill_in=is_due, under_way=day.under_way)
        doubt = _doubt_of(day, proposal, timeline.work)
        return day._replace(doubt=doubt, proposal=proposal) if doubt else day


def _doubt_of(day: Day, proposal: Proposal, work: Work) -> Doubt | None:
    if day.result.status == "incomplete":
        return "gap"
    if proposal.passages or day.result.status == "no_coverage":
        hinted = {each.basis.kind for each in proposal.passages if isinstance(each.basis, Hint)}
        if "spoof" in hinted:
            return "spoof"
        if day.result.status == "no_coverage":
            return "unwatched"
        return "future" if "future" in hinted else "nearest" if hinted else "half_day"
    if day.under_way:
        return None
    if day.stays and day.schedule.shift and not day.schedule.has_shift:
        return "unknown_shift"
    if day.stays and not day.is_on_shift and day.schedule.parts and not day.schedule.off:
        return "outside_shift" if day.decisions.excuse is None else None
    for stay in day.stays:
        if stay.known_ms > LONG_DAY_MS and not day.decisions.stayed_on:
            is_guessed = not (stay.passages[0].direction and stay.passages[-1].direction)
            limit_ms = LONG_GUESSED_EXCESS_MS if is_guessed else LONG_EXCESS_MS
            if excess_ms(stay.start_ms, stay.end_ms, work) > limit_ms:
                return "long_stay"
    return None


def is_on_staff(person: Person, schedule: ScheduledDay, employed: str | None) -> bool:
    if person.retired_s and schedule.start_ms > 1000 * person.retired_s:
        return False
    if employed is None:
        # No roster names them yet, so they count from their first photo.
        return schedule.end_ms > 1000 * min(person.face_changes_s, default=float("inf"))
    first, _, last = employed.partition("/")
    return employed == "/" or first <= schedule.date.isoformat() <= (last or "9999")


def _within_a_stay(timeline: Timeline, schedule: ScheduledDay) -> DayResult | None:
    """Someone who is inside at the middle of a day is not absent, whichever day has the stay."""
    middle_ms = (schedule.start_ms + schedule.end_ms) // 2
    n = bisect_right(timeline.stays, middle_ms, key=attrgetter("start_ms"))
    if n and timeline.stays[n - 1].end_ms > middle_ms:
        return DayResult("present", 0, note="their stay counts on another day")
    return None


def _excused(result: DayResult | None, has_stays: bool, reason: str) -> DayResult:
    """An excuse takes away the blame. It changes neither the schedule nor the hours."""
    note = f"excused: {reason}"
    if result is None or (not has_stays and result.status != "present"):
        return DayResult("off", note=note)
    if result.status == "incomplete":
        return result._replace(note=f"{result.note}; {note}")
    has_shift = result.late_min is not None or result.status != "present"
    missed_min = 0 if has_shift else None
    return DayResult("present", result.inside_ms, missed_min, missed_min, note)
