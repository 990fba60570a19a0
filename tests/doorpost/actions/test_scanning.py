"""How a recording is set up for its scan."""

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
