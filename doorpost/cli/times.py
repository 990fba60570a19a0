"""Times and dates on the command line."""

import re
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Annotated

import typer

from common.errors import UsageError
from common.times import parse_moment, today_in

Day = Annotated[str, typer.Argument(metavar="DATE")]
UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
DAYS_AGO = {"today": 0, "yesterday": 1}


def parse_time(text: str, zone: tzinfo) -> datetime:
    """Reads an ISO 8601 time, which is local to `zone` without an offset, or an age like 90m."""
    if age := re.fullmatch(r"(\d{1,5}) ?([smhd])", text.strip().lower()):
        return datetime.now(UTC) - timedelta(**{UNITS[age[2]]: int(age[1])})
    return parse_moment(text, zone)


def parse_day(text: str, zone: tzinfo) -> date:
    from records.roster.dates import parse_date

    if (days := DAYS_AGO.get(text.strip().lower())) is not None:
        return today_in(zone) - timedelta(days)
    try:
        return parse_date(text.strip(), None)
    except ValueError:
        raise UsageError(
            f"{text!r} is no clear date. Write 2026-03-02, today or yesterday."
        ) from None
