"""Accuracy on a real doorway and on real prints, where that footage is at hand."""

import pytest

from bench.clips import Truth
from bench.films import refilmed
from bench.pictures import ABOVE_HEADS_XYWH, BEHIND_PASSERS_XYWH, grey, warmer, with_portrait


@pytest.mark.parametrize("half", ["people", "strangers"])
def test_the_door_clip(doorpost, outside, liveness_models, half):
    doorpost.check_liveness()
    door = outside("TEST_DATA_DIR", "door")
    enrolled = [row["person_id"] for row in doorpost.json("enroll", door / half, "--json")]
    score = Truth(door / "truth.csv").score(doorpost.json("scan", door / "door.mp4"), enrolled)
    assert (score.named, score.wrong, score.repeats) == (12, 0, 0)
    assert score.spoofs == 0
    assert score.reported >= 10
    assert score.surplus_unknown <= 2


def test_no_print_is_named_and_the_people_themselves_are(doorpost, outside, liveness_models):
    folder = outside("TEST_DATA_DIR", "prints")
    doorpost.check_liveness()("enroll", folder / "people")
    events, truth = doorpost.json("scan", folder / "prints.mp4"), Truth(folder / "prints.csv")
    assert sum(event["type"] == "recognized" for event in events) <= 1
    assert truth.count_turns(events, type="spoof") >= 41
    assert sum(event["type"] == "spoof" for event in events) <= 42
    events, truth = doorpost.json("scan", folder / "live.mp4"), Truth(folder / "live.csv")
    assert truth.count_turns(events, type="recognized", liveness="live") >= 23


@pytest.mark.long
def test_a_warm_white_balance_passes_no_print(doorpost, outside, liveness_models, tmp_path):
    folder = outside("TEST_DATA_DIR", "prints")
    doorpost.check_liveness()("enroll", folder / "people")
    events = doorpost.json("scan", refilmed(folder / "prints.mp4", tmp_path / "a.mp4", warmer))
    assert sum(event["type"] == "recognized" for event in events) <= 1
    assert sum(event["type"] == "spoof" for event in events) >= 40


@pytest.mark.long
def test_a_grey_picture_is_named_unchecked(doorpost, outside, liveness_models, tmp_path):
    door = outside("TEST_DATA_DIR", "door")
    doorpost.check_liveness()("enroll", door / "people")
    events = doorpost.json("scan", refilmed(door / "door.mp4", tmp_path / "a.mp4", grey))
    assert [event["liveness"] for event in events if event["person_id"]] == ["unchecked"] * 12


@pytest.mark.long
@pytest.mark.parametrize("place", [ABOVE_HEADS_XYWH, BEHIND_PASSERS_XYWH], ids=["high", "covered"])
def test_a_portrait_at_the_door_leaves_one_event_for_the_walker(
    doorpost, outside, liveness_models, tmp_path, place
):
    door = outside("TEST_DATA_DIR", "door")
    enrolled = doorpost.check_liveness().json("enroll", door / "people", "--json")
    hung = with_portrait(max((door / "people").iterdir()), place)
    events = doorpost.json("scan", refilmed(door / "door.mp4", tmp_path / "a.mp4", hung))
    score = Truth(door / "truth.csv").score(events, [row["person_id"] for row in enrolled])
    assert (score.named, score.wrong, score.repeats, score.spoofs) == (12, 0, 0, 0)


@pytest.mark.long
def test_a_site_of_women_gets_a_threshold_of_its_own(doorpost, outside):
    women = outside("TEST_DATA_DIR", "women")
    enrolled = [
        row["person_id"] for row in doorpost.json("enroll", women / "people", "--json", status=1)
    ]
    assert "because its people look alike" in doorpost("status").stdout
    score = Truth(women / "parade.csv").score(doorpost.json("scan", women / "parade.mp4"), enrolled)
    assert score.wrong <= 1
    assert score.named >= 100
