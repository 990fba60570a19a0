"""The liveness check in the service, and a host that cannot get its models."""

import signal
from contextlib import closing
from itertools import cycle, islice

import av
import pytest

from bench.films import write_video
from bench.mediamtx import free_port
from doorpost.demo.rtsp import SimulatedCamera
from engine.faces import liveness
from tests.support.command import published
from tests.support.films import passing
from tests.support.waiting import wait_until

OFF = "[scenes.attendance]\nliveness = false\n"


@pytest.fixture
def without_the_models(host, models_dir, tmp_path):
    (folder := tmp_path / "models").mkdir()
    for path in models_dir.glob("face_*.onnx"):
        (folder / path.name).symlink_to(path)
    nowhere = f"http://127.0.0.1:{free_port()}"
    host.check_liveness().env |= {"DOORPOST_MODELS_DIR": str(folder), "HF_ENDPOINT": nowhere}
    return host


def test_without_the_models_nothing_runs_unchecked(without_the_models, camera, tmp_path):
    host, film = without_the_models, write_video(tmp_path / "a.mp4", passing(2))
    host.enrol(2)
    for command in (("scan", film), ("run", camera.url), ("doctor",)):
        done = host(*command, status=1)
        assert "liveness = false" in done.stdout + done.stderr
        assert all(each.file in done.stdout + done.stderr for each in liveness.WEIGHTS)
        assert "recognized" not in done.stdout

    host.configure(OFF)
    with host.running("run", camera.url) as service:
        service.await_cameras()
        host.configure("")
        service.process.send_signal(signal.SIGHUP)
        wait_until(lambda: "The settings stay as they were. The liveness check" in service.log)


def test_a_print_at_a_live_camera_is_published_and_counted_as_a_spoof(
    host, redis, outside, liveness_models
):
    folder = outside("TEST_DATA_DIR", "prints")
    with av.open(folder / "prints.mp4") as clip:
        turn = [frame.to_ndarray(format="bgr24") for frame in islice(clip.decode(video=0), 20)]
    host.check_liveness()("enroll", folder / "people")
    with (
        closing(SimulatedCamera(lambda: cycle(turn), 10)) as camera,
        host.running("run", camera.url) as service,
    ):
        wait_until(lambda: published(redis, "spoof"))
        wait_until(lambda: service.metric("events_total", type="spoof"))
        [worker] = host.json("status", "--json")[0]["workers"]
    assert worker["cameras"][0]["liveness"] == "on"
    [event] = published(redis, "recognized", "spoof")
    assert (event["type"], event["person_id"]) == ("spoof", "n0001")
