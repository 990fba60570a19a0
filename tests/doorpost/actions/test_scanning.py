"""How a recording is set up for its scan."""

from collections import Counter
from pathlib import Path

import pytest

from doorpost.actions import scanning
from doorpost.settings import Settings


@pytest.mark.parametrize("scene", [None, "attendance"])
@pytest.mark.parametrize("is_recorded", [False, True])
def test_footage_for_the_record_never_rests_so_that_damage_shows(scene, is_recorded):
    settings = Settings(cameras={"front": {"url": "rtsp://door/main"}})
    camera = scanning.camera_for(settings, Path("a.mp4"), "front", scene, is_recorded=is_recorded)
    assert camera.may_rest is not is_recorded


def test_faces_that_gave_no_event_get_their_cause_with_the_commonest_first():
    skipped = Counter(blurred=1, too_small=2)
    small, blurred = scanning.advice(skipped, has_events=True)
    assert small.startswith("Faces skipped as too small: 2. Zoom in")
    assert blurred.startswith("Faces skipped as blurred: 1.")
    assert scanning.advice(Counter(), has_events=False) == [scanning.NO_EVENTS]
