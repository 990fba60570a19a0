"""Attendance: a row for each person and day, from capture times on the site's calendar."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta, tzinfo
from functools import cache, partial
from itertools import chain, pairwise, starmap
from operator import attrgetter
from typing import NamedTuple
from zoneinfo import ZoneInfo

import sqlalchemy as sql
from sqlalchemy import Connection

from common.hours import WEEK
from common.times import MINUTE_MS, midnight_ms, unix_ms
from events.cameras import CameraRecord
from events.messages import Coverage
from gallery.people import Person
from records.attendance import corrections
from records.attendance.coverage import EntranceCoverage, current_cameras
from records.attendance.day_status import MARGIN_MS, DayResult, ScheduledDay, day_status
from records.attendance.pairing import Passage, Stays, by_day, stays_of
from records.database import tables
from records.errors import RecordsError
from records.roster import dated_facts
from records.roster.dated_facts import DAYS_OFF
from records.settings import Rules

MAX_DAYS = 400
YEARS = range(1971, 9000)
AROUND_DAYS = 3
"""Nights and time zones reach into the days next to a period."""

SETTLING_MS = 30_000
"""Events and coverage of the last moments may still be on their way."""

FEW_PEOPLE = 500


class Day(NamedTuple):
    person: Person
    date: date
    department: str | None
    shift: str | None
    sites: Sequence[str]
    zone: ZoneInfo
    duty: ScheduledDay
    passages: Sequence[Passage]
    stays: Stays
    judgement: DayResult


def moment_in(text: str, zone: tzinfo) -> datetime:
    """From ISO 8601. Without an offset it is on the zone's clock, which must show it only once."""
    try:
        moment = datetime.fromisoformat(text.strip().upper())
        check_period(moment.date(), moment.date())
    except (ValueError, RecordsError):
        raise RecordsError(f"{text!r} is not a time. Write it as 2026-03-02T08:00.") from None
    if moment.tzinfo:
        return moment
    earlier, later = (moment.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
    if earlier.utcoffset() != later.utcoffset():
        raise RecordsError(f"The clocks change then. Add the offset, as in {earlier.isoformat()}.")
    return earlier


def check_period(first: date, last: date) -> None:
    if not 0 <= (last - first).days < MAX_DAYS or first.year not in YEARS or last.year not in YEARS:
        raise RecordsError(
            f"A period runs from its first day to its last, for {MAX_DAYS} days at most."
        )


class Attendance:
    """Reads all that it needs as it is made."""

    def __init__(
        self,
        connection: Connection,
        rules: Rules,
        people: Sequence[Person],
        period: tuple[date, date],
        now_ms: int,
    ) -> None:
        check_period(*period)
        self._rules, self._people, self._now_ms = rules, people, now_ms - SETTLING_MS
        first, last = period[0] - timedelta(AROUND_DAYS - 1), period[1] + timedelta(AROUND_DAYS)
        self._dates = [first + timedelta(n) for n in range((last - first).days)]
        self._period = period
        span_ms = midnight_ms(first, ZoneInfo("UTC")), midnight_ms(last, ZoneInfo("UTC"))
        few = [person.person_id for person in people] if len(people) <= FEW_PEOPLE else None

        self._terms = dated_facts.History(dated_facts.load(connection, few))
        made = corrections.between(connection, *span_ms)
        self._excused = corrections.excused(made)
        recorded = [CameraRecord(*row) for row in connection.execute(tables.posts.select())]
        posts = current_cameras(recorded, rules.cameras)
        left_out = [post.camera for post in posts if not post.attendance]
        self._passages = _passages(connection, span_ms, few, left_out, made)

        columns = tables.coverage.c
        query = tables.coverage.select().where(
            columns.end_ms >= span_ms[0], columns.start_ms <= span_ms[1]
        )
        rows = connection.execute(query).all()
        covered = [Coverage(row.camera, row.id, row.start_ms, row.end_ms) for row in rows]
        rescanned = [each for each, row in zip(covered, rows, strict=True) if row.rescanned]
        self._watched, self._rescanned = (
            EntranceCoverage(posts, covered),
            EntranceCoverage(posts, rescanned),
        )
        self._horizon_ms = max([now_ms, *(each.end_ms for each in covered)])
        self._usual_duty = cache(self._duty_of)

    def days(self) -> Iterator[Day]:
        for person in self._people:
            yield from self._days_of(person)

    def _days_of(self, person: Person) -> Iterator[Day]:
        who, on = person.person_id, self._terms.on
        plans = []
        for day in self._dates:
            named = on(who, "sites", day)
            sites, shift = named.split() if named else person.sites, on(who, "shift", day) or None
            plans.append((day, sites, shift, self._usual_duty(shift, sites[0], day)))
        duties = [plan[-1] for plan in plans]
        boundaries_ms = sorted(starmap(_boundary_ms, pairwise(duties)))
        days = by_day(self._passages.get(who, ()), boundaries_ms)

        for (day, sites, shift, duty), passages in zip(plans[1:-1], days, strict=True):
            if not self._period[0] <= day <= self._period[1]:
                continue
            if not passages and not self._is_expected(person, day, duty):
                continue
            if (excuse := self._excused.get((who, day))) is not None:
                duty = duty._replace(off=f"excused: {excuse}", scheduled_ms=0)
            elif (leave := on(who, "leave", day)) is not None:
                duty = duty._replace(off=leave, scheduled_ms=0)
            stays = stays_of(passages)
            if judgement := day_status(
                duty, stays, partial(self._lapse, person, sites, day), self._now_ms
            ):
                department, zone = (
                    on(who, "department", day) or None,
                    self._rules.site(sites[0]).timezone,
                )
                yield Day(
                    person, day, department, shift, sites, zone, duty, passages, stays, judgement
                )

    def _duty_of(self, shift_name: str | None, site_name: str, day: date) -> ScheduledDay:
        site, key = self._rules.site(site_name), (shift_name or "default").casefold()
        shift = self._rules.shifts.get(key)
        works = shift.falls_on(day) if shift else WEEK[day.weekday()] in site.workdays
        off = (
            DAYS_OFF.get(key)
            or self._terms.holiday(site_name, day)
            or (None if works else "day off")
        )
        if shift is None:
            span_ms = (
                midnight_ms(day, site.timezone),
                midnight_ms(day + timedelta(1), site.timezone),
            )
            return ScheduledDay(*span_ms, timed=False, off=off)
        start_ms, end_ms = (unix_ms(each, site.timezone) for each in shift.span(day))
        scheduled_ms = 0 if off else end_ms - start_ms - round(shift.break_min * MINUTE_MS)
        return ScheduledDay(
            start_ms, end_ms, True, round(shift.grace_min * MINUTE_MS), scheduled_ms, off
        )

    def _is_expected(self, person: Person, day: date, duty: ScheduledDay) -> bool:
        if duty.start_ms > self._horizon_ms and not duty.off:
            return False
        if person.retired_s and duty.start_ms > 1000 * person.retired_s:
            return False
        if (employed := self._terms.on(person.person_id, "employment", day)) is None:
            # No roster names them yet, so they count from their first photo.
            return duty.end_ms > 1000 * min(person.face_changes_s, default=float("inf"))
        first, _, last = employed.partition("/")
        return first <= day.isoformat() <= (last or "9999")

    def _lapse(
        self,
        person: Person,
        sites: Sequence[str],
        day: date,
        direction: str,
        start_ms: int,
        end_ms: int,
    ) -> str | None:
        if why := self._watched.lapse(sites, direction, start_ms, end_ms):
            return why
        # Footage that was scanned later met the gallery as it is now, and not as it was then.
        rescanned = not self._rescanned.lapse(sites, direction, start_ms, end_ms)
        if any(self._rules.site(site).require_consent for site in sites):
            consent = self._terms.term_on(person.person_id, "consent", day)
            known = consent and (consent.made_ms <= start_ms or rescanned)
            if not (consent and known and "" < consent.value <= day.isoformat()):
                return "no consent was on record, so they were not recognised"
        if person.had_a_face(start_ms / 1000, end_ms / 1000) or (rescanned and person.photo_ids):
            return None
        return "they had no photo enrolled"


def _boundary_ms(before: ScheduledDay, after: ScheduledDay) -> int:
    """Halfway between two shifts. Beside a day without one, midnight unless a shift is near."""
    if before.timed == after.timed:
        return (before.end_ms + after.start_ms) // 2
    if before.timed:
        return max(after.start_ms, before.end_ms + 2 * MARGIN_MS)
    return min(before.end_ms, after.start_ms - 2 * MARGIN_MS)


def _passages(
    connection: Connection,
    span_ms: tuple[int, int],
    person_ids: list[str] | None,
    left_out: list[str],
    made: list[corrections.Correction],
) -> dict[str, list[Passage]]:
    events, void = tables.events.c, corrections.voided(made)
    columns = events.person_id, events.time_ms, events.direction, events.id, events.camera
    query = sql.select(*columns).where(
        events.type == "recognized",
        events.time_ms.between(*span_ms),
        events.camera.not_in(left_out),
    )
    query = query.order_by(events.time_ms)
    if person_ids is not None:
        query = query.where(events.person_id.in_(person_ids))
    passages: dict[str, list[Passage]] = defaultdict(list)
    rows = chain.from_iterable(connection.execute(query).partitions(10_000))
    for person_id, time_ms, direction, event_id, camera in rows:
        if event_id not in void:
            passages[person_id].append(Passage(time_ms, direction, event_id, camera))
    for each in made:
        if each.kind == "add" and each.id not in void:
            passages[each.person_id].append(
                Passage(each.time_ms, each.direction, each.id, added=True)
            )
    for own in passages.values():
        own.sort(key=attrgetter("time_ms"))
    return passages
