from dataclasses import replace

import pytest

from engine.arrays import normalised
from engine.faces.quality import Flaw
from stream.scenes import BUILT_IN
from tests.support.doorway import ANA, AXES, BO, FRAME_S, OTHER_STRANGER, STRANGER, Door, like


@pytest.fixture
def door(curve):
    return Door(curve)


def test_someone_who_stays_gives_one_event_and_costs_little(door):
    assert door.show(60, ANA).outcome() == ["ana"]
    assert door.views < 40


def test_a_name_is_decided_in_the_frame_of_its_last_vote(door):
    assert door.show(2 * FRAME_S, ANA).decisions == []
    assert len(door.show(FRAME_S, ANA).decisions) == 1


def test_two_votes_are_no_name_and_no_stranger(door):
    assert door.show(2 * FRAME_S, ANA).outcome() == []
    assert [track_end.skipped for track_end in door.track_ends] == ["too_brief"]


def test_votes_must_fall_inside_the_window(door):
    for _ in range(5):
        door.show(FRAME_S, ANA).show(1.2, Flaw.BLURRED)
    assert "ana" not in door.outcome()


@pytest.mark.parametrize(("excess", "expected"), [(0.01, "ana"), (-0.01, None)])
def test_the_threshold_divides(door, excess, expected):
    assert door.show(3, like(ANA, door.threshold + excess)).outcome() == [expected]


def test_a_face_between_two_people_gets_neither_name(door):
    assert door.show(3, normalised(ANA + 0.97 * BO)).outcome() == [None]


@pytest.mark.parametrize("turned_away_s", [0, 1.5, 5])
def test_standing_there_for_long_wins_no_name(door, turned_away_s):
    door.show(30, like(ANA, door.threshold - 0.05)).show(turned_away_s)
    assert door.show(5, like(ANA, door.threshold + 0.01)).outcome() == [None]


@pytest.mark.parametrize(("away_s", "events"), [(0.5, 1), (6, 1), (12, 2)])
@pytest.mark.parametrize(("face", "name"), [(ANA, "ana"), (STRANGER, None)])
def test_a_short_absence_does_not_end_a_passage(door, face, name, away_s, events):
    assert door.show(2, face).show(away_s).show(2, None, face).outcome() == [name] * events


def test_a_track_that_jumps_to_another_face_is_split(door):
    assert door.show(1, ANA).show(3, BO).show(3, STRANGER).outcome() == ["ana", "bo", None]


def test_one_view_like_the_last_passer_does_not_hide_the_next(door):
    door.show(2, ANA).show(2).show(FRAME_S, like(ANA, door.threshold + 0.01))
    assert door.show(1.5, BO).outcome() == ["ana", "bo"]


def test_votes_do_not_pass_to_the_next_face_on_a_track(door):
    assert door.show(2 * FRAME_S, ANA).show(2, STRANGER).outcome().count("ana") == 0


def test_a_poor_view_before_the_name_gives_no_unknown(door):
    assert door.show(1.5, like(ANA, 0.35)).show(1.5).show(1, like(ANA, 0.7)).outcome() == ["ana"]


def test_two_strangers_are_two_events(door):
    assert door.show(2, STRANGER, OTHER_STRANGER).outcome() == [None, None]


def test_a_stranger_who_lingers_is_reported_while_in_view_and_once(door):
    assert len(door.show(6, STRANGER).decisions) == 1
    assert door.show(60, STRANGER).outcome() == [None]


def test_a_face_never_seen_well_is_counted_by_its_reason(door):
    assert door.show(2, Flaw.TOO_SMALL).show(1, Flaw.DARK).outcome() == []
    assert [track_end.skipped for track_end in door.track_ends] == [Flaw.DARK]


def test_someone_erased_while_in_view_becomes_unknown(door):
    door.show(9, ANA).gallery.update({"ana": AXES[:0]})
    assert door.show(8, ANA).outcome() == ["ana", None]


def test_thresholds_follow_the_gallery_from_a_floor(curve):
    attendance, access = BUILT_IN["attendance"], BUILT_IN["access"]
    assert attendance.threshold_for(curve, 1) == attendance.threshold_for(curve, 200)
    assert attendance.threshold_for(curve, 1) == pytest.approx(0.48, abs=0.015)
    assert access.threshold_for(curve, 1) == curve.score_at(1e-7) > 0.55
    assert attendance.threshold_for(curve, 10_000) == access.threshold_for(curve, 1000)
    assert not attendance.extrapolated(curve, 200)
    assert attendance.extrapolated(curve, 10_000)
    assert replace(access, threshold=0.4).threshold_for(curve, 10**6) == 0.4


def test_a_poorly_seen_face_whose_track_a_passer_takes_over_hides_no_passage(door):
    door.show(2, ANA).show(5).show(15, None, Flaw.BLURRED).show(2, None, ANA)
    assert door.outcome() == ["ana", "ana"]
    first, second = (decision.passage for decision in door.decisions)
    assert second.first_s - first.last_s > BUILT_IN["attendance"].passage_gap_s


def test_a_poorly_seen_face_that_takes_over_a_passers_track_hides_no_passage(door):
    door.show(2, ANA).show(20, Flaw.BLURRED).show(2, Flaw.BLURRED, ANA)
    assert door.outcome() == ["ana", "ana"]


def test_turning_away_for_long_on_one_track_gives_one_event(door):
    door.show(2, ANA).show(60, Flaw.TURNED_AWAY).show(2, ANA).show(3).show(2, None, ANA)
    assert door.outcome() == ["ana"]
