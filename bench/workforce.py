"""A made-up workforce on mixed rotas, with its true stays and what they are worth.

The pay is worked out here from the truth, by the rules in docs/payroll.md, and with none of
Doorpost's code. Times are Unix seconds.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

ZONE = ZoneInfo("Europe/Berlin")
MONTH = "2026-03"
"""The clocks change on the 29th."""

DAYS = [date(2026, 2, 21) + timedelta(n) for n in range(47)]
"""The month, with a week and more on each side."""

HOLIDAY = date(2026, 3, 19)
ROTA_START = date(2026, 1, 5)
MINUTE, HOUR = 60, 3600
DIRECTED, UNDIRECTED = "plant", "depot"
"""The sites. The second has one camera without a direction."""

Span = tuple[int, int]


@dataclass(frozen=True)
class Shift:
    hours: tuple[str, ...]
    break_min: int = 0
    weekdays: tuple[int, ...] = (0, 1, 2, 3, 4)

    def parts(self, day: date) -> list[Span]:
        spans = []
        for hours in self.hours:
            start, end = map(time.fromisoformat, hours.split("-"))
            spans.append((at(day, start), at(day + timedelta(end <= start), end)))
        return spans


SHIFTS = {
    "day": Shift(("08:00-16:30",), 30),
    "mornings": Shift(("09:00-13:00",)),
    "split": Shift(("07:00-11:00", "16:00-20:00")),
    "guard": Shift(("08:00-08:00",), 60, (0, 3)),
    "early": Shift(("06:00-14:00",), 30),
    "late": Shift(("14:00-22:00",), 30),
    "night": Shift(("22:00-06:00",), 30),
    "long-day": Shift(("07:00-19:00",), 60),
    "long-night": Shift(("19:00-07:00",), 60),
}
THREE = ["early"] * 2 + ["late"] * 2 + ["night"] * 2 + ["off"] * 3
FOUR = ["long-day"] * 4 + ["off"] * 4 + ["long-night"] * 4 + ["off"] * 4
ROTAS = {f"three-{n}": THREE[3 * n :] + THREE[: 3 * n] for n in range(3)}
ROTAS |= {f"four-{n}": FOUR[4 * n :] + FOUR[: 4 * n] for n in range(4)}
SHARES = {"day": 40, "mornings": 5, "split": 7, "guard": 4, "": 8}
SHARES |= {name: 7 if name.startswith("three") else 4 for name in ROTAS}
"""Of a hundred or so people. "" is no shift."""

DEPARTMENTS = ("Assembly", "Stores", "Sales", "Kitchen", "Security", "Office")
LeaveKind = Literal["vacation", "sick", "unpaid", "half"]


@dataclass
class TrueDay:
    day: date
    stays: list[Span] = field(default_factory=list)
    leave: LeaveKind | None = None
    payable_min: int = 0
    has_call_out: bool = False


@dataclass
class Worker:
    person_id: str
    department: str
    shift: str
    site: str
    days: list[TrueDay]


def at(day: date, clock: time) -> int:
    return round(datetime.combine(day, clock, ZONE).timestamp())


def settings() -> str:
    """The workforce's doorpost.toml."""
    names = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
    tables = [f'timezone = "{ZONE}"', "[records]\nretention_days = 20000"]
    for name, shift in SHIFTS.items():
        days = [names[n] for n in shift.weekdays]
        keys = f"parts = {[*shift.hours]}\ndays = {days}\nbreak_min = {shift.break_min}"
        tables.append(f"[shifts.{name}]\n{keys}")
    for name, pattern in ROTAS.items():
        tables.append(f"[rotas.{name}]\nstart = {ROTA_START}\npattern = {pattern}")
    return "\n\n".join(tables) + "\n"


def workforce(count: int, rng: random.Random) -> Iterator[Worker]:
    for n in range(count):
        [rota] = rng.choices([*SHARES], [*SHARES.values()])
        site = UNDIRECTED if rng.random() < 0.25 else DIRECTED
        lunches_out = rng.choice((0.05, 0.5, 0.9))
        days = [_day(rota, day, site, lunches_out, rng) for day in DAYS]
        yield Worker(f"e{n:04}", rng.choice(DEPARTMENTS), rota, site, days)


def shift_on(rota: str, day: date) -> Shift | None:
    if pattern := ROTAS.get(rota):
        return SHIFTS.get(pattern[(day - ROTA_START).days % len(pattern)])
    return SHIFTS[rota] if day.weekday() in SHIFTS[rota].weekdays else None


def _day(rota: str, day: date, site: str, lunches_out: float, rng: random.Random) -> TrueDay:
    if not rota:
        return _flexible_day(day, lunches_out if site == DIRECTED else 0, rng)
    if (shift := shift_on(rota, day)) is None:
        true = TrueDay(day)
        if rota == "day" and rng.random() < 0.02:  # a few hours at the weekend
            start = at(day, time(9)) + rng.randrange(HOUR)
            true.stays = [(start, start + rng.randrange(2 * HOUR, 5 * HOUR))]
            true.payable_min = _minutes(true.stays[0][1] - start)
        return true

    parts, luck = shift.parts(day), rng.random()
    usual_min = sum(end - start for start, end in parts) // MINUTE - shift.break_min
    if day == HOLIDAY:
        return TrueDay(day, payable_min=usual_min)
    if luck < 0.015:  # absent without a word
        return TrueDay(day)
    if luck < 0.075:
        leave: LeaveKind = rng.choice(("vacation", "vacation", "sick", "unpaid"))
        return TrueDay(day, leave=leave, payable_min=0 if leave == "unpaid" else usual_min)
    true = TrueDay(day)
    if luck < 0.085 and rota == "day":
        true.leave, true.payable_min, parts = "half", 240, [(parts[0][0], parts[0][0] + 4 * HOUR)]
    true.stays = [attendance(part, rng) for part in parts]
    (came, left), middle = true.stays[0], sum(parts[0]) // 2 + round(rng.gauss(0, 20 * MINUTE))
    has_lunch = shift.break_min and not true.leave and came + HOUR < middle < left - 2 * HOUR
    if has_lunch and rng.random() < lunches_out:
        # Without directions, a break is not measured. So there it keeps within the unpaid one.
        longest = shift.break_min + (15 if site == DIRECTED else 0)
        true.stays = [(came, middle), (middle + rng.randrange(15 * MINUTE, longest * MINUTE), left)]
    worked = _worked(true.stays, parts, shift.break_min, usual_min)
    if true.leave and (over_min := _minutes(worked) - 240) > 15:
        true.payable_min -= over_min  # they worked into their leave
    if rota == "day" and rng.random() < 0.01:  # a call-out in the small hours
        start = at(day, time(0, 30)) + rng.randrange(HOUR)
        true.stays.insert(0, (start, start + rng.randrange(HOUR, 2 * HOUR)))
        worked += true.stays[0][1] - start
        true.has_call_out = True
    true.payable_min += _minutes(worked)
    return true


def attendance(part: Span, rng: random.Random) -> Span:
    """Mostly a little early and a little over. Sometimes late, gone early, or on overtime."""
    (start, end), luck = part, rng.random()
    came, left = start - rng.randrange(15 * MINUTE), end + rng.randrange(10 * MINUTE)
    if rng.random() < 0.05:
        came = start + rng.randrange(MINUTE, HOUR)
    if luck < 0.03:
        left = end - rng.randrange(10 * MINUTE, (end - start) // 2)
    elif luck < 0.09:
        left = end + rng.randrange(30 * MINUTE, 2 * HOUR)
    return came, left


def _flexible_day(day: date, lunches_out: float, rng: random.Random) -> TrueDay:
    if day == HOLIDAY or day.weekday() > 4 or rng.random() < 0.02:
        return TrueDay(day)
    came = at(day, time(7, 30)) + rng.randrange(2 * HOUR)
    left = came + rng.randrange(7 * HOUR, 9 * HOUR + 30 * MINUTE)
    stays = [(came, left)]
    if rng.random() < lunches_out:
        out = at(day, time(12)) + rng.randrange(HOUR)
        stays = [(came, out), (out + rng.randrange(20 * MINUTE, HOUR), left)]
    return TrueDay(day, stays, payable_min=_minutes(sum(b - a for a, b in stays)))


def _worked(stays: list[Span], parts: list[Span], break_min: int, usual_min: int) -> int:
    """Inside from each part's start on, less what is left of the break beyond six hours' work."""
    starts = [start for start, _ in parts] * (len(stays) // len(parts))
    inside = sum(left - max(came, start) for (came, left), start in zip(stays, starts, strict=True))
    away = stays[1][0] - stays[0][1] if len(stays) > len(parts) else 0
    beyond = inside - min(360, usual_min) * MINUTE
    return inside - max(min(break_min * MINUTE - away, beyond), 0)


def _minutes(seconds: int) -> int:
    return (seconds + 30) // MINUTE
