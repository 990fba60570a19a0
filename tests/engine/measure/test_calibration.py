import numpy as np
import pytest

from engine.arrays import normalised
from engine.errors import EngineError
from engine.measure.calibration import calibrate
from engine.packs.impostor_curve import sigmas

DIMENSIONS = 256


def people(count, photos=2):
    """Random people. Strangers' cosines are near normal, with a deviation of 1 / sqrt(256)."""
    random = np.random.default_rng(0)
    centres = random.normal(size=(count, 1, DIMENSIONS))
    vectors = centres + 0.7 * random.normal(size=(count, photos, DIMENSIONS))
    labels = [f"p{number}" for number in range(count) for _ in range(photos)]
    return normalised(vectors.reshape(-1, DIMENSIONS)), labels


def test_the_curve_follows_a_known_distribution():
    result = calibrate(*people(600), "test")
    assert not result.suspects
    for rate in (1e-2, 1e-3, 1e-4):
        assert result.curve.score_at(rate) == pytest.approx(sigmas(rate) / 16, abs=0.01)
    assert result.true_accept_rate(0.3) == 1
    assert result.true_accept_rate(0.9) == 0


def test_beyond_the_data_the_curve_errs_on_the_safe_side():
    curve = calibrate(*people(100), "test").curve
    assert 1e-4 < curve.supported_rate < 1e-2
    assert curve.score_at(1e-8) > sigmas(1e-8) / 16


def test_wrong_labels_are_named_and_do_not_bend_the_curve():
    vectors, labels = people(300, photos=4)
    clean = calibrate(vectors, labels, "test").curve
    for row in range(0, 80, 8):
        labels[row] = f"p{200 + row}"
    result = calibrate(vectors, labels, "test")
    assert {frozenset(each.people) for each in result.suspects} == {
        frozenset((f"p{row // 4}", f"p{200 + row}")) for row in range(0, 80, 8)
    }
    assert result.curve.score_at(1e-6) == pytest.approx(clean.score_at(1e-6), abs=0.01)


def test_too_few_people_and_a_collapsed_model_are_refused():
    with pytest.raises(EngineError, match="at least 30 people"):
        calibrate(*people(10), "test")
    vectors, labels = people(40)
    with pytest.raises(EngineError, match="alike"):
        calibrate(vectors[[0] * len(vectors)], labels, "test")
