"""What is expected of one person on one day, and what leave takes off that. No I/O."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple
from zoneinfo import ZoneInfo

from common.spans import Span, length, time_after, without
from common.times import MINUTE_MS, unix_ms
from records.roster.leave import Leave
from records.work_rules import (
    PayRules,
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


def with_leave(day: ScheduledDay, usual: ScheduledDay, name: str, leave: Leave) -> ScheduledDay:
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
