"""All that is on record of one person's day, for whoever corrects it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from itertools import chain
from typing import Literal

from common.times import local_time
from gallery.people import Person
from records.attendance.corrections import ADDING
from records.attendance.days import Day
from records.payroll.ledger import Ledger
from records.reports.event_rows import EventRows
from records.reports.selection import Selection

State = Literal["counted", "estimate", "repeat", "void", "spoof", "future"]
"""A `repeat` shows the same passage as another, or is from a camera that does not count."""


@dataclass(frozen=True)
class Sighting:
    time: str
    direction: str | None
    camera: str | None
    """None if a correction added it."""
    id: str
    state: State


@dataclass(frozen=True)
class Lacking:
    """A passage that seems to be missing, with the best guess at its time."""

    time: str
    direction: str


@dataclass(frozen=True)
class OneDay:
    passages: list[Sighting]
    missing: list[Lacking]


def one_day(ledger: Ledger, selection: Selection, person: Person, wanted: date) -> OneDay:
    attendance = ledger.reader.attendance([person], wanted, wanted)
    timeline = attendance.timelines[person.person_id]
    day = next(attendance.days_of(timeline), None)
    counted = {each.id: each for stay in (day.stays if day else ()) for each in stay.passages}
    last = (
        local_time(day.stays[-1].end_ms, day.schedule.zone).date() if day and day.stays else wanted
    )
    around = replace(selection, first=wanted - timedelta(1), last=last + timedelta(1))
    rows, found = EventRows(ledger, around), []
    for row in chain.from_iterable(rows.passages()):
        state: State = "counted" if row.id in counted else "repeat"
        if row.note in ("void", "spoof", "future"):
            state = row.note  # type: ignore[assignment]
        time_ms = round(1000 * datetime.fromisoformat(row.time).timestamp())
        if row.id in counted or timeline.date_of(time_ms, row.direction) == wanted:
            found.append(Sighting(row.time, row.direction, row.camera, row.id, state))
    for made in chain.from_iterable(rows.corrections()):
        if made.kind in ADDING and made.date == wanted.isoformat():
            state = "estimate" if made.kind == "estimate" else "counted"
            state = "void" if made.undone else state if made.id in counted else "repeat"
            found.append(Sighting(made.time, made.direction, None, made.id, state))
    found.sort(key=lambda each: datetime.fromisoformat(each.time))
    return OneDay(found, [*_lacking(day)] if day else [])


def _lacking(day: Day) -> Iterator[Lacking]:
    """What is proposed. Without a proposal, the other end of each open stay, or else the shift."""
    guesses = [(each.time_ms, each.direction) for each in day.proposal.passages]
    guesses = guesses or [
        (stay.end_ms, "out") if stay.entry else (stay.start_ms, "in")
        for stay in day.stays
        if not (stay.entry and stay.exit)
    ]
    if not day.stays and not guesses and day.schedule.parts:
        guesses = [(day.schedule.start_ms, "in"), (day.schedule.end_ms, "out")]
    for time_ms, direction in guesses:
        yield Lacking(local_time(time_ms, day.schedule.zone).isoformat(), direction)
