"""Working out each person's schedule from their shift or rota, holidays and leave. No I/O."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from copy import copy
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple, Self

from common.hours import WEEK
from common.spans import Span, length
from common.times import MINUTE_MS, dates_from, midnight_ms, unix_ms
from gallery.people import Person
from records.roster.dated_facts import DatedFact, History
from records.roster.dated_rules import RuleBook
from records.roster.leave import ANY_LEAVE, leave_of
from records.roster.schedule import MARGIN_MS, ScheduledDay, with_leave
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


class Assignment(NamedTuple):
    """What a roster or the calendar has given someone for a day."""

    value: str = ""
    """A shift, a rota, hours, or "" for none."""
    replaced: str = ""
    """Their regular shift, if this is for some days only. Bare hours take its break and rules."""
    few_days: Sequence[date] = ()
    """All the days that it is for, if they are less than a week."""


class Calendar:
    """People with the same shift and site share the work."""

    def __init__(self, rules: Rules, book: RuleBook, history: History) -> None:
        self.rules, self.book, self.history = rules, book, history
        self._usual = cache(self._usual_day)
        self._shifts_on = cache(book.shifts_on)

    def with_history(self, history: History) -> Self:
        """For other people, with the same holidays. They too share the work."""
        other = copy(self)
        other.history = history
        return other

    def days_of(self, person: Person, dates: Sequence[date]) -> list[ScheduledDay]:
        """The person's schedule on each of the dates, which follow each other."""
        who, history = person.person_id, self.history
        assigned, absences = dict.fromkeys(dates, Assignment()), []
        for fact in reversed(history.of(who, "shift")):  # so that the one that wins comes last
            if fact.value.casefold() == ANY_LEAVE:
                absences.append(fact)  # it is paid by the shift that it stands in for
            elif fact.last_day == date.max:
                assigned |= dict.fromkeys(_days_of(fact, dates), Assignment(fact.value))
            else:
                for day in _days_of(fact, dates):
                    regular = assigned[day].replaced or assigned[day].value
                    assigned[day] = Assignment(fact.value, regular, _few_days(fact))
        sites = history.each_day(who, "sites", dates)
        usual = {
            day: self._usual(
                assigned[day], names.partition(" ")[0] if names else person.sites[0], day
            )
            for day, names in zip(dates, sites, strict=True)
        }
        days = usual.copy()
        for fact in (*history.of(who, "leave"), *absences):
            for day in _days_of(fact, dates):
                if fact.subject == "leave" or history.fact_on(who, "shift", day) is fact:
                    days[day] = with_leave(days[day], usual[day], fact.value, leave_of(fact))
        return [*days.values()]

    def _usual_day(self, assigned: Assignment, site_name: str, day: date) -> ScheduledDay:
        """The day of anyone with this shift or rota at this site, before their own leave."""
        zone = self.rules.site(site_name).timezone
        site = self.book.on(SiteRules, f"sites.{site_name}", day) or SiteRules()
        value, shifts, is_worked = self._shifts_for(assigned, day)
        has_shift = bool(shifts) or value.casefold() in SHIFTS_OFF
        is_workday = is_worked if has_shift else WEEK[day.weekday()] in site.workdays
        parts = _joined(
            [(unix_ms(a, zone), unix_ms(b, zone)) for s in shifts for a, b in s.spans(day)]
        )

        leading = None
        if shifts:
            leading = self._first_shift(value, day) or self._first_shift(assigned.replaced, day)
        pay = (self.book.on(PayRules, "pay", day) or PayRules()).overridden_by(site.pay)
        pay = pay.overridden_by(leading.pay if leading else None)
        break_ms = _break_ms(shifts, leading, pay, parts)
        full_ms = length(parts) - break_ms if parts else pay.day_min * MINUTE_MS
        usual_min = full_ms // MINUTE_MS if is_workday else 0
        midnight, holiday = midnight_ms(day, zone), self.history.holiday(site_name, day)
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
            grace_ms=round(leading.grace_min * MINUTE_MS) if leading else 0,
            break_ms=break_ms,
            break_after_ms=min(pay.break_after_min * MINUTE_MS, full_ms),
            usual_min=usual_min,
            scheduled_min=0 if holiday else usual_min,
            pay=pay,
            off=holiday or (None if is_workday else "day off"),
            is_holiday=holiday is not None,
        )

    def _shifts_for(self, assigned: Assignment, day: date) -> tuple[str, list[Shift], bool]:
        """The day's value, its shifts, and whether they are worked on that day."""
        rota, known = self._rota(assigned.value, day), self._shifts_on(day)
        value = rota.on(day) if rota else assigned.value
        names = shift_names(value or DEFAULT_SHIFT, known) or []
        shifts = [known.get(name) or Shift.between(name) for name in names]

        def is_worked(shift: Shift) -> bool:
            # A row for just a Saturday means that it is worked, whatever the shift's own days.
            is_extra = bool(assigned.few_days) and not any(map(shift.falls_on, assigned.few_days))
            return bool(rota) or shift.falls_on(day) or is_extra

        worked = [*filter(is_worked, shifts)]
        return value, worked or shifts, bool(worked)

    def _first_shift(self, value: str, day: date) -> Shift | None:
        """The first shift that a value names on that day, or else anywhere in its rota."""
        rota, known = self._rota(value, day), self._shifts_on(day)
        values = (rota.on(day), *rota.pattern) if rota else (value or DEFAULT_SHIFT,)
        names = (name for each in values for name in shift_names(each, known) or ())
        return next((known[name] for name in names if name in known), None)

    def _rota(self, value: str, day: date) -> Rota | None:
        return self.book.on(Rota, f"rotas.{value.casefold() or DEFAULT_SHIFT}", day)


def _days_of(fact: DatedFact, dates: Sequence[date]) -> Sequence[date]:
    """Those of the dates on which the fact holds."""
    return dates[bisect_left(dates, fact.first_day) : bisect_right(dates, fact.last_day)]


def _few_days(fact: DatedFact) -> Sequence[date]:
    is_short = (fact.last_day - fact.first_day).days < 6
    return tuple(dates_from(fact.first_day, fact.last_day)) if is_short else ()


def _break_ms(
    shifts: Sequence[Shift], leading: Shift | None, pay: PayRules, parts: Sequence[Span]
) -> int:
    """The shifts' own breaks. One that is taken from elsewhere holds only for a long day."""
    if own := [shift.break_min for shift in shifts if shift.break_min is not None]:
        return round(sum(own) * MINUTE_MS)
    if parts and length(parts) <= pay.break_after_min * MINUTE_MS:
        return 0
    minutes = leading.break_min if leading and leading.break_min is not None else pay.break_min
    return round(minutes * MINUTE_MS)


def _joined(spans: list[Span]) -> list[Span]:
    """Two shifts that meet are one stretch of work."""
    joined: list[Span] = []
    for start_ms, end_ms in sorted(spans):
        if joined and start_ms <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], end_ms)
        else:
            joined.append((start_ms, end_ms))
    return joined
