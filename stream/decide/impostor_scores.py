"""How alike strangers look to one camera, learnt without labels.

Two faces in one frame are two people. Their scores are counted in a histogram, and no vector is
kept. Where they run higher than the pack's impostor curve, the camera's threshold rises.
"""

import math
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from redis import Redis

from common.times import DAY_S
from engine.packs.impostor_curve import ImpostorCurve
from stream.decide.voting import TrackVotes

KEY = "doorpost:crowd:{camera}:{week}"
WEEK_S = 7 * DAY_S
WEEKS = 5
BIN_WIDTH = 0.01

MIN_PAIRS = 300
MAX_UNSENT = 10 * MIN_PAIRS
COMPARED_RATE = 0.1
"""The camera is compared with the curve at the score that this share of pairs exceed. The share is
large, so that outliers cannot move that score."""

SURE_SIGMAS = 3
"""The margin for sampling error, so that chance alone does not raise a threshold."""

MAX_SHIFT = 0.15
REFLECTION_RATE = 1e-4
"""A pair so alike that only this share of strangers are is taken for a face and its reflection."""


@dataclass(frozen=True)
class ImpostorShift:
    """What was measured at one camera, and from how many pairs of faces."""

    pairs: int = 0
    shift: float = 0
    """How much higher than the curve this camera's strangers score, at the least."""


def impostor_shift(counts: Mapping[int, int], curve: ImpostorCurve) -> ImpostorShift:
    """The shift of a histogram, which maps each bin's number to its count of pairs."""
    total = sum(counts.values())
    if total < MIN_PAIRS:
        return ImpostorShift(total)
    expected = total * COMPARED_RATE
    needed = expected + SURE_SIGMAS * math.sqrt(expected * (1 - COMPARED_RATE))
    above = 0
    for bin_number in sorted(counts, reverse=True):
        above += counts[bin_number]
        if above >= needed:
            break
    shift = bin_number * BIN_WIDTH - curve.score_at(COMPARED_RATE)
    return ImpostorShift(total, min(max(shift, 0), MAX_SHIFT))


class ImpostorScores:
    """The scores of pairs of faces at one camera, under one model.

    The worker's loop calls `count_pairs`, and another thread calls `sync`.
    """

    def __init__(self, camera: str, model_id: str, curve: ImpostorCurve) -> None:
        self.measured = ImpostorShift()
        self._camera, self._model_id, self._curve = camera, model_id, curve
        self._reflection_from = curve.score_at(REFLECTION_RATE)
        self._counted: set[tuple[TrackVotes, TrackVotes]] = set()
        self._unsent: list[int] = []

    def count_pairs(self, faces: Iterable[TrackVotes], time_s: float) -> None:
        """Counts each pair of faces once, when a frame first shows both with a view of each."""
        seen = [face for face in faces if face.observations]
        self._counted = {pair for pair in self._counted if set(pair) <= set(seen)}
        together = sorted(
            (face for face in seen if face.last_s == time_s), key=lambda face: face.track_number
        )
        for first, second in set(combinations(together, 2)) - self._counted:
            self._counted.add((first, second))
            if not self._is_reflection(first, second) and len(self._unsent) < MAX_UNSENT:
                score = float(first.observations[-1].vector @ second.observations[-1].vector)
                self._unsent.append(math.floor(score / BIN_WIDTH))

    def sync(self, redis: Redis) -> None:
        """Adds the new pairs to Redis, and updates `measured` from all workers' recent pairs."""
        keys = _keys(self._camera)
        new_counts, self._unsent = Counter(self._unsent), []
        with redis.pipeline() as pipe:
            for bin_number, count in new_counts.items():
                pipe.hincrby(keys[0], f"{self._model_id} {bin_number}", count)
                pipe.expire(keys[0], WEEKS * WEEK_S)
            for key in keys:
                pipe.hgetall(key)
            weeks: Any = pipe.execute()[-WEEKS:]
        counts: Counter[int] = Counter()
        for field, count in (item for week in weeks for item in week.items()):
            model_id, bin_number = field.decode().split()
            if model_id == self._model_id:
                counts[int(bin_number)] += int(count)
        self.measured = impostor_shift(counts, self._curve)

    def _is_reflection(self, first: TrackVotes, second: TrackVotes) -> bool:
        # A dim reflection may score low against the face, and still point to the same person.
        named = {first.person_id, second.person_id} - {None}
        pointed_at = {face.observations[-1].match.person_id for face in (first, second)}
        if len(named) == 1 and pointed_at == named:
            return True
        return first.similarity(second.appearance) >= self._reflection_from


def reset(redis: Redis, camera: str) -> bool:
    """Forgets a camera's pairs. Returns False if there were none."""
    return bool(redis.delete(*_keys(camera)))


def _keys(camera: str) -> list[str]:
    week = int(time.time() // WEEK_S)
    return [KEY.format(camera=camera, week=week - age) for age in range(WEEKS)]
