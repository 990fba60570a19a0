"""From one person's passages to their days, and from a day's passages to its stays. Pure."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

SAME_PASSAGE_MS = 120_000
"""Sightings in one direction that are closer are one passage, as from two cameras at a door."""

LONGEST_STAY_MS = 16 * 3_600_000


class Passage(NamedTuple):
    time_ms: int
    direction: str | None
    id: str = ""
    """Of its event or correction."""
    camera: str | None = None
    added: bool = False
    """By a correction."""
    guessed: bool = False
    """Its direction follows only from its place in the day."""


class Stays(NamedTuple):
    first_in: Passage | None
    last_out: Passage | None
    inside_ms: int
    punches: list[Passage]
    """The entries and exits."""
    fault: str | None
    """Why they do not pair up."""


NO_EXIT = "no exit was seen"
NO_ENTRY = "no entry was seen"
NO_STAYS = Stays(None, None, 0, [], None)


def by_day(passages: Sequence[Passage], boundaries_ms: Sequence[int]) -> list[list[Passage]]:
    """Passages in order of time, shared among the days between the boundaries.

    An exit stays with its entry, so overtime and nights without a shift are not cut in two.
    """
    days: list[list[Passage]] = [[] for _ in range(len(boundaries_ms) + 1)]
    before, day = None, 0
    for passage in passages:
        gap_ms = passage.time_ms - before.time_ms if before else LONGEST_STAY_MS
        if before and passage.direction == before.direction and gap_ms < SAME_PASSAGE_MS:
            # A correction that repeats a sighting only makes it surer.
            if passage.added:
                days[day][-1] = before = before._replace(added=True)
            continue
        ends_a_stay = before and (before.direction, passage.direction) == ("in", "out")
        if not (ends_a_stay and gap_ms < LONGEST_STAY_MS):
            day = bisect_right(boundaries_ms, passage.time_ms)
        days[day].append(before := passage)
    return days[1:-1]


def stays_of(day: Sequence[Passage]) -> Stays:
    if not day:
        return NO_STAYS
    punches = _directed(day)
    inside_ms, entered, fault = 0, None, None
    for punch in punches:
        if punch.direction == "in":
            fault, entered = fault or (entered and NO_EXIT), punch
        elif entered:
            inside_ms, entered = inside_ms + punch.time_ms - entered.time_ms, None
        else:
            fault = fault or NO_ENTRY
    first_in = punches[0] if punches[0].direction == "in" else None
    last_out = None if entered else punches[-1]
    return Stays(first_in, last_out, inside_ms, punches, fault or (entered and NO_EXIT))


def _directed(day: Sequence[Passage]) -> list[Passage]:
    """A door used both ways lets people in if it is their first, and out if it is their last."""
    punches = [passage for passage in day if passage.direction]
    first, last = day[0], day[-1]
    if not first.direction and not (punches and _repeats(first, punches[0], "in")):
        punches.insert(0, first._replace(direction="in", guessed=True))
    if not last.direction and last.time_ms - punches[-1].time_ms >= SAME_PASSAGE_MS:
        punches.append(last._replace(direction="out", guessed=True))
    return punches


def _repeats(undirected: Passage, punch: Passage, direction: str) -> bool:
    return punch.direction == direction and punch.time_ms - undirected.time_ms < SAME_PASSAGE_MS
