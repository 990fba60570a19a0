"""The rows that are made of days: each day, its review, a person's totals and their pay. No I/O."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from functools import lru_cache
from typing import get_args

from common.times import HOUR_MS, local_time, whole_minutes
from gallery.people import Person
from records.attendance.days import Day
from records.attendance.statuses import Status
from records.payroll import pay
from records.payroll.closed_months import Adjustment
from records.payroll.figures import DayFigures, figures_of
from records.payroll.ledger import total_minutes
from records.payroll.review import Item
from records.reports.rows import CountedRow, DayRow, PayRow, ReviewRow, TotalRow

PayColumns = tuple[float, int, int, int, int, int, int, int, int, int, int]


def day_row(person: Person, day: DayFigures) -> DayRow:
    inside_ms = day.inside_ms
    return DayRow(
        person.person_id,
        person.name,
        day.date,
        day.status,
        day.first_in,
        day.last_out,
        None if inside_ms is None else round(inside_ms / HOUR_MS, 2),
        None if day.scheduled_min is None else _hours(day.scheduled_min),
        day.late_min,
        day.left_early_min,
        day.break_min,
        day.exit_seen,
        day.department,
        day.shift,
        day.note,
        inside_ms and whole_minutes(inside_ms),
        day.estimated_min,
        day.proposed_min,
        *_pay_columns(day.minutes, day.pending_overtime_min),
        day.review,
    )


def review_row(item: Item) -> ReviewRow:
    row = day_row(item.day.person, figures_of(item.day, item.pay, item))
    shared = row[: DayRow._fields.index("note") + 1]
    return ReviewRow._make(
        (
            *shared,
            row.payable_min,
            item.cause,
            item.proposal(),
            row.proposed_min,
            item.evidence(),
            item.id,
        )
    )


def total_row(person: Person, days: Sequence[DayFigures]) -> TotalRow:
    """Minutes are summed, and only then shown as hours."""
    statuses = Counter([day.status for day in days])
    inside_min = sum([whole_minutes(day.inside_ms) for day in days if day.inside_ms])
    pending_min = sum([day.pending_overtime_min for day in days])
    return TotalRow._make(
        (
            person.person_id,
            person.name,
            _hours(inside_min),
            _hours(sum([day.scheduled_min or 0 for day in days])),
            sum([day.late_min or 0 for day in days]),
            sum([day.left_early_min or 0 for day in days]),
            *(statuses[status] for status in get_args(Status)),
            inside_min,
            sum([day.estimated_min for day in days]),
            sum([day.proposed_min for day in days]),
            *_pay_columns(total_minutes(days), pending_min),
            sum([day.review is not None for day in days]),
        )
    )


def pay_rows(
    person: Person,
    days: Sequence[DayFigures],
    adjustments: Sequence[Adjustment],
    period: tuple[date, date],
) -> Iterator[PayRow]:
    """The period's own minutes, and then the adjustments of closed months."""
    lines = Counter({("", code): minutes for code, minutes in total_minutes(days).items()})
    for each in adjustments:
        lines[each.month, each.code] += each.minutes
    names = (each.department for each in days or adjustments if each.department)
    department = ", ".join({name.casefold(): name for name in names}.values()) or None
    first, last = map(str, period)
    for month, code in sorted(filter(lines.get, lines), key=_order):
        minutes = lines[month, code]
        sign, (hours, rest) = "-" if minutes < 0 else "", divmod(abs(minutes), 60)
        yield PayRow(
            person.person_id,
            person.name,
            department,
            first,
            last,
            code,
            "paid" if pay.is_paid(code) else "included" if code in pay.INCLUDED else "unpaid",
            minutes,
            _hours(minutes),
            f"{sign}{hours}:{rest:02}",
            month or None,
        )


def counted_rows(day: Day) -> Iterator[CountedRow]:
    person, schedule = day.person, day.schedule
    for each in (each for stay in day.stays for each in stay.passages if each.source != "schedule"):
        yield CountedRow(
            person.person_id,
            person.name,
            schedule.date.isoformat(),
            local_time(each.time_ms, schedule.zone).isoformat(),
            each.direction,
            each.camera,
            each.id,
            each.source == "estimate",
        )


def _pay_columns(minutes: pay.Minutes, pending_min: int) -> PayColumns:
    """From `payable_hours` to `unpaid_leave_min`. A holiday's pay counts as paid leave."""
    get, paid_leave_min, unpaid_leave_min = minutes.get, 0, 0
    for code in minutes.keys() - pay.OF_WORK:
        if pay.is_paid(code):
            paid_leave_min += minutes[code]
        else:
            unpaid_leave_min += minutes[code]
    regular_min, overtime_min = get(pay.REGULAR, 0), get(pay.OVERTIME, 0)
    payable_min = regular_min + overtime_min + paid_leave_min
    return (
        _hours(payable_min),
        payable_min,
        regular_min,
        overtime_min,
        pending_min,
        get(pay.NIGHT, 0),
        get(pay.WEEKEND, 0),
        get(pay.HOLIDAY, 0),
        get(pay.CALL_OUT, 0),
        paid_leave_min,
        unpaid_leave_min,
    )


def _order(line: tuple[str, str]) -> tuple[object, ...]:
    month, code = line
    return month, not pay.is_paid(code), code != pay.REGULAR, code != pay.OVERTIME, code


@lru_cache(maxsize=4096)
def _hours(minutes: int) -> float:
    return round(minutes / 60, 2)
