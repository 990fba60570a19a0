"""Counting each day's minutes under its pay codes. No I/O."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

from common.hours import WEEK, Hours
from common.spans import Span, length, overlap, time_after, without
from common.times import MINUTE_MS, midnight_ms, unix_ms, whole_minutes
from records.attendance.coverage import Spans
from records.attendance.days import Day
from records.roster.calendar import Calendar
from records.roster.schedule import ScheduledDay
from records.work_rules import PayRules

REGULAR, OVERTIME, PUBLIC_HOLIDAY = "regular", "overtime", "public_holiday"
PAID_LEAVE, UNPAID_LEAVE = "leave:", "unpaid:"
"""The code of a leave is one of these, and its type."""

NIGHT, WEEKEND, HOLIDAY, CALL_OUT, ESTIMATED = (
    "night",
    "weekend",
    "holiday",
    "call_out",
    "estimated",
)
INCLUDED = NIGHT, WEEKEND, HOLIDAY, CALL_OUT, ESTIMATED
"""The codes of minutes that are also among the regular or overtime ones."""

OF_WORK = frozenset((REGULAR, OVERTIME, *INCLUDED))

OVERRUN_MIN = 15
"""Working this far into a leave does not shorten it."""

Minutes = dict[str, int]
"""By pay code, without those that have none."""


class Pay(NamedTuple):
    minutes: Minutes
    unpaid_early_min: int = 0
    """Inside before the shift, or between its parts."""
    pending_overtime_min: int = 0


def is_paid(code: str) -> bool:
    """Whether the code's minutes add to what is payable."""
    return code not in INCLUDED and not code.startswith(UNPAID_LEAVE)


class Premiums:
    """The night, weekend and holiday hours of each site and set of rules, over some dates."""

    def __init__(self, calendar: Calendar, dates: Sequence[date]) -> None:
        self._calendar, self._dates = calendar, dates
        self._known: dict[object, tuple[Spans, dict[str, Spans]]] = {}

    def minutes_in(self, spans: Sequence[Span], day: ScheduledDay) -> Minutes:
        key = day.site, day.pay.night, day.pay.weekend
        if key not in self._known:
            self._known[key] = self._hours_of(day)
        any_code, by_code = self._known[key]
        if not any_code.overlap(spans[0][0], spans[-1][1]):
            return {}
        return {
            code: whole_minutes(sum([hours.overlap(*span) for span in spans]))
            for code, hours in by_code.items()
        }

    def _hours_of(self, day: ScheduledDay) -> tuple[Spans, dict[str, Spans]]:
        zone, night, holiday_on = (
            day.zone,
            Hours.between(day.pay.night),
            self._calendar.history.holiday,
        )
        hours: dict[str, list[Span]] = {NIGHT: [], WEEKEND: [], HOLIDAY: []}
        for each in self._dates:
            start, end = night.span(each)
            hours[NIGHT].append((unix_ms(start, zone), unix_ms(end, zone)))
            whole = midnight_ms(each, zone), midnight_ms(each + timedelta(1), zone)
            if WEEK[each.weekday()] in day.pay.weekend:
                hours[WEEKEND].append(whole)
            if holiday_on(day.site, each):
                hours[HOLIDAY].append(whole)
        any_code = Spans(span for spans in hours.values() for span in spans)
        return any_code, {code: Spans(spans) for code, spans in hours.items()}


def pay_of(days: Iterable[Day], premiums: Premiums) -> Iterator[tuple[Day, Pay]]:
    """One person's days, in order and from the start of a week, each with its pay."""
    week, regular_min = None, 0
    for day in days:
        if not day.stays:
            pay = Pay({})
        else:
            rules = day.schedule.pay
            # The first of all dates is a Monday.
            number = (day.schedule.date.toordinal() - 1 - WEEK.index(rules.week_start)) // 7
            regular_min, week = regular_min if number == week else 0, number
            limit = rules.weekly_overtime_after_min
            pay = _work_pay(
                day, premiums, None if limit == "never" else max(limit - regular_min, 0)
            )
            regular_min += pay.minutes.get(REGULAR, 0)
        if day.schedule.leave or day.schedule.is_holiday:
            _add_time_off(pay.minutes, day.schedule)
        yield day, pay


def _work_pay(day: Day, premiums: Premiums, room_min: int | None) -> Pay:
    """`room_min` is how much more of the week's work can be regular."""
    schedule, rules = day.schedule, day.schedule.pay
    inside = [(stay.start_ms, stay.end_ms) for stay in day.main if stay.start_ms < stay.end_ms]
    spans = _without_waiting(inside, day) if day.is_on_shift else inside
    early_min = whole_minutes(length(inside) - length(spans)) if spans is not inside else 0
    spans, paid_break_ms = _without_break(spans, day)
    call_outs = []
    if day.main is not day.stays:
        call_outs = [(s.start_ms, s.end_ms) for s in day.stays if s not in day.main]
        spans = sorted(spans + call_outs)
    if not spans:
        return Pay({}, early_min)

    worked_min = _rounded(whole_minutes(length(spans) + paid_break_ms), rules)
    regular_min = min(worked_min, _daily_limit_min(schedule, worked_min))
    overtime_min = worked_min - regular_min
    if overtime_min <= rules.overtime_grace_min and regular_min:
        overtime_min = 0
    if room_min is not None and regular_min > room_min:
        regular_min, overtime_min = room_min, overtime_min + regular_min - room_min
    pending_min = (
        max(overtime_min - day.decisions.overtime_min, 0) if rules.overtime_approval else 0
    )
    overtime_min -= pending_min
    paid_min = regular_min + overtime_min

    if paid_min < worked_min:
        spans = without(spans, time_after(spans, paid_min * MINUTE_MS), spans[-1][1])
    minutes = {REGULAR: regular_min, OVERTIME: overtime_min}
    if spans:
        minutes |= premiums.minutes_in(spans, schedule)
    if call_outs:
        minutes[CALL_OUT] = whole_minutes(sum(overlap(spans, *each) for each in call_outs))
    if guessed := estimated_spans(day):
        minutes[ESTIMATED] = whole_minutes(sum(overlap(spans, *each) for each in guessed))
    minutes = {code: min(count, paid_min) for code, count in minutes.items() if count and paid_min}
    return Pay(minutes, early_min, pending_min)


def estimated_spans(day: Day) -> list[Span]:
    """The time inside that rests on an approved estimate."""
    spans: list[Span] = []
    for stay in day.stays:
        if stay.known_ms < stay.end_ms - stay.start_ms:
            seen_ms = next((p.time_ms for p in stay.passages if p.source != "estimate"), 0)
            spans += without([(stay.start_ms, stay.end_ms)], seen_ms, seen_ms + stay.known_ms)
    return spans


def _without_waiting(spans: list[Span], day: Day) -> list[Span]:
    """Takes off an early arrival, and the time between a split shift's parts if they stayed."""
    parts, is_unpaid = day.schedule.parts, day.schedule.pay.early_arrival == "unpaid"
    if not spans or day.decisions.early_is_paid:
        return spans
    if is_unpaid and spans[0][0] < parts[0][0]:
        spans = without(spans, spans[0][0], parts[0][0])
    for (_, end_ms), (start_ms, _) in pairwise(parts):
        for came_ms, left_ms in spans:
            is_early = is_unpaid and end_ms <= came_ms < start_ms < left_ms
            stayed = came_ms < end_ms and left_ms > (end_ms + start_ms) // 2
            if is_early or stayed:
                spans = without(spans, max(came_ms, end_ms), start_ms)
    return spans


def _without_break(spans: list[Span], day: Day) -> tuple[list[Span], int]:
    """Takes what the cameras did not see of the unpaid break off the middle of the work.

    Also returns the time outside that is paid.
    """
    schedule = day.schedule
    if not (spans and (schedule.break_ms or schedule.pay.paid_break_min)):
        return spans, 0
    away_ms = 0
    for before, after in pairwise(day.main):
        if before.exit and after.entry:
            away = before.end_ms, after.start_ms
            away_ms += overlap(schedule.parts, *away) if day.is_on_shift else away[1] - away[0]
    if away_ms >= schedule.break_ms:
        return spans, min(away_ms - schedule.break_ms, schedule.pay.paid_break_min * MINUTE_MS)
    total_ms = length(spans)
    long_ms = total_ms - schedule.break_after_ms
    due_ms = min(schedule.break_ms - away_ms, max(long_ms, _between_sightings_ms(day)))
    if due_ms <= 0:
        return spans, 0
    edge_ms = (total_ms - due_ms) // 2
    return without(spans, time_after(spans, edge_ms), time_after(spans, edge_ms + due_ms)), 0


def _between_sightings_ms(day: Day) -> int:
    """The breaks that doors without a direction seem to show. They make the unpaid one due."""
    total_ms = 0
    for stay in day.main:
        if len(stay.passages) % 2 == 0:
            for n in range(1, len(stay.passages) - 1, 2):
                total_ms += stay.passages[n + 1].time_ms - stay.passages[n].time_ms
    return total_ms


def _daily_limit_min(schedule: ScheduledDay, worked_min: int) -> int:
    """Work beyond this is overtime. On a holiday or with leave, the usual day is still regular."""
    limit = schedule.pay.daily_overtime_after_min
    if isinstance(limit, int):
        return limit
    if limit == "never" or not schedule.has_shift:
        return worked_min
    return schedule.usual_min


def _add_time_off(minutes: Minutes, schedule: ScheduledDay) -> None:
    """Adds leave and a holiday's pay. Work that is done in their time takes their place."""
    worked_min = minutes.get(REGULAR, 0) - minutes.get(CALL_OUT, 0) - schedule.scheduled_min
    worked_min = worked_min if worked_min > OVERRUN_MIN else 0
    off = [
        ((PAID_LEAVE if each.leave.paid else UNPAID_LEAVE) + each.leave.type, each.minutes)
        for each in schedule.leave
    ]
    paid_if = ("paid", "shift") if schedule.has_shift else ("paid",)
    if schedule.is_holiday and schedule.pay.holidays in paid_if:
        off.append((PUBLIC_HOLIDAY, schedule.usual_min))
    for code, count in off:
        if count > worked_min:
            minutes[code] = minutes.get(code, 0) + count - worked_min
        worked_min = max(worked_min - count, 0)


def _rounded(minutes: int, rules: PayRules) -> int:
    step = rules.round_min
    if step == 1:
        return minutes
    return (
        (minutes + {"down": 0, "nearest": step // 2, "up": step - 1}[rules.rounding]) // step * step
    )
