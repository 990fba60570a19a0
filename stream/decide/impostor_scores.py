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

from engine.packs.impostor_curve import ImpostorCurve
from stream.decide.voting import TrackVotes

KEY = "doorpost:crowd:{camera}:{week}"
WEEK_S = 7 * 24 * 3600
WEEKS = 5
BIN = 0.01

MIN_PAIRS = 300
RATE = 0.1
"""Camera and curve are compared where this share of pairs is above. Outliers cannot move that."""

SURE_SIGMAS = 3
MAX_SHIFT = 0.15
REFLECTION_RATE = 1e-4
"""A pair that is too alike for this rate is taken for a face and its reflection."""


@dataclass(frozen=True)
class ImpostorShift:
    pairs: int = 0
    shift: float = 0
    """How much higher than the curve this camera's strangers surely score."""


def impostor_shift(counts: Mapping[int, int], curve: ImpostorCurve) -> ImpostorShift:
    total = sum(counts.values())
    if total < MIN_PAIRS:
        return ImpostorShift(total)
    needed = total * RATE + SURE_SIGMAS * math.sqrt(total * RATE * (1 - RATE))
    above = 0
    for number in sorted(counts, reverse=True):
        if (above := above + counts[number]) >= needed:
            break
    return ImpostorShift(total, min(max(number * BIN - curve.score_at(RATE), 0), MAX_SHIFT))


class ImpostorScores:
    """One camera's pairs under one model. The worker's loop notes them; another thread syncs."""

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
        together = sorted((b for b in seen if b.last_s == time_s), key=lambda b: b.track_number)
        for first, second in set(combinations(together, 2)) - self._counted:
            self._counted.add((first, second))
            if not self._is_reflection(first, second) and len(self._unsent) < 10 * MIN_PAIRS:
                score = float(first.observations[-1].vector @ second.observations[-1].vector)
                self._unsent.append(math.floor(score / BIN))

    def sync(self, redis: Redis) -> None:
        """Adds the new pairs to those that all workers have seen in the last weeks."""
        keys = _keys(self._camera)
        news, self._unsent = Counter(self._unsent), []
        with redis.pipeline() as pipe:
            for number, count in news.items():
                pipe.hincrby(keys[0], f"{self._model_id} {number}", count)
                pipe.expire(keys[0], WEEKS * WEEK_S)
            for key in keys:
                pipe.hgetall(key)
            weeks: Any = pipe.execute()[-WEEKS:]
        counts: Counter[int] = Counter()
        for field, count in (item for week in weeks for item in week.items()):
            model_id, number = field.decode().split()
            if model_id == self._model_id:
                counts[int(number)] += int(count)
        self.measured = impostor_shift(counts, self._curve)

    def _is_reflection(self, first: TrackVotes, second: TrackVotes) -> bool:
        # A dim reflection may score low against the face, and still point to the same person.
        named = {first.person_id, second.person_id} - {None}
        pointed_at = {face.observations[-1].match.person_id for face in (first, second)}
        if named and pointed_at == named and len(named) == 1:
            return True
        return first.likeness(second.appearance) >= self._reflection_from


def reset(redis: Redis, camera: str) -> bool:
    """False if nothing was known of the camera."""
    return bool(redis.delete(*_keys(camera)))


def _keys(camera: str) -> list[str]:
    week = int(time.time() // WEEK_S)
    return [KEY.format(camera=camera, week=week - age) for age in range(WEEKS)]
