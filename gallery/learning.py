"""Learnt templates: what the cameras have seen of a person, blended with their photo.

The photo stays in charge. A view teaches only if it is close to the photo, so a template cannot
drift away by small steps, and a learnt template moves a score only so far.
"""

import math
from dataclasses import dataclass

import numpy as np

from common.times import HOUR_S
from engine.arrays import Floats, normalised

INTERVAL_S = HOUR_S
"""Passages that are closer together show the same light and look, so only the first teaches."""

PHOTO_SLACK = 0.05
"""How far under the threshold a view may score against the photo alone, and still teach."""

SURE_MARGIN = 0.05
"""A first passage that is less far over the threshold than this has no effect until a second one
agrees with it. So one wrong name, which is nearly always a close call, changes nothing."""

MAX_WEIGHT = 3
"""Each passage weighs as much as the photo, and all together at most this many times as much."""

MEMORY = 10
"""The mean follows about this many of the latest passages, so that it ages with the person."""

MAX_GAIN = 0.15
MAX_LOSS = 0.03
"""The most that a learnt template can add to the photo's score, and take from it."""


@dataclass(frozen=True)
class Lesson:
    """The vectors of the views that earned a name, and the threshold that they passed."""

    model_id: str
    person_id: str
    vectors: Floats
    threshold: float
    captured_s: float


@dataclass(frozen=True)
class Learnt:
    """What has been learnt of one person."""

    mean: Floats
    """The mean of their passages' unit vectors. It is shorter the more those differ."""
    photo_score: float
    """The mean of those passages' scores against the person's photos."""
    passages: int
    is_confirmed: bool
    learnt_s: float
    """When the latest of those passages was captured."""

    def blended(self, photo_scores: Floats, vectors: Floats) -> Floats:
        """The vectors' cosines to the blend of photo and mean, given those to the photo."""
        weight = min(self.passages, MAX_WEIGHT)
        squared = 1 + 2 * weight * self.photo_score + weight**2 * float(self.mean @ self.mean)
        return (photo_scores + weight * (vectors @ self.mean)) / np.float32(math.sqrt(squared))

    def rescored(self, photo_score: float, vector: Floats, handicap: float) -> float:
        """A face's score for this person. `handicap` is what blending adds to a stranger's."""
        if not self.is_confirmed:
            return photo_score
        [blended] = self.blended(np.array([photo_score], np.float32), vector[None]).tolist()
        return min(max(float(blended) - handicap, photo_score - MAX_LOSS), photo_score + MAX_GAIN)


def taught(before: Learnt | None, lesson: Lesson, photos: Floats) -> Learnt | None:
    """What is known after a lesson, or None if it teaches nothing. `photos` are their templates."""
    close = (lesson.vectors @ photos.T).max(axis=1) >= lesson.threshold - PHOTO_SLACK
    if not close.any() or (before and abs(lesson.captured_s - before.learnt_s) < INTERVAL_S):
        return None
    vector = normalised(lesson.vectors[close].sum(axis=0))
    score = float((photos @ vector).max())
    if before and normalised(before.mean) @ vector >= lesson.threshold:
        share = 1 / min(before.passages + 1, MEMORY)
        mean = before.mean + np.float32(share) * (vector - before.mean)
        photo_score = before.photo_score + share * (score - before.photo_score)
        return Learnt(mean, photo_score, before.passages + 1, True, lesson.captured_s)
    # This is not the face that was learnt. The one more like the photo is the owner's.
    if before and score <= before.photo_score:
        return None
    return Learnt(vector, score, 1, score >= lesson.threshold + SURE_MARGIN, lesson.captured_s)
