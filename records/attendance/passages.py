"""What attendance knows of a person at a door, and when two sightings are one passage. No I/O."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from common.times import HOUR_MS, MINUTE_MS

SAME_PASSAGE_MS = 2 * MINUTE_MS
"""Closer sightings are one passage, as when two cameras share a door."""

REPEAT_MS = 15 * MINUTE_MS
"""A second entry or exit this soon is someone who turned back, and leaves no gap worth a review."""

OTHER_DAY_MS = 8 * HOUR_MS

Source = Literal["camera", "trusted", "estimate", "schedule"]
"""`trusted` is a punch, or a time that a person has entered or confirmed. `estimate` is an approved
one. `schedule` is where one day's shift hands a stay over to the next day's."""


class Passage(NamedTuple):
    """One person going past a camera, or a correction that says so."""

    time_ms: int
    direction: str | None
    id: str = ""
    """The id of its event or correction."""
    camera: str | None = None
    site: str | None = None
    source: Source = "camera"
    guessed: bool = False
    """Whether its direction follows only from its being the first or last of a stay."""


class Hint(NamedTuple):
    """An event that is no passage, but that may show a missed one."""

    time_ms: int
    direction: str | None
    id: str
    camera: str
    kind: Literal["spoof", "nearest", "future"]


def without_repeats(passages: Iterable[Passage]) -> list[Passage]:
    """One passage for each group of sightings that show the same one. All are in order of time."""
    kept: list[Passage] = []
    last = None
    for passage in passages:
        is_a_pair = last and last.direction and passage.direction not in (None, last.direction)
        if last and not is_a_pair and (one := _as_one(last, passage)):
            last = kept[-1] = one
        else:
            kept.append(last := passage)
    return kept


def _as_one(first: Passage, second: Passage) -> Passage | None:
    gap_ms = second.time_ms - first.time_ms
    if not (first.direction and second.direction):
        if gap_ms >= SAME_PASSAGE_MS:
            return None
    elif (first.source == "estimate") != (second.source == "estimate"):
        # The real passage has turned up. Only one that lies outside the estimated stay, and far
        # from it, may be another day's.
        real = second if first.source == "estimate" else first
        is_outside = real is (second if real.direction == "out" else first)
        return None if is_outside and gap_ms > OTHER_DAY_MS else real
    elif gap_ms > REPEAT_MS:
        return None
    one = second if second.direction and not first.direction else first
    # A correction that repeats a sighting only makes it surer.
    return one._replace(source="trusted") if "trusted" in (first.source, second.source) else one
