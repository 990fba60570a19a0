"""Finding and trying a camera through the API."""

import base64
import itertools
import json
from contextlib import ExitStack, closing, contextmanager

import cv2
import numpy as np
import pytest

from bench.mediamtx import free_port
from doorpost.actions import camera_trials
from doorpost.demo.footage import hallway
from doorpost.demo.rtsp import Session, SimulatedCamera
from stream.address import Address
from stream.capture import cures
from stream.capture.login_throttle import LoginThrottle
from tests.support.cameras import Mjpeg, digest, serving
from tests.support.onvif import onvif_device
from tests.support.served import served
from tests.support.waiting import wait_until

LOGIN = {"username": "viewer", "password": "hunter#2"}


@pytest.fixture
def admin(site):
    with served(site) as client_of:
        yield client_of("ada", "admin")
    wait_until(lambda: camera_trials._slots._value == camera_trials.MAX_AT_ONCE)


@contextmanager
def trial(client, url, name=None, **value):
    body = {"name": name, "value": {"url": url, **value}}
    with client.stream("POST", "/camera-trials", json=body) as reply:
        assert reply.status_code == 200, reply.read()
        yield (json.loads(line[5:]) for line in reply.iter_lines() if line.startswith("data:"))


def first_news(client, url, name=None, **value):
    with trial(client, url, name, **value) as news:
        return next(news)


def find(client, address, **login):
    return client.post("/camera-streams", json={"host": address, **LOGIN, **login})


def test_a_camera_is_found_and_measured_and_its_password_is_kept_nowhere(admin, site, redis):
    class Hurrying(digest(*LOGIN.values())):
        """It sends five frames a second of its own time, but without waiting."""

        def play(self):
            self.server.closed.wait = lambda _: self.server.closed.is_set()
            super().play()

    camera = SimulatedCamera(lambda: itertools.repeat(hallway()), 5, "libx264", 6, Hurrying)
    with closing(camera), onvif_device(tuple(LOGIN.values()), {"Main": camera.url}) as device:
        found = find(admin, device.address)
        with trial(admin, found.json()["streams"][0]["url"], **LOGIN, rotation=90) as news:
            sight = next(each["sight"] for each in news if each["sight"]["is_measured"])
    image = cv2.imdecode(np.frombuffer(base64.b64decode(sight.pop("jpeg")), np.uint8), 1)
    assert cv2.absdiff(image, hallway()).mean() < 4
    figures = {"codec": "h264", "size_wh": [640, 480], "fps": 5, "keyframe_interval_s": 6}
    assert sight.items() >= figures.items()
    assert ["10 to 15" in each for each in sight["warnings"]] == [True, False]
    log = admin.get("/audit").text
    assert "tried a camera" in log
    assert "hunter" not in found.text + log
    stored = [path for path in site.settings.data_dir.rglob("*") if path.is_file()]
    assert not any(b"hunter" in path.read_bytes() for path in stored)


def test_a_device_without_onvif_gets_the_makes_at_the_port_that_was_typed(admin):
    port = free_port()
    found = find(admin, f"127.0.0.1:{port}").json()
    assert (found["streams"], found["fault"]["cure"]) == ([], cures.NO_ONVIF)
    assert f"rtsp://127.0.0.1:{port}/stream1" in [each["url"] for each in found["makes"]]
    assert find(admin, "127.0.0.0/8").status_code == 409


def test_a_refused_password_is_not_tried_again_by_anyone(admin, site):
    session = digest("viewer", "another")
    with serving("rtsp", session) as url:
        assert "was refused" in first_news(admin, url, **LOGIN)["fault"]["reason"]
        assert "not tried" in first_news(admin, url, **LOGIN)["fault"]["reason"]
    assert len(session.refused) == 1
    assert LoginThrottle(site.logins_dir, Address.parse(url, *LOGIN.values())).claim_attempt()


def test_onvif_shares_the_lockout_guard_with_the_cameras_at_its_host(admin, site):
    url = f"rtsp://127.0.0.1:{free_port()}/door"
    admin.put("/settings/cameras.front", json={"value": {"url": url}, "version": 0})
    with onvif_device(("viewer", "another"), {}) as device:
        faults = [find(admin, device.address).json()["fault"] for _ in range(2)]
    assert [each["reason"][:9] for each in faults] == ["the usern", "not tried"]
    assert device.calls.count("GetCapabilities") == 1
    assert LoginThrottle(site.logins_dir, Address.parse(url, *LOGIN.values())).claim_attempt()


def test_a_stored_password_is_tried_only_at_its_own_device(admin):
    with serving("rtsp", digest(*LOGIN.values())) as url, serving("rtsp") as other:
        admin.put("/settings/cameras.front", json={"value": {"url": url, **LOGIN}, "version": 0})
        assert "sight" in first_news(admin, url, "front", username="viewer")
        moved = {"name": "front", "value": {"url": other, "username": "viewer"}}
        assert "Type the password again" in admin.post("/camera-trials", json=moved).text


def test_only_a_camera_on_the_network_can_be_tried(admin, tmp_path):
    for url in (str(tmp_path / "a.mp4"), f"file://{tmp_path}/a.mp4", f"concat:{tmp_path}/a"):
        reply = admin.post("/camera-trials", json={"value": {"url": url}})
        assert (reply.status_code, "must begin with" in reply.text) == (409, True)


@pytest.mark.long
def test_a_still_picture_is_no_camera_and_is_not_shown(admin):
    class Snapshot(Session):
        def answer(self, method, headers):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + cv2.imencode(".jpg", hallway())[1].data)

    with serving("http", Snapshot) as url:
        assert first_news(admin, url)["fault"]["cure"] == cures.STILL
    with serving("http", Mjpeg) as url:
        assert first_news(admin, url)["sight"]["codec"] == "mjpeg"


def test_a_site_without_previews_gets_the_figures_alone(admin, camera):
    admin.put("/settings/preview", json={"value": False, "version": 0})
    sight = first_news(admin, camera.url)["sight"]
    assert (sight["jpeg"], sight["codec"]) == (None, "h264")


def test_trials_are_few_and_end_by_themselves(admin, camera, monkeypatch):
    with ExitStack() as stack:
        for _ in range(camera_trials.MAX_AT_ONCE):
            stack.enter_context(trial(admin, camera.url))
        one_more = admin.post("/camera-trials", json={"value": {"url": camera.url}})
        assert "being tried already" in one_more.text
    wait_until(lambda: find(admin, f"127.0.0.1:{free_port()}").is_success)
    monkeypatch.setattr(camera_trials, "LONGEST_S", 0)
    with trial(admin, camera.url) as news:
        assert list(news) == [{"fault": None}]
