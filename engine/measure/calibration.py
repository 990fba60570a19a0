"""Measuring a model's impostor curve from vectors of labelled people."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats, Ints
from engine.errors import EngineError
from engine.packs.impostor_curve import CurvePoint, ImpostorCurve, sigmas

MIN_PEOPLE = 30
MAX_PHOTOS = 20_000
"""Every photo is compared with every other, so the time grows with the square of this."""

MIN_PAIRS_OF_PEOPLE = 30
"""A rate counts as measured if this many pairs of *people* exceed its score. By the rule of 30,
the true rate is then within 30% at 90% confidence. Photos of one pair are not independent."""

RATES = (0.5, 0.2, *(10 ** (-half / 2) for half in range(2, 19)))
BINS = 4000
BLOCK_ROWS = 512
ALL_ALIKE = (
    "This model scores all of these people alike. Check the pack's preprocessing, "
    "and that each folder holds a different person."
)


@dataclass(frozen=True)
class SuspectPair:
    """Two people whose photos are too alike for strangers: a wrong label, a duplicate, or twins."""

    people: tuple[str, str]
    score: float


@dataclass(frozen=True)
class Calibration:
    """An impostor curve, and what else was found while measuring it."""

    curve: ImpostorCurve
    suspects: list[SuspectPair]
    """Pairs that were left out of the curve, most alike first."""
    genuine_counts: Ints
    """A histogram of the scores between photos of the same person, in BINS bins from -1 to 1."""

    def true_accept_rate(self, threshold: float) -> float | None:
        """The share of pairs of one person that pass, or None if nobody has two photos."""
        total = self.genuine_counts.sum()
        passed = self.genuine_counts[_bins(np.array([threshold], np.float32))[0] :].sum()
        return float(passed / total) if total else None


def calibrate(vectors: Floats, person_ids: Sequence[str], source: str) -> Calibration:
    """Measures the impostor curve over every pair of photos of different people.

    `vectors` is (photos, dimensions), of unit length, and `person_ids` has one id for each row.
    `source` describes the photos, and is stored with the curve.
    """
    names, labels = np.unique(np.array(person_ids, str), return_inverse=True)
    if len(names) < MIN_PEOPLE:
        raise EngineError(
            f"Calibration needs usable photos of at least {MIN_PEOPLE} people, and a few hundred "
            f"to be exact. These show {len(names)}."
        )
    pairs = _Pairs(vectors, labels)
    genuine, impostor = pairs.histograms(without=np.empty(0, np.int64))

    suspect_codes, suspect_scores = pairs.best_above(_outlier_score(impostor))
    _, impostor = pairs.histograms(without=suspect_codes)
    total = int(impostor.sum())
    if total < MIN_PAIRS_OF_PEOPLE:
        raise EngineError(ALL_ALIKE)

    # The curve ends at the last score that MIN_PAIRS_OF_PEOPLE pairs of people reach. Two people
    # make at most (photos each)² pairs of photos, so the top `reach` pairs include them all.
    reach = MIN_PAIRS_OF_PEOPLE * int(np.bincount(labels).max()) ** 2
    codes, best = pairs.best_above(_score_at(impostor, min(reach / total, 0.5)))
    strongest = np.sort(best[~np.isin(codes, suspect_codes)])[::-1][:MIN_PAIRS_OF_PEOPLE]
    last_rate = impostor[_bins(strongest[-1:])[0] :].sum() / total

    rates = [rate for rate in RATES if rate > 2 * last_rate] + [float(last_rate)]
    points = [
        CurvePoint(rate=float(f"{rate:.3g}"), score=round(_score_at(impostor, rate), 4))
        for rate in rates
    ]
    if len(points) < 2 or len({point.score for point in points}) < len(points):
        raise EngineError(ALL_ALIKE)
    suspects = []
    for code, score in zip(suspect_codes, suspect_scores, strict=True):
        first, second = divmod(code, len(labels))
        suspects.append(SuspectPair((str(names[first]), str(names[second])), float(score)))
    curve = ImpostorCurve(source=source, people=len(names), pairs=total, points=tuple(points))
    return Calibration(curve, sorted(suspects, key=lambda s: -s.score), genuine)


def _outlier_score(counts: Ints) -> float:
    """The score that nine in ten data sets of this size would not reach between strangers.

    It is projected from the bulk of the scores, which a few wrong labels cannot move.
    """
    median, high = _score_at(counts, 0.5), _score_at(counts, 0.02)
    # The extra 10% allows for a tail that is heavier than the normal one.
    spread = 1.1 * (high - median) / sigmas(0.02)
    return median + spread * sigmas(0.1 / counts.sum())


def _bins(scores: Floats) -> Ints:
    return np.asarray(np.clip((scores + 1) * (BINS / 2), 0, BINS - 1), np.int64)


def _score_at(counts: Ints, rate: float) -> float:
    """The score that this share of a histogram's counts exceeds."""
    from_top = int(np.searchsorted(np.cumsum(counts[::-1]), rate * counts.sum()))
    return 1 - (from_top + 0.5) * 2 / BINS


class _Pairs:
    """All pairs of photos, a block at a time. A pair of people is coded as one integer."""

    def __init__(self, vectors: Floats, labels: Ints) -> None:
        order = np.argsort(labels, kind="stable")
        self._vectors, self._labels = vectors[order], labels[order]

    def histograms(self, without: Ints) -> tuple[Ints, Ints]:
        """The genuine and the impostor scores. `without` lists pairs of people to leave out."""
        genuine, impostor = np.zeros((2, BINS), np.int64)
        for scores, codes, same in self._blocks():
            genuine += np.bincount(_bins(scores[same]), minlength=BINS)
            counted = ~same & ~np.isin(codes, without)
            impostor += np.bincount(_bins(scores[counted]), minlength=BINS)
        return genuine, impostor

    def best_above(self, floor: float) -> tuple[Ints, Floats]:
        """The pairs of different people who exceed a score, and the best score of each."""
        best: dict[int, float] = {}
        for scores, codes, same in self._blocks():
            high = ~same & (scores > floor)
            for code, score in zip(codes[high].tolist(), scores[high].tolist(), strict=True):
                best[code] = max(score, best.get(code, -1))
        return np.array(list(best), np.int64), np.array(list(best.values()), np.float32)

    def _blocks(self) -> Iterator[tuple[Floats, Ints, NDArray[np.bool_]]]:
        count = len(self._labels)
        for start in range(0, count, BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            scores = self._vectors[rows] @ self._vectors[start:].T
            later = np.triu(np.ones(scores.shape, bool), 1)
            first, second = self._labels[rows, None], self._labels[None, start:]
            yield scores[later], (first * count + second)[later], (first == second)[later]
