"""How alike different people look to a model, and the thresholds that follow from that."""

from functools import lru_cache
from itertools import pairwise
from statistics import NormalDist
from typing import Self

import numpy as np
from pydantic import BaseModel, model_validator

TAIL_STEEPENING = 1.15
"""Past the data, the curve climbs this much faster than it was measured to. Real tails are
heavier than a normal one, and a threshold that is too low gives wrong names."""


@lru_cache(maxsize=256)
def sigmas(rate: float) -> float:
    """How many standard deviations a normal variable exceeds at this rate."""
    return -NormalDist().inv_cdf(rate)


class CurvePoint(BaseModel, frozen=True, extra="forbid"):
    """One measured false match rate, and the score that gives it."""

    rate: float
    score: float
    """The cosine that this share of pairs of different people exceeds."""


class ImpostorCurve(BaseModel, frozen=True, extra="forbid"):
    """A model's false match rate against the threshold, and the data that it was measured on."""

    source: str
    people: int
    pairs: int
    points: tuple[CurvePoint, ...]

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        steps = list(pairwise(self.points))
        if not steps or not all(1 > a.rate > b.rate > 0 and a.score < b.score for a, b in steps):
            raise ValueError("needs two or more points, with falling rates and rising scores")
        return self

    @property
    def supported_rate(self) -> float:
        """The lowest rate that was measured. Below it, scores are extrapolated."""
        return self.points[-1].rate

    def score_at(self, rate: float) -> float:
        """The cosine that one comparison of two different people exceeds at this rate."""
        # Against normal quantiles the curve is nearly straight, so interpolate there.
        xs = [sigmas(point.rate) for point in self.points]
        scores = [point.score for point in self.points]
        x = sigmas(rate)
        if x <= xs[-1]:
            return float(np.interp(x, xs, scores))
        slope = max((scores[-1] - scores[i]) / (xs[-1] - xs[i]) for i in (0, len(xs) // 2 - 1))
        return scores[-1] + (x - xs[-1]) * slope * TAIL_STEEPENING
