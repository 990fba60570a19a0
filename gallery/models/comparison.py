"""Two packs side by side on a site's own photos, each at the threshold that it would be given."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Pixels
from engine.loading import Engine
from engine.measure.degradation import simulate_door_camera
from engine.measure.vectors import template_and_probes
from engine.photos.pool import PhotoPool
from engine.runtime.preparation import probes_bgr
from gallery.site_calibration import site_shift
from gallery.thresholds import ThresholdFor

CLEARLY_WORSE = 0.1
"""The share of probes, or of people, by which a pack may do worse before it is refused."""

COLLAPSED_RATE = 0.01
COLLAPSED_SHARE = 0.3
"""A pack has collapsed if this share of pairs reach the score that COLLAPSED_RATE should."""

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class PersonFaces:
    """One person's aligned faces."""

    photo: Pixels
    others: Sequence[Pixels]
    """Their other photos and their collected views."""


@dataclass(frozen=True)
class PackResult:
    """How one pack did on a sample of the gallery."""

    named: Flags
    """For each probe: whether it would get its own name."""
    confused: Flags
    """For each person: whether one of their faces would get another's name."""
    collapsed: bool
    """Whether the pack gives different people nearly the same vector."""

    def summary(self) -> dict[str, float]:
        return {
            "probes": len(self.named),
            "named": int(self.named.sum()),
            "people": len(self.confused),
            "confused": int(self.confused.sum()),
        }


UNTESTED = PackResult(np.empty(0, bool), np.empty(0, bool), collapsed=False)


def pack_result(
    engine: Engine,
    subjects: Sequence[PersonFaces],
    threshold_for: ThresholdFor,
    templates: int,
    pool: PhotoPool,
) -> PackResult:
    """Enrols each person's first photo, and tests the pack on probes of them.

    The probes are their other faces, and a copy of that photo as a door camera would show it. The
    threshold is that for a site of `templates`, whose people are as alike as these.
    """
    noise = engine.embedder.embed(probes_bgr())
    # Written with `not`, so that vectors of NaN count too.
    constant = not (noise @ noise.T).min() < 0.999
    if not subjects:
        return replace(UNTESTED, collapsed=constant)

    random = np.random.default_rng(0)
    faces = ((s.photo, [simulate_door_camera(s.photo, random), *s.others]) for s in subjects)
    firsts, groups = zip(*pool.map(template_and_probes, faces, engine), strict=True)
    enrolled, probes = np.stack(firsts), np.concatenate(groups)
    owners = np.repeat(np.arange(len(subjects)), [len(group) for group in groups])
    curve = engine.pack.curve
    threshold = threshold_for(curve, templates, site_shift(list(enrolled), curve))

    scores = probes @ enrolled.T
    own = np.arange(len(subjects)) == owners[:, None]
    best_other = np.where(own, -1, scores).max(axis=1)
    named = scores[own] >= np.maximum(best_other, threshold)
    confused = np.bincount(owners, best_other >= threshold) > 0
    alike = (enrolled @ enrolled.T)[np.triu_indices(len(subjects), 1)]
    too_alike = len(alike) > 2 and np.mean(alike > curve.score_at(COLLAPSED_RATE)) > COLLAPSED_SHARE
    return PackResult(named, confused, constant or bool(too_alike))


def shortfall(old: PackResult, new: PackResult) -> str | None:
    """How the new pack is clearly worse, if it is."""
    if _clearly_fewer(old.named, new.named):
        return (
            f"it recognises {new.named.sum()} of {len(new.named)} test faces, "
            f"and the current pack {old.named.sum()}"
        )
    if _clearly_fewer(~old.confused, ~new.confused, CLEARLY_WORSE / 5):
        return (
            f"it takes {new.confused.sum()} people for others, "
            f"and the current pack {old.confused.sum()}"
        )
    return None


def _clearly_fewer(before: Flags, after: Flags, share: float = CLEARLY_WORSE) -> bool:
    """Whether `after` has fewer passes, by more than the share and by more than chance.

    Chance is ruled out by McNemar's test, at two standard deviations.
    """
    lost, won = int((before & ~after).sum()), int((after & ~before).sum())
    return lost - won > max(share * len(before), 2 * math.sqrt(lost + won))
