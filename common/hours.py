"""Weekly hours, as shifts and access rules give them in the settings."""

import re
from datetime import date, datetime, time, timedelta
from typing import Annotated, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEK: tuple[Weekday, ...] = get_args(Weekday)
CLOCK = r"(?:[01]?\d|2[0-3]):[0-5]\d|24:00"
FROM_TO = re.compile(rf"\s*({CLOCK})\s*[-\u2013]\s*({CLOCK})\s*")


def _weekday(value: object) -> object:
    return value.strip().lower()[:3] if isinstance(value, str) else value


def _time_of_day(value: object) -> object:
    if isinstance(value, int | float):
        raise ValueError('write a time as "08:00"')
    return value.strip().zfill(5).replace("24:00", "00:00") if isinstance(value, str) else value


WeekdayName = Annotated[Weekday, BeforeValidator(_weekday)]
Days = tuple[WeekdayName, ...]
TimeOfDay = Annotated[time, BeforeValidator(_time_of_day)]


class Hours(BaseModel, frozen=True, extra="forbid"):
    """On the local clock. Hours that end at or before their start run into the next day."""

    start: TimeOfDay = time(0)
    end: TimeOfDay = time(0)
    days: Days = WEEK
    """The days on which the hours start."""

    @classmethod
    def between(cls, text: str) -> Self:
        """Reads hours such as 08:00-16:30, or raises ValueError."""
        if not (match := FROM_TO.fullmatch(text)):
            raise ValueError('write hours as "08:00-16:30"')
        return cls.model_validate({"start": match[1], "end": match[2]})

    def span(self, day: date) -> tuple[datetime, datetime]:
        last_day = day + timedelta(days=self.end <= self.start)
        return datetime.combine(day, self.start), datetime.combine(last_day, self.end)

    def falls_on(self, day: date) -> bool:
        return WEEK[day.weekday()] in self.days

    def include(self, local: datetime) -> bool:
        days = filter(self.falls_on, (local.date(), local.date() - timedelta(days=1)))
        return any(start <= local.replace(tzinfo=None) < end for start, end in map(self.span, days))
