"""A camera's substream, as it is read from the settings."""

import pytest

from doorpost.settings import Settings
from stream.cameras import CameraSettings
from stream.scenes import DEFAULT_SCENE

MAIN, SMALL = "rtsp://door/main", "rtsp://door/small"


def resolved(**keys):
    return CameraSettings(**keys).resolve("door", Settings().scene(DEFAULT_SCENE))


@pytest.mark.parametrize(
    "keys",
    [
        {"url": MAIN, "username": "admin", "password": "p@ss:%41"},
        {"url": "rtsp://admin:p%40ss:%2541@door/main"},
    ],
)
def test_the_substream_gets_the_cameras_login(keys):
    camera = resolved(**keys, substream=SMALL)
    assert camera.substream.target == "rtsp://admin:p%40ss%3A%2541@door/small"
    assert "%40ss" not in repr(camera)


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({"url": "door.mp4", "substream": SMALL}, "only a network camera"),
        ({"url": MAIN, "substream": "/etc/passwd"}, "must be a URL"),
        ({"url": MAIN, "substream": "ftp://a:secret@door/"}, "^substream: the URL must begin"),
        ({"url": "rtsp://a:b@door/main", "substream": "rtsp://relay/small"}, "the same host"),
        ({"url": "rtsp://a:b@door/main", "substream": "rtsp://c:d@door/small"}, "its own"),
        ({"url": MAIN, "substream": MAIN}, "main stream again"),
        ({"url": "rtsps://door/main", "tls_verify": True, "substream": SMALL}, "needs TLS"),
    ],
)
def test_a_substream_that_cannot_serve_is_refused(keys, fault):
    with pytest.raises(ValueError, match=fault):
        resolved(**keys)


def test_a_substream_changes_neither_the_lease_nor_what_hosts_compare():
    plain, with_small = ({"url": MAIN}, {"url": MAIN, "substream": SMALL})
    assert resolved(**plain).lease == resolved(**with_small).lease
    for keys in (plain, with_small):
        assert Settings(cameras={"door": keys}).digests()["cameras.door"] == "09bb"


def test_a_camera_at_another_address_loses_its_substream():
    assert CameraSettings(url=MAIN, substream=SMALL).with_url("door.mp4").substream is None
