"""`doorpost run NAME=URL`."""

from dataclasses import replace

import pytest

from common.errors import UsageError
from doorpost.cli.run import _cameras
from doorpost.settings import Settings

FRONT = {"url": "rtsp://a.example/1", "direction": "in", "site": "plant", "username": "viewer"}


def cameras(*urls, **more):
    return _cameras(Settings(cameras={"front": FRONT | more}), list(urls), None)


def test_a_configured_camera_keeps_all_but_its_address():
    [configured], [moved] = cameras(), cameras("front=rtsp://b.example/2")
    assert moved.address.target == "rtsp://viewer:@b.example/2"
    assert replace(moved, address=configured.address) == configured
    assert (moved.site, moved.direction) == ("plant", "in")


@pytest.mark.parametrize(("url", "login"), [("webcam:0", None), ("rtsp://u:p@b.example", "u:p")])
def test_an_address_that_needs_no_configured_login_gets_none(tmp_path, url, login):
    [camera] = cameras(f"front={url}", password_file=tmp_path / "missing")
    assert (camera.address.login, camera.site) == (login, "plant")


def test_a_mistyped_name_or_address_is_pointed_out(caplog):
    [camera] = cameras("frnot=rtsp://b.example/2")
    assert (camera.site, "Did you mean front?" in caplog.text) == ("default", True)
    with pytest.raises(UsageError, match="Camera front: the URL must begin"):
        cameras("front=ftp://b.example")
