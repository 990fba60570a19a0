"""Calendar months, written as 2026-03, so that they sort as text."""

from calendar import monthrange
from datetime import date, timedelta


def month_of(day: date) -> str:
    return day.isoformat()[:7]


def days_of(month: str) -> tuple[date, date]:
    """Its first and its last day."""
    first = date.fromisoformat(f"{month}-01")
    return first, first.replace(day=monthrange(first.year, first.month)[1])


def month_before(month: str) -> str:
    return month_of(days_of(month)[0] - timedelta(1))


def month_after(month: str) -> str:
    return month_of(days_of(month)[1] + timedelta(1))


def months_from(first: date, last: date) -> list[str]:
    months = [month_of(first)]
    while months[-1] < month_of(last):
        months.append(month_after(months[-1]))
    return months
