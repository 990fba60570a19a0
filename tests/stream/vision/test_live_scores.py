from types import SimpleNamespace

import pytest

from stream.metrics import Metrics
from stream.vision.live_scores import LiveScores


def scores_of(batch_size, runs):
    """Each view is a number, which is also its score."""
    models = SimpleNamespace(
        batch_size=batch_size, scores=lambda views: runs.append(views) or views
    )
    return LiveScores(models, Metrics().stage["liveness"])


@pytest.mark.parametrize(
    ("batch_size", "expected"), [(1, [[1], [4], [0]]), (3, [[1, 4, 3], [0, 2]])]
)
def test_a_score_that_is_asked_for_fills_its_batch_with_the_newest(batch_size, expected):
    scores = scores_of(batch_size, runs := [])
    deferred = [scores.defer(view) for view in range(5)]
    assert [deferred[view]() for view in (1, 4, 1, 0)] == [1, 4, 1, 0]
    assert runs == expected


def test_the_view_of_a_face_that_is_gone_is_not_kept():
    scores = scores_of(4, runs := [])
    scores.defer(1)
    scores.defer(2)()
    assert runs == [[2]]
