"""Sorting one person's passages into days, and pairing a day's entries and exits. No I/O."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from common.times import HOUR_MS

SAME_PASSAGE_MS = 120_000
"""Closer sightings in one direction are one passage, as when two cameras share a door."""

LONGEST_STAY_MS = 16 * HOUR_MS


class Passage(NamedTuple):
    """One person going past a camera, or a correction that says so."""

    time_ms: int
    direction: str | None
    id: str = ""
    """The id of its event or correction."""
    camera: str | None = None
    site: str | None = None
    added: bool = False
    """Whether a correction added it, or confirmed it."""
    guessed: bool = False
    """Whether its direction follows only from its being the day's first or last."""


class Stays(NamedTuple):
    """One day's entries and exits, and the time spent between each entry and its exit."""

    first_in: Passage | None
    last_out: Passage | None
    inside_ms: int
    punches: list[Passage]
    """The entries and exits, in order of time."""
    fault: str | None
    """Why the punches do not pair up: `NO_EXIT` or `NO_ENTRY`, whichever comes first."""


NO_EXIT = "no exit was seen"
NO_ENTRY = "no entry was seen"
NO_STAYS = Stays(None, None, 0, [], None)


def by_day(passages: Sequence[Passage], boundaries_ms: Sequence[int]) -> list[list[Passage]]:
    """Shares passages, which are in order of time, among the days between the boundaries.

    An exit stays with its entry, so overtime and nights without a shift are not cut in two.
    """
    days: list[list[Passage]] = [[] for _ in range(len(boundaries_ms) + 1)]
    previous, day = None, 0
    for passage in passages:
        gap_ms = passage.time_ms - previous.time_ms if previous else LONGEST_STAY_MS
        if previous and passage.direction == previous.direction and gap_ms < SAME_PASSAGE_MS:
            # A correction that repeats a sighting only makes it surer.
            if passage.added:
                days[day][-1] = previous = previous._replace(added=True)
            continue
        ends_a_stay = previous and (previous.direction, passage.direction) == ("in", "out")
        if not (ends_a_stay and gap_ms < LONGEST_STAY_MS):
            day = bisect_right(boundaries_ms, passage.time_ms)
        days[day].append(passage)
        previous = passage
    return days[1:-1]


def stays_of(day: Sequence[Passage]) -> Stays:
    """Pairs each entry of one day with the exit that follows it."""
    if not day:
        return NO_STAYS
    punches = _punches(day)
    inside_ms, entered, fault = 0, None, None
    for punch in punches:
        if punch.direction == "in":
            if entered:
                fault = fault or NO_EXIT
            entered = punch
        elif entered:
            inside_ms += punch.time_ms - entered.time_ms
            entered = None
        else:
            fault = fault or NO_ENTRY
    if entered:
        fault = fault or NO_EXIT
    first_in = punches[0] if punches[0].direction == "in" else None
    last_out = None if entered else punches[-1]
    return Stays(first_in, last_out, inside_ms, punches, fault)


def _punches(day: Sequence[Passage]) -> list[Passage]:
    """The passages with a direction. Of the others, the first is an entry and the last an exit."""
    punches = [passage for passage in day if passage.direction]
    first, last = day[0], day[-1]
    if not first.direction and not (punches and _is_same_entry(first, punches[0])):
        punches.insert(0, first._replace(direction="in", guessed=True))
    if not last.direction and last.time_ms - punches[-1].time_ms >= SAME_PASSAGE_MS:
        punches.append(last._replace(direction="out", guessed=True))
    return punches


def _is_same_entry(undirected: Passage, punch: Passage) -> bool:
    return punch.direction == "in" and punch.time_ms - undirected.time_ms < SAME_PASSAGE_MS
