"""Times and dates on the command line."""

import re
from datetime import UTC, date, datetime, timedelta, tzinfo

from common.errors import UsageError

UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
DAYS_AGO = {"today": 0, "yesterday": 1}


def parse_time(text: str, zone: tzinfo) -> datetime:
    """An ISO 8601 time, or an age. Without an offset it is local to `zone`."""
    from records.attendance.days import moment_in
    from records.errors import RecordsError

    if age := re.fullmatch(r"(\d{1,5}) ?([smhd])", text.strip().lower()):
        return datetime.now(UTC) - timedelta(**{UNITS[age[2]]: int(age[1])})
    try:
        return moment_in(text, zone)
    except RecordsError as error:
        raise UsageError(str(error)) from None


def parse_day(text: str, zone: tzinfo) -> date:
    from records.roster.dates import parse_date

    if (days := DAYS_AGO.get(text.strip().lower())) is not None:
        return datetime.now(zone).date() - timedelta(days)
    try:
        return parse_date(text.strip(), None)
    except ValueError:
        raise UsageError(
            f"{text!r} is no clear date. Write 2026-03-02, today or yesterday."
        ) from None
