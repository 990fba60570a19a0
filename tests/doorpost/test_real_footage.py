"""Accuracy on a real doorway, where that footage is at hand."""

import pytest

from bench.clips import Truth


@pytest.mark.parametrize("half", ["people", "strangers"])
def test_the_door_clip(doorpost, outside, half):
    door = outside("TEST_DATA_DIR", "door")
    enrolled = [row["person_id"] for row in doorpost.json("enroll", door / half, "--json")]
    score = Truth(door / "truth.csv").score(doorpost.json("scan", door / "door.mp4"), enrolled)
    assert (score.named, score.wrong, score.repeats) == (12, 0, 0)
    assert score.reported >= 10
    assert score.surplus_unknown <= 2
