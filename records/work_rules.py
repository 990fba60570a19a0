"""The tables of the settings that say when people work, and how that is paid.

`records.roster.dated_rules` stores each version of them as JSON, so a field may be added but not
renamed, and a default may not change.
"""

from collections.abc import Container, Sequence
from datetime import date, datetime, timedelta
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator

from common.hours import FROM_TO, WEEK, Days, Hours, TimeOfDay, WeekdayName

DEFAULT_SHIFT = "default"
SHIFTS_OFF = {"off": "day off", "-": "day off", "leave": "leave"}
"""What a roster may give in place of a shift."""

Paid = Literal["paid", "unpaid"]
LEAVE_TYPES: dict[str, Paid] = {
    "unpaid": "unpaid",
    "sick": "paid",
    "vacation": "paid",
    "leave": "paid",
}


def _checked_hours(text: str) -> str:
    Hours.between(text)
    return text


HoursText = Annotated[str, AfterValidator(_checked_hours)]
MinutesOfDay = Annotated[int, Field(ge=0, le=1440)]


class Dated(BaseModel, frozen=True, extra="forbid"):
    """A table whose edits apply from the day on which Doorpost first reads them."""

    since: date | None = Field(None, repr=False)
    """Gives an edit another first day. It counts only for the edit that sets or changes it."""


class PayRules(Dated, frozen=True):
    """The `[pay]` table. A site's `pay` overrides it key by key, and a shift's overrides both."""

    early_arrival: Paid = "unpaid"
    break_after_min: MinutesOfDay = 360
    """The unpaid break comes off only what is worked beyond this, or beyond a shorter shift."""
    paid_break_min: MinutesOfDay = 0
    """Time outside during the shift that is paid, on top of the unpaid break."""
    round_min: int = Field(1, ge=1, le=60)
    rounding: Literal["nearest", "down", "up"] = "nearest"
    daily_overtime_after_min: MinutesOfDay | Literal["shift", "never"] = "shift"
    weekly_overtime_after_min: Annotated[int, Field(ge=0, le=10_080)] | Literal["never"] = "never"
    week_start: WeekdayName = "mon"
    overtime_grace_min: MinutesOfDay = 0
    """Daily overtime of up to this is not paid."""
    overtime_approval: bool = False
    night: HoursText = "22:00-06:00"
    weekend: Days = WEEK[5:]
    holidays: Literal["shift", "paid", "unpaid"] = "shift"
    """With `shift`, a holiday is paid only to those who have one."""
    day_min: int = Field(480, ge=1, le=1440)
    """The usual day of someone without a shift, for their leave and their estimates."""
    break_min: MinutesOfDay = 0
    """The unpaid break of a day whose shift, if there is one, sets none."""

    def overridden_by(self, other: "PayRules | None") -> "PayRules":
        return self.model_copy(update=other.model_dump(exclude_unset=True)) if other else self


class Shift(Dated, Hours, frozen=True):
    """One `[shifts.NAME]` table."""

    start: TimeOfDay
    end: TimeOfDay
    parts: tuple[HoursText, ...] = Field((), max_length=6)
    """The hours of a split shift, in place of `start` and `end`."""
    days: Days = WEEK[:5]
    grace_min: float = Field(0, ge=0, le=720)
    break_min: Annotated[float, Field(ge=0, le=720)] | None = None
    """Unpaid, and taken off the scheduled hours."""
    pay: PayRules | None = None

    @model_validator(mode="before")
    @classmethod
    def _ends_from_parts(cls, table: Any) -> Any:
        match table:
            case {"parts": [str(), *_] as parts} if isinstance(parts[-1], str):
                ends = {"start": Hours.between(parts[0]).start, "end": Hours.between(parts[-1]).end}
                return ends | table
        return table

    @model_validator(mode="after")
    def _fits_in_a_day(self) -> Self:
        spans = self.spans(date.min)
        if (spans[0][0], spans[-1][1]) != self.span(date.min):
            raise ValueError(
                "the parts must follow each other within 24 hours, and span any start and end"
            )
        if timedelta(minutes=self.break_min or 0) >= sum((b - a for a, b in spans), timedelta()):
            raise ValueError("the break leaves no time to work")
        return self

    def spans(self, day: date) -> list[tuple[datetime, datetime]]:
        """The shift's parts on the local clock. A part that follows midnight is on the next day."""
        spans: list[tuple[datetime, datetime]] = []
        for hours in [*map(Hours.between, self.parts)] or [self]:
            while spans and hours.span(day)[0] < spans[-1][1]:
                day += timedelta(1)
            spans.append(hours.span(day))
        return spans


class Rota(Dated, frozen=True):
    """One `[rotas.NAME]` table: a pattern of shifts and days off that repeats for ever."""

    start: date
    """Any day on which the pattern begins."""
    pattern: tuple[str, ...] = Field(min_length=1, max_length=366)

    def on(self, day: date) -> str:
        return self.pattern[(day - self.start).days % len(self.pattern)]


class SiteRules(Dated, frozen=True):
    """The part of a `[sites.NAME]` table that is dated."""

    workdays: Days = WEEK[:5]
    """The days on which people without a shift are expected."""
    pay: PayRules | None = None


def shift_names(value: str, known: Container[str]) -> list[str] | None:
    """The shifts or hours that a value such as "early+late" is made of. None if one is unknown."""
    whole = value.casefold().strip()
    names = [whole] if whole in known else [name.strip() for name in whole.split("+")]
    return names if all(name in known or FROM_TO.fullmatch(name) for name in names) else None


def overlap_each_other(shifts: Sequence[Shift]) -> bool:
    spans = sorted(span for shift in shifts for span in shift.spans(date.min))
    return any(after[0] < before[1] for before, after in pairwise(spans))
