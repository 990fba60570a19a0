"""The one thing to change, from a face's verdict and figures."""

from dataclasses import replace

import pytest

from stream.decide.walk_advice import Circumstances, Cure, Figures, Verdict, advise, weaknesses
from stream.scenes import BUILT_IN
from stream.skip_reasons import SKIP_CURES

GOOD = Figures(width_px=90, brightness=110, turn_deg=10, sharpness=0.5)
SMALL, DARK, WASHED_OUT = {"width_px": 35}, {"brightness": 20}, {"brightness": 240}
TURNED, SOFT = {"turn_deg": 32}, {"sharpness": 0.29}
NO_LANDMARKS = {"turn_deg": None, "sharpness": None}


def advice(verdict, figures=None, scene="attendance", **circumstances):
    weak = weaknesses(replace(GOOD, **figures or {}), BUILT_IN[scene].limits)
    return advise(Verdict(verdict), weak, Circumstances(**circumstances))


@pytest.mark.parametrize("verdict", ["recognized", "unknown", "unclear", "too_brief"])
@pytest.mark.parametrize(
    ("figures", "cure"),
    [
        (SMALL, Cure.ZOOM),
        (DARK, Cure.MORE_LIGHT),
        (WASHED_OUT, Cure.LESS_LIGHT),
        (TURNED, Cure.AIM),
        (SOFT, Cure.SHARPEN),
        (DARK | SMALL | SOFT, Cure.MORE_LIGHT),
        (SMALL | TURNED | SOFT, Cure.ZOOM),
        (DARK | NO_LANDMARKS, Cure.MORE_LIGHT),
    ],
)
def test_a_weak_measure_is_cured_and_a_cause_before_its_symptoms(verdict, figures, cure):
    assert advice(verdict, figures) is cure


def test_weak_depends_on_the_scene():
    assert advice("recognized", {"width_px": 50}) is None
    assert advice("recognized", {"width_px": 50}, "access") is Cure.ZOOM


@pytest.mark.parametrize("reason", SKIP_CURES)
def test_every_reason_to_skip_a_face_has_a_cure_of_its_own(reason):
    assert [other for other in SKIP_CURES if advice(other) is advice(reason)] == [reason]
    assert advice(reason)


def test_a_flaw_gives_way_only_to_its_causes():
    assert advice("blurred", SOFT | TURNED) is Cure.SHARPEN
    assert advice("blurred", SOFT | SMALL) is Cure.ZOOM
    assert advice("spoof", TURNED) is Cure.REAL_PERSON
    assert advice("spoof", DARK) is Cure.MORE_LIGHT


def test_no_change_to_the_picture_is_advised_where_none_would_help():
    assert advice("outside_zone", DARK) is Cure.ZONE
    assert advice("too_brief", DARK, cut_short_by_zone=True) is Cure.ZONE
    assert advice("unknown", DARK, nobody_enrolled=True) is Cure.ENROL
    assert advice("unknown", DARK, fits_two=True, came_close=True) is Cure.TWO_PEOPLE


def test_an_unknown_face_in_a_good_picture_points_to_the_photo():
    assert advice("unknown", came_close=True) is Cure.NEW_PHOTO
    assert advice("unknown") is Cure.CHECK_PERSON
