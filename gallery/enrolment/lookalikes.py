"""Pairs of enrolled people whom a door could take for each other."""

import numpy as np

from engine.packs.impostor_curve import ImpostorCurve
from gallery.head import Model
from gallery.site_calibration import calibrate
from gallery.store import GalleryStore
from gallery.thresholds import ThresholdFor

MAX_TEMPLATES = 20_000
"""A larger site is skipped. Every template is compared with every other, so the time grows with the
square of this."""

BLOCK_ROWS = 512
MARGIN = 0.02
"""Pairs that score this little below the threshold are listed too."""


def lookalikes(
    store: GalleryStore, model: Model, curve: ImpostorCurve, threshold_for: ThresholdFor, limit: int
) -> list[tuple[str, str, float]]:
    """Pairs at one site who score near or above its threshold, as (id, id, score), best first."""
    best: dict[tuple[str, str], float] = {}
    for site, count in store.count_templates().items():
        if not 1 < count <= MAX_TEMPLATES:
            continue
        packed = dict(store.scan_templates(model, site))
        vectors = np.frombuffer(b"".join(packed.values()), "<f4").reshape(-1, model.dimensions)
        owners = np.repeat(
            list(packed), [len(blob) // (4 * model.dimensions) for blob in packed.values()]
        )
        numbers = np.unique(owners, return_inverse=True)[1]
        min_score = threshold_for(curve, count, calibrate(store, model, site, curve).shift) - MARGIN
        for start in range(0, len(vectors), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            scores = np.where(numbers[rows, None] == numbers, -1, vectors[rows] @ vectors.T)
            nearest = zip(
                owners[rows], owners[scores.argmax(axis=1)], scores.max(axis=1), strict=True
            )
            for one, other, score in nearest:
                if score >= min_score:
                    pair = str(min(one, other)), str(max(one, other))
                    best[pair] = max(best.get(pair, 0), round(float(score), 3))
    return sorted(((*pair, score) for pair, score in best.items()), key=lambda row: -row[2])[:limit]
