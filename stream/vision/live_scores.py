"""Liveness scores that are worked out only once one is asked for, and then many at a time."""

from collections.abc import Sequence
from itertools import islice
from weakref import WeakKeyDictionary

from prometheus_client import Histogram

from engine.arrays import Pixels
from engine.faces.liveness import LivenessModels


class LiveScore:
    """Called, it gives the probability that one view shows a live face."""

    def __init__(self, scores: "LiveScores") -> None:
        self._scores = scores
        self.value: float | None = None

    def __call__(self) -> float:
        if self.value is None:
            self.value = self._scores.work_out(self)
        return self.value


class LiveScores:
    """The views of all cameras whose scores may be asked for. Most never are.

    Asking for one fills the models' batch with the newest of the others. On a CPU a batch is one
    view, so nothing runs unasked.
    """

    def __init__(self, models: LivenessModels, stage: Histogram) -> None:
        self.models = models
        self._stage = stage
        # Weak, so that a view's pixels go when its face does.
        self._waiting: WeakKeyDictionary[LiveScore, Sequence[Pixels]] = WeakKeyDictionary()

    def defer(self, surroundings_bgr: Sequence[Pixels]) -> LiveScore:
        score = LiveScore(self)
        self._waiting[score] = surroundings_bgr
        return score

    def work_out(self, asked: LiveScore) -> float:
        newest = (score for score in reversed(list(self._waiting)) if score is not asked)
        others = list(islice(newest, self.models.batch_size - 1))
        with self._stage.time():
            value, *rest = self.models.scores([self._waiting.pop(s) for s in (asked, *others)])
        for score, its_value in zip(others, rest, strict=True):
            score.value = its_value
        return value
