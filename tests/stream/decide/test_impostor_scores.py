import numpy as np
import pytest

from engine.arrays import normalised
from gallery.search.index import Match
from stream.decide import impostor_scores as impostor_scores
from stream.decide.impostor_scores import ImpostorScores
from stream.decide.voting import Observation, TrackVotes
from stream.scenes import BUILT_IN
from tests.support.doorway import OTHER_STRANGER, STRANGER, Door

SCENE = BUILT_IN["attendance"]


def observed_face(number, vector, points_at=None, named=False):
    face = TrackVotes(SCENE, number, 0, 0, (0, 0, 1, 1), person_id=points_at if named else None)
    match = Match(((points_at or f"p{number}", 0.3),))
    face.add(Observation(0, 0, (0, 0, 1, 1), 50, normalised(np.float32(vector)), match, 0.5))
    return face


def pair(score):
    return [observed_face(1, [1, 0]), observed_face(2, [score, np.sqrt(1 - score**2)])]


@pytest.fixture
def measure(redis, curve):
    def measure(scores, model_id="model-1"):
        scorer = ImpostorScores("front", model_id, curve)
        for score in scores:
            scorer.count_pairs(pair(score), time_s=0)
        scorer.sync(redis)
        return scorer.measured

    return measure


def strangers(curve, count, shift=0):
    rates = np.random.default_rng(0).uniform(1e-4, 0.5, count // 2)
    upper = np.array([curve.score_at(rate) for rate in rates])
    return np.concatenate([upper, 2 * curve.score_at(0.5) - upper]) + shift


def test_a_camera_like_the_curve_gets_no_rise_whatever_its_outliers(measure, curve):
    assert measure([*strangers(curve, 1000), *[0.41] * 10, *[0.9] * 200]).shift == 0


def test_a_poor_camera_needs_enough_pairs_and_is_remembered_until_reset(measure, redis, curve):
    assert measure(strangers(curve, 200, shift=0.1)).shift == 0
    assert measure(strangers(curve, 2000, shift=0.1)).shift == pytest.approx(0.09, abs=0.015)
    assert measure([]).shift > 0
    assert measure([], model_id="model-2").pairs == 0
    assert impostor_scores.reset(redis, "front")
    assert measure([]).pairs == 0


def test_a_pair_counts_once_and_a_reflection_never(redis, curve):
    scorer, two = ImpostorScores("front", "model-1", curve), pair(0.1)
    for _ in range(50):
        scorer.count_pairs(two, time_s=0)
    scorer.count_pairs(
        [observed_face(3, [1, 0], "ana", named=True), observed_face(4, [0.3, 1], "ana")], time_s=0
    )
    scorer.count_pairs(pair(0.1), time_s=1)
    scorer.sync(redis)
    assert scorer.measured.pairs == 1


def test_the_pipeline_counts_two_faces_in_one_frame_as_a_pair(redis, curve):
    scorer = Door(curve).show(2, STRANGER, OTHER_STRANGER).analysis.impostor_scores
    scorer.sync(redis)
    assert scorer.measured.pairs == 1


def test_the_threshold_rises_with_the_shift_and_never_falls(curve):
    own = SCENE.threshold_for(curve, 1000)
    assert SCENE.threshold_for(curve, 1000, camera_shift=0.05) == pytest.approx(own + 0.05)
    assert SCENE.threshold_for(curve, 5, camera_shift=0.02) == SCENE.threshold_for(curve, 5)
