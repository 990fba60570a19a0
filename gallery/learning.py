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
ON_TRIAL = range(2, 6)
"""A template is proven by a passage that scores this far over the threshold against the photo. A
wrong name is nearly always a closer call. Until then it is used only with this many passages. One
wrong name thus changes nothing, and a look-alike who comes while the owner is away gains a few."""

ODD_ONE_OUT = 0.25
"""A passage that scores this much lower against the learnt ones than they do against each other
shows another face."""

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
    is_proven: bool
    learnt_s: float
    """When the latest of those passages was captured."""

    @property
    def is_used(self) -> bool:
        return self.is_proven or self.passages in ON_TRIAL

    def agrees_with(self, vector: Floats, threshold: float) -> bool:
        """Whether a passage shows the face that was learnt."""
        # The mean's squared length is the mean score of all pairs, counting each with itself.
        count = min(self.passages, MEMORY)
        usual = (count * float(self.mean @ self.mean) - 1) / max(count - 1, 1)
        fits_in = self.mean @ vector >= usual - ODD_ONE_OUT
        return bool(fits_in and normalised(self.mean) @ vector >= threshold)

    def blended(self, photo_scores: Floats, vectors: Floats) -> Floats:
        """The vectors' cosines to the blend of photo and mean, given those to the photo."""
        weight = min(self.passages, MAX_WEIGHT)
        squared = 1 + 2 * weight * self.photo_score + weight**2 * float(self.mean @ self.mean)
        return (photo_scores + weight * (vectors @ self.mean)) / np.float32(math.sqrt(squared))

    def rescored(self, photo_score: float, vector: Floats, handicap: float) -> float:
        """A face's score for this person. `handicap` is what blending adds to a stranger's."""
        if not self.is_used:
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
    is_sure = score >= lesson.threshold + SURE_MARGIN
    if before and before.agrees_with(vector, lesson.threshold):
        share = 1 / min(before.passages + 1, MEMORY)
        mean = before.mean + np.float32(share) * (vector - before.mean)
        photo_score = before.photo_score + share * (score - before.photo_score)
        is_proven = before.is_proven or is_sure
        return Learnt(mean, photo_score, before.passages + 1, is_proven, lesson.captured_s)
    # This is not the face that was learnt. The one more like the photo is the owner's.
    if before and score <= before.photo_score:
        return None
    return Learnt(vector, score, 1, is_sure, lesson.captured_s)
