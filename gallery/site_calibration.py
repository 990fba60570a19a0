"""How alike a site's people are, measured on those who are enrolled.

The pack's curve comes from a mixed crowd. People of one sex, age or origin look more alike, and
so do the strangers at their door. Enrolled people are known to be different people, so their
scores against each other show by how much, and nothing need be inferred about anyone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from engine.arrays import Floats
from engine.packs.impostor_curve import ImpostorCurve, sigmas
from gallery.head import Model
from gallery.learning import Learnt
from gallery.learnt_store import LearntStore
from gallery.store import GalleryStore
from gallery.thresholds import NO_SHIFT, SiteShift

SAMPLE_PEOPLE = 2000
SAMPLE_LEARNERS = 500
"""At most this many are compared, which bounds the time at any size of site."""

SAME_PERSON_RATE = 1e-7
"""A pair so alike that only this share of strangers are is left out: twins, or a double entry."""

MIN_PAIRS = 20
MIN_PAIRS_FOR_TAIL = 300
TAIL_PAIRS = 100
"""The tail is measured at the score that this many pairs exceed, which a few cannot move."""

MIN_LEARNERS = 20
UNMEASURED_HANDICAP = 0.06
"""With fewer learnt templates, the handicap is about what a dim doorway was measured to need."""

TYPICAL_RATE = 1e-6
"""The rate for one comparison at which the handicap is reckoned."""


@dataclass(frozen=True)
class SiteCalibration:
    shift: SiteShift = NO_SHIFT
    handicap: float = UNMEASURED_HANDICAP
    """How much higher strangers score against a learnt template than against its photo."""


def calibrate(
    store: GalleryStore, model: Model, site: str, curve: ImpostorCurve
) -> SiteCalibration:
    photos = sample(store, model, site)
    learnt = LearntStore(store.redis).of(model, sorted(photos))
    in_use = [(photos[who], each) for who, each in learnt.items() if each.is_used]
    return SiteCalibration(
        site_shift(list(photos.values()), curve), handicap(in_use[:SAMPLE_LEARNERS], curve)
    )


def sample(store: GalleryStore, model: Model, site: str) -> dict[str, Floats]:
    """The first template of each of a site's people, or of some. Redis's order is a random one."""
    blobs = islice(store.scan_templates(model, site), SAMPLE_PEOPLE)
    return {who: np.frombuffer(blob, "<f4", model.dimensions) for who, blob in blobs}


def site_shift(templates: Sequence[Floats], curve: ImpostorCurve) -> SiteShift:
    """Compares the scores between people, one template of each, with the curve.

    A site has too few pairs to show the rare scores that a threshold is about. So the shift is
    taken at the median and as far out as the pairs allow, and continued along that line.
    """
    if len(templates) < 2:
        return NO_SHIFT
    vectors = np.stack(templates)
    scores = (vectors @ vectors.T)[np.tri(len(vectors), k=-1, dtype=bool)]
    scores = scores[scores < curve.score_at(SAME_PERSON_RATE)]
    if len(scores) < MIN_PAIRS:
        return NO_SHIFT

    def shift_at(rate: float) -> float:
        return float(np.quantile(scores, 1 - rate)) - curve.score_at(rate)

    median, per_sigma = shift_at(0.5), 0.0
    if len(scores) >= MIN_PAIRS_FOR_TAIL:
        rate = min(TAIL_PAIRS / len(scores), 0.1)
        per_sigma = (shift_at(rate) - median) / sigmas(rate)
    return SiteShift(len(vectors), median, per_sigma)


def handicap(learners: Sequence[tuple[Floats, Learnt]], curve: ImpostorCurve) -> float:
    """Scores each learner, as the cameras saw them, as a stranger to all the others.

    A blend has less noise than a photo, and shares the camera's look with everyone who passes it.
    Both raise strangers' scores, and may spread them further.
    """
    if len(learners) < MIN_LEARNERS:
        return UNMEASURED_HANDICAP
    seen = np.stack([learnt.mean for _, learnt in learners])
    to_photos = np.stack([photo for photo, _ in learners]) @ seen.T
    rows = zip(learners, to_photos, strict=True)
    to_blends = np.stack([learnt.blended(scores, seen) for (_, learnt), scores in rows])
    strangers = ~np.eye(len(learners), dtype=bool) & (to_photos < curve.score_at(SAME_PERSON_RATE))
    if not strangers.any():
        return UNMEASURED_HANDICAP
    before, after = to_photos[strangers], to_blends[strangers]
    reach = curve.score_at(TYPICAL_RATE) - curve.score_at(0.5)
    return max(float(after.mean() - before.mean() + (after.std() / before.std() - 1) * reach), 0)
