"""Which passages teach, and which unknown faces carry a hint."""

import numpy as np
import pytest

from engine.arrays import normalised
from tests.support.doorway import ANA, BO, FRAME_S, OTHER_STRANGER, STRANGER, Door, like


@pytest.fixture
def door(curve):
    return Door(curve)


def test_a_lesson_holds_the_views_that_voted(door):
    face = like(ANA, 0.7)
    [decision] = door.show(FRAME_S, like(ANA, 0.4)).show(2, face).decisions
    assert (decision.lesson.person_id, decision.lesson.threshold) == ("ana", door.threshold)
    np.testing.assert_array_equal(decision.lesson.vectors, [face] * 3)


def test_a_name_that_was_nearly_another_s_teaches_nothing(door):
    [decision] = door.show(1, normalised(ANA + 0.9 * BO)).decisions
    assert (decision.passage.person_id, decision.lesson) == ("ana", None)


def test_a_track_that_has_shown_another_face_teaches_nothing(door):
    [decision] = door.show(FRAME_S, OTHER_STRANGER).show(2, ANA).decisions
    assert (decision.passage.person_id, decision.lesson) == ("ana", None)


@pytest.mark.parametrize(("rest", "teaches"), [(STRANGER, True), (OTHER_STRANGER, False)])
def test_a_track_in_doubt_teaches_only_if_its_face_is_surely_the_same(door, rest, teaches):
    door.show(FRAME_S, like(ANA, 0.6))
    [track] = door.analysis.finder.tracks
    track.in_doubt = True
    [decision] = door.show(1, like(ANA, 0.6, rest)).decisions
    assert (decision.passage.person_id, decision.lesson is not None) == ("ana", teaches)


def test_nothing_teaches_while_learning_is_off(door):
    door.replica.is_learning = False
    [decision] = door.show(1, ANA).decisions
    assert (decision.passage.person_id, decision.lesson) == ("ana", None)


@pytest.mark.parametrize(("short_by", "has_hint"), [(0.01, True), (0.07, True), (0.1, False)])
def test_an_unknown_that_fell_just_short_says_of_whom(door, short_by, has_hint):
    score = round(door.threshold - short_by, 3)
    [event] = door.show(1, like(ANA, score)).events()
    assert (event.type, event.person_id) == ("unknown", None)
    hint = event.model_dump().get("nearest")
    assert hint == ({"person_id": "ana", "score": score} if has_hint else None)
