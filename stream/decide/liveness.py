"""Judges from several views whether a face that has earned a name is a person or a picture."""

from collections.abc import Callable, Sequence
from enum import StrEnum

MIN_VIEWS = 3
EVEN_ODDS = 0.5
"""Each view adds its score, less this, to the evidence. A face is live once that is positive."""

CERTAIN = 1.2
"""With this much evidence against it, as from three views under 0.1, a face is a picture at once.
With less it gets more views, since a real face often scores better as it comes nearer."""

SUSPICION = 0.9
"""The evidence that a face needs if a picture of that person was just refused. Otherwise someone
could show it again and again, until three views happen to pass."""


class Liveness(StrEnum):
    LIVE = "live"
    UNCHECKED = "unchecked"
    SPOOF = "spoof"


def judge(
    scores: Sequence[Callable[[], float]], *, is_suspect: bool, is_final: bool
) -> Liveness | None:
    """The verdict on each view's probability of being live, or None if it takes more views.

    `is_final` says that no more are to be had. Scores are costly, and none is negative, so the rest
    are not asked for once they could not undo a pass.
    """
    if len(scores) < MIN_VIEWS and not is_final:
        return None
    evidence = -EVEN_ODDS * len(scores)
    for score in scores:
        evidence += score()
        if evidence > (SUSPICION if is_suspect else 0):
            return Liveness.LIVE
    return Liveness.SPOOF if is_final or evidence <= -CERTAIN else None
