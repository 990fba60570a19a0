"""One person's day as plain figures, which a closed month stores and every report shows."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from common.times import MINUTE_MS, local_time, whole_minutes
from records.attendance.days import Day
from records.attendance.statuses import Cause, Status
from records.payroll.pay import Minutes, Pay
from records.payroll.review import Item

NOT_DUE = "not expected yet"


class DayFigures(NamedTuple):
    """Stored as a JSON list, so a new field goes at the end and has a default."""

    date: str
    status: Status
    department: str | None
    sites: Sequence[str]
    shift: str | None
    first_in: str | None
    last_out: str | None
    exit_seen: bool | None
    inside_ms: int | None
    scheduled_min: int | None
    late_min: int | None
    left_early_min: int | None
    break_min: int | None
    estimated_min: int
    proposed_min: int
    pending_overtime_min: int
    minutes: Minutes
    note: str | None
    review: Cause | None


def figures_of(day: Day, pay: Pay, item: Item | None) -> DayFigures:
    schedule, result = day.schedule, day.result
    entry = exit = break_min = None
    estimated_ms = 0
    if day.stays:
        entry, exit = day.main[0].entry, day.main[-1].exit
        for stay in day.stays:
            estimated_ms += stay.end_ms - stay.start_ms - stay.known_ms
        if entry and exit and result.status != "incomplete":
            inside_ms = sum([stay.end_ms - stay.start_ms for stay in day.main])
            break_min = (exit.time_ms - entry.time_ms - inside_ms) // MINUTE_MS
    notes = [result.note]
    if schedule.leave and not schedule.off and result.status != "off":
        notes += [f"{each.name} for {each.minutes} min" for each in schedule.leave]
    if exit and exit.source == "schedule":
        notes.append("they stayed on into the next day's shift")
    return DayFigures(
        schedule.date.isoformat(),
        result.status,
        day.department,
        day.sites,
        schedule.shift,
        entry and local_time(entry.time_ms, schedule.zone).isoformat(),
        exit and local_time(exit.time_ms, schedule.zone).isoformat(),
        exit and not exit.guessed and exit.source in ("camera", "trusted"),
        result.inside_ms,
        schedule.scheduled_min if schedule.has_shift else None,
        result.late_min,
        result.left_early_min,
        break_min,
        estimated_ms and whole_minutes(estimated_ms),
        whole_minutes(item.proposed_ms) if item else 0,
        pay.pending_overtime_min,
        pay.minutes,
        "; ".join(filter(None, notes)) or None,
        item and item.cause,
    )


def not_due(day: date, department: str | None) -> DayFigures:
    """For someone of whose day there is nothing to say yet."""
    blank = DayFigures._make([None] * len(DayFigures._fields))
    blank = blank._replace(estimated_min=0, proposed_min=0, pending_overtime_min=0, minutes={})
    return blank._replace(date=day.isoformat(), status="off", department=department, note=NOT_DUE)
