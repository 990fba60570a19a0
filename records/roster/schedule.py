"""What is expected of each person on each day, by shift or rota, holidays and leave. No I/O."""

from collections.abc import Sequence
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from common.hours import WEEK
from common.spans import Span, length, time_after, without
from common.times import MINUTE_MS, dates_from, midnight_ms, unix_ms
from gallery.people import Person
from records.roster.dated_facts import DatedFact, History
from records.roster.dated_rules import RuleBook
from records.roster.leave import ANY_LEAVE, Leave, leave_of
from records.settings import Rules
from records.work_rules import (
    DEFAULT_SHIFT,
    SHIFTS_OFF,
    PayRules,
    Rota,
    Shift,
    SiteRules,
    shift_names,
)

MARGIN_MS = 120 * MINUTE_MS
"""People may arrive this long before a shift, and leave this long after it."""


class LeaveTaken(NamedTuple):
    name: str
    leave: Leave
    minutes: int


class ScheduledDay(NamedTuple):
    """What is expected of one person on one day."""

    date: date
    site: str
    zone: ZoneInfo
    shift: str | None
    """As the roster names it. For a rota, the day's entry in its pattern."""
    has_shift: bool
    midnight_ms: int
    start_ms: int
    end_ms: int
    """The span of the shift, even on a day off. Without hours, that of the calendar day."""
    margin_ms: int
    parts: Sequence[Span]
    """The hours of work, less part-day leave. They stay on a holiday or a whole day of leave."""
    grace_ms: int
    break_ms: int
    break_after_ms: int
    usual_min: int
    """The payable minutes of this day, before holidays and leave."""
    scheduled_min: int
    """Those of them that are to be worked."""
    pay: PayRules
    off: str | None
    """Why the person is not expected, such as the name of a holiday."""
    is_holiday: bool
    leave: Sequence[LeaveTaken] = ()
    spare_ms: int = 0
    """Leave without a set time, which covers coming late or leaving early."""

    @property
    def opens_ms(self) -> int:
        """The earliest time at which we expect an arrival."""
        return self.start_ms - self.margin_ms

    @property
    def closes_ms(self) -> int:
        """The latest time at which we expect a departure."""
        return self.end_ms + self.margin_ms

    def payable_min(self, parts: Sequence[Span]) -> int:
        """The minutes that working just these hours would give."""
        total_ms = length(parts)
        return (total_ms - min(self.break_ms, max(total_ms - self.break_after_ms, 0))) // MINUTE_MS


class Calendar:
    """Works out people's schedules. People with the same shift and site share the work."""

    def __init__(self, rules: Rules, book: RuleBook, history: History) -> None:
        self.rules, self.book, self.history = rules, book, history
        self._usual = cache(self._usual_day)
        self._shifts_on = cache(book.shifts_on)

    def days_of(self, person: Person, dates: Sequence[date]) -> list[ScheduledDay]:
        """The person's schedule on each of the dates, which follow each other."""
        who, history = person.person_id, self.history
        shifts = [f for f in history.of(who, "shift") if _touches(f, dates[0], dates[-1])]
        # A roster's `leave` stands in for a shift, whose hours it is paid by.
        absences = [fact for fact in shifts if fact.value.casefold() == ANY_LEAVE]
        shifts = [fact for fact in shifts if fact not in absences]
        days = []
        for day, sites in zip(dates, history.each_day(who, "sites", dates), strict=True):
            site = sites.partition(" ")[0] if sites else person.sites[0]
            holding = [fact for fact in shifts if fact.first_day <= day <= fact.last_day]
            if not holding:
                days.append(self._usual("", "", site, day, None))
                continue
            regular = (fact.value for fact in holding if fact.last_day == date.max)
            replaced = next(regular, "") if holding[0].last_day != date.max else ""
            days.append(self._usual(holding[0].value, replaced, site, day, _few_days(holding[0])))
        usual = days.copy()
        for fact in (*history.of(who, "leave"), *absences):
            for day in dates_from(max(fact.first_day, dates[0]), min(fact.last_day, dates[-1])):
                if fact.subject == "leave" or history.fact_on(who, "shift", day) is fact:
                    index = (day - dates[0]).days
                    days[index] = _with_leave(days[index], usual[index], fact.value, leave_of(fact))
        return days

    def _usual_day(
        self,
        value: str,
        replaced: str,
        site_name: str,
        day: date,
        few_days: tuple[date, date] | None,
    ) -> ScheduledDay:
        """The day of anyone with this shift or rota at this site, before their own leave.

        Bare hours take the break, grace and pay rules of the shift that they have `replaced`.
        """
        book, zone = self.book, self.rules.site(site_name).timezone
        site = book.on(SiteRules, f"sites.{site_name}", day) or SiteRules()
        if rota := book.on(Rota, f"rotas.{value.casefold() or DEFAULT_SHIFT}", day):
            value = rota.on(day)
        known = self._shifts_on(day)
        names = shift_names(value or DEFAULT_SHIFT, known) or []
        shifts = [known.get(name) or Shift.between(name) for name in names]
        # A row for just a Saturday means that it is worked, whatever the shift's own days.
        named_days = dates_from(*few_days) if few_days else []
        worked = [
            shift
            for shift in shifts
            if rota
            or shift.falls_on(day)
            or (named_days and not any(map(shift.falls_on, named_days)))
        ]
        has_shift = bool(shifts) or value.casefold() in SHIFTS_OFF
        is_workday = bool(worked) if has_shift else WEEK[day.weekday()] in site.workdays
        shifts = worked or shifts

        pay = (book.on(PayRules, "pay", day) or PayRules()).overridden_by(site.pay)
        like = (
            (self._first_shift(value, day) or self._first_shift(replaced, day)) if names else None
        )
        pay = pay.overridden_by(like.pay if like else None)
        breaks = [shift.break_min for shift in shifts if shift.break_min is not None]
        usual_break_min = like.break_min if like and like.break_min is not None else pay.break_min
        break_ms = round((sum(breaks) if breaks else usual_break_min) * MINUTE_MS)
        parts = _joined(
            [(unix_ms(a, zone), unix_ms(b, zone)) for s in shifts for a, b in s.spans(day)]
        )
        if parts and not breaks and length(parts) <= pay.break_after_min * MINUTE_MS:
            break_ms = 0
        full_ms = length(parts) - break_ms if parts else pay.day_min * MINUTE_MS
        usual_min = full_ms // MINUTE_MS if is_workday else 0
        midnight = midnight_ms(day, zone)
        holiday = self.history.holiday(site_name, day)
        return ScheduledDay(
            date=day,
            site=site_name,
            zone=zone,
            shift=value or None,
            has_shift=has_shift,
            midnight_ms=midnight,
            start_ms=parts[0][0] if parts else midnight,
            end_ms=parts[-1][1] if parts else midnight_ms(day + timedelta(1), zone),
            margin_ms=MARGIN_MS if parts else 0,
            parts=parts if is_workday else (),
            grace_ms=round(like.grace_min * MINUTE_MS) if like else 0,
            break_ms=break_ms,
            break_after_ms=min(pay.break_after_min * MINUTE_MS, full_ms),
            usual_min=usual_min,
            scheduled_min=0 if holiday else usual_min,
            pay=pay,
            off=holiday or (None if is_workday else "day off"),
            is_holiday=holiday is not None,
        )

    def _first_shift(self, value: str, day: date) -> Shift | None:
        """The first shift that a roster's value names on that day, or anywhere in its rota."""
        known, values = self._shifts_on(day), [value or DEFAULT_SHIFT]
        if rota := self.book.on(Rota, f"rotas.{values[0].casefold()}", day):
            values = [rota.on(day), *rota.pattern]
        names = (name for each in values for name in shift_names(each, known) or ())
        return next((known[name] for name in names if name in known), None)


def _touches(fact: DatedFact, first: date, last: date) -> bool:
    return fact.first_day <= last and first <= fact.last_day


def _few_days(fact: DatedFact) -> tuple[date, date] | None:
    """The fact's first and last day, if it holds for less than a week."""
    return (fact.first_day, fact.last_day) if (fact.last_day - fact.first_day).days < 6 else None


def _joined(spans: list[Span]) -> list[Span]:
    """Two shifts that meet are one stretch of work."""
    joined: list[Span] = []
    for start_ms, end_ms in sorted(spans):
        if joined and start_ms <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], end_ms)
        else:
            joined.append((start_ms, end_ms))
    return joined


def _with_leave(day: ScheduledDay, usual: ScheduledDay, name: str, leave: Leave) -> ScheduledDay:
    """Takes the leave off what is left of the day's work. A day off or a holiday uses none."""
    if day.is_holiday and leave.is_whole and not leave.paid:
        return day._replace(usual_min=0)  # nobody is paid for a holiday during unpaid leave
    if day.off or (leave.half and any(each.leave.half == leave.half for each in day.leave)):
        return day
    parts, spare_ms, left_min = day.parts, day.spare_ms, 0
    span = _span_of(leave, usual)
    if span and parts:
        parts = without(parts, *span)
        left_min = max(day.payable_min(parts) - spare_ms // MINUTE_MS, 0)
    elif span and leave.start and leave.end:
        taken_ms = min(span[1], day.end_ms) - max(span[0], day.start_ms)
        left_min = max(day.scheduled_min - taken_ms // MINUTE_MS, 0)
    elif leave.half or (span and without([(day.start_ms, day.end_ms)], *span)):
        left_min = _left_after_half(day, leave)
    elif leave.minutes:
        left_min = max(day.scheduled_min - leave.minutes, 0)
        spare_ms += leave.minutes * MINUTE_MS
    if left_min >= day.scheduled_min:
        return day
    taken = (*day.leave, LeaveTaken(name, leave, day.scheduled_min - left_min))
    if not left_min:
        return day._replace(scheduled_min=0, leave=taken, off=", ".join(t.name for t in taken))
    if parts:
        day = day._replace(start_ms=parts[0][0], end_ms=parts[-1][1])
    return day._replace(parts=parts, scheduled_min=left_min, leave=taken, spare_ms=spare_ms)


def _left_after_half(day: ScheduledDay, leave: Leave) -> int:
    """The first half has the odd minute, so that two halves make a day."""
    return max(day.scheduled_min - (day.usual_min + (leave.half == "first")) // 2, 0)


def _span_of(leave: Leave, day: ScheduledDay) -> Span | None:
    """The time that the leave takes, if it has a set one."""
    if leave.start or leave.end:
        start_ms = unix_ms(leave.start, day.zone) if leave.start else day.start_ms
        return start_ms, unix_ms(leave.end, day.zone) if leave.end else max(day.end_ms, start_ms)
    if not (leave.half and day.parts):
        return None
    # What is left must pay the other half, so it holds the break if it is long enough for one.
    left_ms = _left_after_half(day, leave) * MINUTE_MS
    left_ms += day.break_ms if left_ms > day.break_after_ms else 0
    if leave.half == "second":
        return time_after(day.parts, left_ms), day.end_ms
    return day.start_ms, time_after(day.parts, length(day.parts) - left_ms)
