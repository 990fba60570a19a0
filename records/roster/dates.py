"""Parsing dates as people type them. The order of day and month is never guessed."""

import re
from collections.abc import Iterable
from datetime import date, datetime
from functools import lru_cache
from typing import Literal

from dateutil import parser

from records.errors import ChoiceError

Order = Literal["dmy", "mdy"]
TIME_OF_DAY = r"(?:[ T]\d{1,2}:\d\d.*)?"
YEAR_FIRST = re.compile(
    rf"(\d{{4}}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?)日?{TIME_OF_DAY}|(\d{{4}})(\d\d)(\d\d)"
)
YEAR_LAST = re.compile(rf"(\d\d?) ?([-/.]) ?(\d\d?) ?\2 ?(\d{{4}}|\d\d){TIME_OF_DAY}")
WITH_WORDS = re.compile(r"(?=.*[A-Za-z]{3})(?=.*\d{4}|\d\d?-[A-Za-z]+-\d\d$)\D*\d+\D+\d+.*")


def order_of(texts: Iterable[str]) -> Order | None:
    """The order that a file's dates prove, as 31/03/2027 does. Dates with dots prove nothing."""
    found = [match for text in texts if (match := YEAR_LAST.fullmatch(text)) and match[2] != "."]
    day_first, month_first = (any(int(match[n]) > 12 for match in found) for n in (1, 3))
    if day_first == month_first:
        return None
    return "dmy" if day_first else "mdy"


@lru_cache(maxsize=16_384)  # a roster repeats its dates, and those in words are slow to parse
def parse_date(text: str, order: Order | None) -> date:
    """Raises ChoiceError if the date needs an `order`, or ValueError if it is no date."""
    numbers = None
    if match := YEAR_FIRST.fullmatch(text):
        numbers = [int(part) for part in match.groups() if part]
    elif match := YEAR_LAST.fullmatch(text):
        first, second, year = int(match[1]), int(match[3]), int(match[4])
        order = order or ("dmy" if match[2] == "." or first == second else None)
        if order is None:
            raise ChoiceError(
                f"{text!r} could begin with the day or with the month; write it as "
                "2027-03-31, or choose the date order",
                "date_order",
            )
        month, day = (second, first) if order == "dmy" else (first, second)
        numbers = [year + 2000 if year < 100 else year, month, day]
    try:
        if numbers:
            return date(*numbers)
        if WITH_WORDS.fullmatch(text):
            moment: datetime = parser.parse(text, dayfirst=True, ignoretz=True)
            return moment.date()
    except (ValueError, ArithmeticError):
        pass
    if re.fullmatch(r"\d{5}", text):
        raise ValueError(f"{text} is a spreadsheet's number of a day; format the column as dates")
    raise ValueError(f"{text!r} is not a date; write it as 2027-03-31")
