"""Times and dates on the command line."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Annotated

import typer

from common.errors import UsageError
from common.months import days_of, month_before, month_of
from common.times import YEARS, parse_moment, today_in

Day = Annotated[str, typer.Argument(metavar="DATE")]
First = Annotated[
    str | None, typer.Option("--from", help="A date, yesterday, or by default today.")
]
Last = Annotated[str | None, typer.Option("--to", help="The last day, which is included.")]
Month = Annotated[str | None, typer.Option(help="Such as 2026-03, this or last.")]
UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
DAYS_AGO = {"today": 0, "yesterday": 1, "tomorrow": -1}


def parse_time(text: str, zone: tzinfo) -> datetime:
    """Reads an ISO 8601 time, which is local to `zone` without an offset, or an age like 90m."""
    if age := re.fullmatch(r"(\d{1,5}) ?([smhd])", text.strip().lower()):
        return datetime.now(UTC) - timedelta(**{UNITS[age[2]]: int(age[1])})
    return parse_moment(text, zone)


def parse_day(text: str, zone: tzinfo) -> date:
    day, clock = parse_day_and_clock(text, zone)
    if clock and clock != time():
        raise UsageError(f"{text!r} has a time of day, but this takes a whole day. Write {day}.")
    return day


def parse_day_and_clock(text: str, zone: tzinfo) -> tuple[date, time | None]:
    """A date, with the time of day if the text has one."""
    from records.roster.dates import parse_date

    day_text, clock = text.strip(), None
    try:
        if match := re.fullmatch(r"(.+?)[Tt ] ?(\d?\d:\d\d.*)", day_text):
            day_text, clock = match[1], time.fromisoformat(match[2].zfill(5))
        days = DAYS_AGO.get(day_text.lower())
        day = parse_date(day_text, None) if days is None else today_in(zone) - timedelta(days)
    except ValueError:
        raise UsageError(
            f"{text!r} is no clear date. Write 2026-03-02, today or yesterday."
        ) from None
    if clock and clock.tzinfo and clock.replace(tzinfo=None) != time():
        local = datetime.combine(day, clock).astimezone(zone)
        return local.date(), local.time()
    return day, clock and clock.replace(tzinfo=None)


def parse_period(
    first: str | None, last: str | None, month: str | None, zone: tzinfo
) -> tuple[date, date]:
    """From `--month`, or from `--from` and `--to`, each of which is today by default."""
    if month and (first or last):
        raise UsageError("Give either --month, or --from and --to.")
    if month:
        return days_of(parse_month(month, zone))
    return parse_day(first or "today", zone), parse_day(last or "today", zone)


def parse_month(text: str, zone: tzinfo) -> str:
    this_month, word = month_of(today_in(zone)), text.strip().lower()
    if word in ("this", "last"):
        return this_month if word == "this" else month_before(this_month)
    match = re.fullmatch(r"(?P<y>\d{4})[-/.](?P<m>\d\d?)", word)
    match = match or re.fullmatch(r"(?P<m>\d\d?)[-/.](?P<y>\d{4})", word)
    if not (match and 1 <= int(match["m"]) <= 12 and int(match["y"]) in YEARS):
        raise UsageError(f"{text!r} is no month. Write 2026-03, this or last.")
    return f"{int(match['y'])}-{int(match['m']):02}"
