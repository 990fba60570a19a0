"""Turning each person's passages into days, which `day_status` classifies and reports show.

This module does no SQL: it works on what `queries.load_days` has read. A passage counts by its
capture time, on the calendar of the person's first site.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache, partial
from itertools import pairwise, starmap
from typing import NamedTuple
from zoneinfo import ZoneInfo

from common.hours import WEEK
from common.times import MINUTE_MS, YEARS, midnight_ms, unix_ms
from gallery.people import Person
from records.attendance.coverage import EntranceCoverage
from records.attendance.day_status import MARGIN_MS, DayResult, ScheduledDay, classify_day
from records.attendance.pairing import Passage, Stays, by_day, stays_of
from records.errors import RecordsError
from records.roster.dated_facts import SHIFTS_OFF, History
from records.settings import Rules

MAX_DAYS = 400
AROUND_DAYS = 2
"""Night shifts and time zones reach this far into the days on each side of a period."""

SETTLING_MS = 30_000
"""Events and coverage that are younger than this may not have reached SQL yet."""


class Day(NamedTuple):
    """One person's day: what was expected, what was seen, and the result."""

    person: Person
    date: date
    department: str | None
    shift: str | None
    sites: Sequence[str]
    zone: ZoneInfo
    schedule: ScheduledDay
    passages: Sequence[Passage]
    stays: Stays
    result: DayResult


def check_period(first: date, last: date) -> None:
    """Raises RecordsError for a period that runs backwards, is too long, or is out of range."""
    if not 0 <= (last - first).days < MAX_DAYS or first.year not in YEARS or last.year not in YEARS:
        raise RecordsError(
            f"A period runs from its first day to its last, for {MAX_DAYS} days at most."
        )


def dates_around(first: date, last: date) -> list[date]:
    """The dates of a period, with `AROUND_DAYS` more on each side."""
    offsets = range(-AROUND_DAYS, (last - first).days + 1 + AROUND_DAYS)
    return [first + timedelta(offset) for offset in offsets]


@dataclass
class Attendance:
    """The records of some people in and around a period, and their days as of `now_ms`."""

    rules: Rules
    people: Sequence[Person]
    first: date
    last: date
    now_ms: int
    history: History
    passages: Mapping[str, Sequence[Passage]]
    """By person id, in order of time, and with the corrections applied."""
    excuses: Mapping[tuple[str, date], str]
    """The reason for each excused day, by person id and date."""
    coverage: EntranceCoverage
    rescanned: EntranceCoverage
    """The part of `coverage` that comes from scanning recorded footage."""
    latest_ms: int
    """The later of `now_ms` and the end of the coverage. Days after it are still to come."""

    def __post_init__(self) -> None:
        self._dates = dates_around(self.first, self.last)
        self._usual_schedule = cache(self._schedule_of)

    def days(self) -> Iterator[Day]:
        """Each day on which someone was seen or was on the staff, by person and then by date."""
        for person in self.people:
            yield from self._days_of(person)

    def _days_of(self, person: Person) -> Iterator[Day]:
        person_id, history = person.person_id, self.history
        plans = []
        for day in self._dates:
            site_names = history.on(person_id, "sites", day)
            sites = site_names.split() if site_names else person.sites
            shift = history.on(person_id, "shift", day) or None
            plans.append((day, sites, shift, self._usual_schedule(shift, sites[0], day)))
        schedules = [schedule for _, _, _, schedule in plans]
        boundaries_ms = sorted(starmap(_boundary_ms, pairwise(schedules)))
        daily_passages = by_day(self.passages.get(person_id, ()), boundaries_ms)

        # The first and the last date only supply a boundary.
        for (day, sites, shift, usual), passages in zip(plans[1:-1], daily_passages, strict=True):
            if not self.first <= day <= self.last:
                continue
            if not passages and not self._is_on_staff(person, day, usual):
                continue
            schedule, stays = self._with_time_off(usual, person_id, day), stays_of(passages)
            find_gap = partial(self._find_gap, person, sites, day)
            if result := classify_day(schedule, stays, find_gap, self.now_ms - SETTLING_MS):
                department = history.on(person_id, "department", day) or None
                zone = self.rules.site(sites[0]).timezone
                yield Day(
                    person, day, department, shift, sites, zone, schedule, passages, stays, result
                )

    def _schedule_of(self, shift_name: str | None, site_name: str, day: date) -> ScheduledDay:
        """The day of anyone with this shift at this site, before their own leave or excuse."""
        site, key = self.rules.site(site_name), (shift_name or "default").casefold()
        shift, zone = self.rules.shifts.get(key), site.timezone
        is_workday = shift.falls_on(day) if shift else WEEK[day.weekday()] in site.workdays
        off = SHIFTS_OFF.get(key) or self.history.holiday(site_name, day)
        if not off and not is_workday:
            off = "day off"
        if shift is None:
            start_ms, end_ms = midnight_ms(day, zone), midnight_ms(day + timedelta(1), zone)
            return ScheduledDay(start_ms, end_ms, has_shift=False, off=off)
        start_ms, end_ms = (unix_ms(each, zone) for each in shift.span(day))
        return ScheduledDay(
            start_ms,
            end_ms,
            has_shift=True,
            grace_ms=round(shift.grace_min * MINUTE_MS),
            scheduled_ms=0 if off else end_ms - start_ms - round(shift.break_min * MINUTE_MS),
            off=off,
        )

    def _with_time_off(self, usual: ScheduledDay, person_id: str, day: date) -> ScheduledDay:
        if (excuse := self.excuses.get((person_id, day))) is not None:
            return usual._replace(off=f"excused: {excuse}", scheduled_ms=0)
        if (leave := self.history.on(person_id, "leave", day)) is not None:
            return usual._replace(off=leave, scheduled_ms=0)
        return usual

    def _is_on_staff(self, person: Person, day: date, schedule: ScheduledDay) -> bool:
        """Whether the person gets a row on a day without passages. Future workdays get none."""
        if schedule.start_ms > self.latest_ms and not schedule.off:
            return False
        if person.retired_s and schedule.start_ms > 1000 * person.retired_s:
            return False
        if (employed := self.history.on(person.person_id, "employment", day)) is None:
            # No roster names them yet, so they count from their first photo.
            return schedule.end_ms > 1000 * min(person.face_changes_s, default=float("inf"))
        first, _, last = employed.partition("/")
        return first <= day.isoformat() <= (last or "9999")

    def _find_gap(
        self,
        person: Person,
        sites: Sequence[str],
        day: date,
        direction: str,
        start_ms: int,
        end_ms: int,
    ) -> str | None:
        """Why the person could have passed unrecognised: an outage, no consent, or no photo."""
        if outage := self.coverage.find_gap(sites, direction, start_ms, end_ms):
            return outage
        # A later scan of footage was matched against the later gallery, so a consent or a photo
        # counts for it even if it came after the day itself.
        rescanned = not self.rescanned.find_gap(sites, direction, start_ms, end_ms)
        if any(self.rules.site(site).require_consent for site in sites):
            consent = self.history.fact_on(person.person_id, "consent", day)
            was_given = consent and consent.value and consent.value <= day.isoformat()
            was_recorded = consent and (consent.made_ms <= start_ms or rescanned)
            if not (was_given and was_recorded):
                return "no consent was on record, so they were not recognised"
        if person.had_a_face(start_ms / 1000, end_ms / 1000) or (rescanned and person.photo_ids):
            return None
        return "they had no photo enrolled"


def _boundary_ms(before: ScheduledDay, after: ScheduledDay) -> int:
    """When one day ends and the next begins: halfway between their shifts.

    If either has no shift it is midnight, unless that is too near the other's shift.
    """
    if before.has_shift == after.has_shift:
        return (before.end_ms + after.start_ms) // 2
    if before.has_shift:
        return max(after.start_ms, before.end_ms + 2 * MARGIN_MS)
    return min(before.end_ms, after.start_ms - 2 * MARGIN_MS)
