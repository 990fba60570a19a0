"""When a person may be recognised, and where they are allowed."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import date, datetime, time, timedelta
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, BeforeValidator

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEK: tuple[Weekday, ...] = get_args(Weekday)


def _weekday(value: object) -> object:
    return value.strip().lower()[:3] if isinstance(value, str) else value


def _clock(value: object) -> object:
    if isinstance(value, int | float):
        raise ValueError('write a time as "08:00"')
    return value.strip().zfill(5).replace("24:00", "00:00") if isinstance(value, str) else value


Days = tuple[Annotated[Weekday, BeforeValidator(_weekday)], ...]
TimeOfDay = Annotated[time, BeforeValidator(_clock)]


class Hours(BaseModel, frozen=True, extra="forbid"):
    """On the local clock. Hours that end at or before their start run into the next day."""

    start: TimeOfDay = time(0)
    end: TimeOfDay = time(0)
    days: Days = WEEK
    """On which they start."""

    def span(self, day: date) -> tuple[datetime, datetime]:
        last_day = day + timedelta(days=self.end <= self.start)
        return datetime.combine(day, self.start), datetime.combine(last_day, self.end)

    def falls_on(self, day: date) -> bool:
        return WEEK[day.weekday()] in self.days

    def hold(self, local: datetime) -> bool:
        days = filter(self.falls_on, (local.date(), local.date() - timedelta(days=1)))
        return any(start <= local.replace(tzinfo=None) < end for start, end in map(self.span, days))


class AccessRule(Hours, frozen=True):
    groups: tuple[str, ...]


@dataclass(frozen=True)
class Permit:
    """Dates are in ISO 8601, and count as whole days of the site's calendar."""

    groups: tuple[str, ...] = ()
    consent_date: str | None = None
    valid_from: str | None = None
    valid_until: str | None = None
    limited_s: float | None = None
    """When `valid_until` was last changed. The grace before retirement starts no earlier."""

    def admits(self, day: date, needs_consent: bool) -> bool:
        today = day.isoformat()
        consented = self.consent_date is not None and self.consent_date <= today
        in_time = (self.valid_from or today) <= today <= (self.valid_until or today)
        return in_time and (consented or not needs_consent)

    def access(self, rules: Sequence[AccessRule], local: datetime) -> tuple[bool, str]:
        own = {group.casefold() for group in self.groups}
        theirs = [
            (group, rule) for rule in rules for group in rule.groups if group.casefold() in own
        ]
        for group, rule in theirs:
            if rule.hold(local):
                return True, f"in the group {group}"
        return False, "outside the allowed hours" if theirs else "in no allowed group"

    def dump(self) -> str:
        return json.dumps(asdict(self))
