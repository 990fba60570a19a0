"""What the liveness scores of a face's views make of its name."""

from dataclasses import replace
from functools import partial
from itertools import product

import pytest

from gallery.access import AccessRule, Permit
from stream.decide.liveness import SUSPICION, Liveness, judge
from stream.scenes import BUILT_IN
from tests.support.doorway import ANA, BO, FRAME_S, STRANGER, Door, Judged, like

PRINT, DOUBTFUL, AT_NIGHT = Judged(ANA, 0.02), Judged(ANA, 0.4), Judged(ANA, None)
NAMED, REFUSED = ("recognized", "ana", "live"), ("spoof", "ana", "spoof")


@pytest.fixture
def door(curve):
    return Door(curve)


def seen(door):
    return [(event.type, event.person_id, event.liveness) for event in door.events()]


def test_a_live_face_is_named_as_soon_as_it_has_its_votes(door):
    assert len(door.show(3 * FRAME_S, ANA).decisions) == 1
    assert seen(door) == [NAMED]


def test_only_the_views_that_earn_a_name_are_judged(door):
    assert door.show(20, STRANGER, like(BO, door.threshold - 0.02)).judged == 0
    assert door.show(5).show(20, Judged(ANA, 0.6)).judged == 3


def test_a_view_is_not_judged_once_no_score_could_undo_the_pass(door):
    assert door.show(2, Judged(ANA, 0.8)).judged == 2
    assert seen(door) == [NAMED]


@pytest.mark.parametrize(("is_suspect", "needed"), [(False, 0), (True, SUSPICION)])
def test_stopping_early_passes_just_what_all_the_scores_would(is_suspect, needed):
    for scores in product([0, 0.33, 0.71, 0.99], repeat=4):
        verdict = judge([partial(float, s) for s in scores], is_suspect=is_suspect, is_final=True)
        assert (verdict is Liveness.LIVE) == (sum(scores) - 2 > needed)


@pytest.mark.parametrize("held_s", [3 * FRAME_S, 2, 90])
@pytest.mark.parametrize("picture", [PRINT, DOUBTFUL], ids=["clearly", "barely"])
def test_a_picture_gives_one_spoof_and_no_name(door, picture, held_s):
    assert seen(door.show(held_s, picture)) == [REFUSED]
    assert [each.lesson for each in door.decisions] == [None]


def test_one_lucky_view_passes_no_picture(door):
    assert seen(door.show(2 * FRAME_S, PRINT).show(FRAME_S, ANA).show(2, PRINT)) == [REFUSED]


def test_a_face_that_scores_better_as_it_comes_nearer_is_named(door):
    assert seen(door.show(0.5, DOUBTFUL).show(1, ANA)) == [NAMED]


def test_showing_a_picture_again_gives_no_fresh_chance(door):
    door.show(1, PRINT).show(3).show(3 * FRAME_S, None, Judged(ANA, 0.6))
    assert seen(door) == [REFUSED]


@pytest.mark.parametrize("away_s", [0, 3])
def test_a_picture_does_not_hide_its_person(door, away_s):
    door.show(2, PRINT).show(away_s).show(2, None if away_s else PRINT, ANA)
    assert seen(door) == [REFUSED, NAMED]


def test_a_person_who_takes_over_the_track_of_their_picture_is_named(door):
    door.show(2, PRINT)
    [track] = door.analysis.finder.tracks
    track.in_doubt = True
    assert seen(door.show(2, ANA)) == [REFUSED, NAMED]


def test_a_picture_does_not_keep_its_person_s_passage_open(door):
    door.show(2, ANA).show(2).show(30, None, PRINT).show(2, ANA, PRINT)
    assert seen(door) == [NAMED, REFUSED, NAMED]


def test_a_reflection_beside_its_person_is_no_spoof(door):
    assert seen(door.show(1, ANA).show(2, ANA, PRINT)) == [NAMED]


def test_a_brief_passer_is_judged_on_the_views_that_the_scene_asks_for(curve):
    door = Door(curve, replace(BUILT_IN["attendance"], votes=2))
    assert seen(door.show(2 * FRAME_S, ANA)) == [NAMED]


def test_someone_who_is_erased_while_in_doubt_gives_no_spoof(door):
    door.show(0.5, DOUBTFUL).gallery.update({"ana": ANA[None][:0]})
    assert not any(event.person_id or event.nearest for event in door.events())


@pytest.mark.parametrize(
    ("is_on", "face", "liveness", "access", "teaches"),
    [
        (True, ANA, "live", "allowed", True),
        (True, PRINT, "spoof", "denied", False),
        (True, AT_NIGHT, "unchecked", "denied", False),
        (False, PRINT, "unchecked", "allowed", True),
    ],
)
def test_access_and_learning_need_a_live_face_where_the_check_is_on(
    curve, is_on, face, liveness, access, teaches
):
    scene = replace(BUILT_IN["access"], liveness=is_on)
    door = Door(curve, scene, access=(AccessRule(groups=["staff"]),))
    door.replica.permit = lambda _: Permit(groups=("staff",))
    [event] = door.show(1, face).events()
    assert (event.person_id, event.liveness, event.access) == ("ana", liveness, access)
    assert (door.decisions[0].lesson is not None) == teaches
