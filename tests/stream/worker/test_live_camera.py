"""A camera's analysis as models change and frames are lost, stepped frame by frame."""

import json
import time
from dataclasses import replace

import av
import pytest

from doorpost.demo.footage import orl_photo
from engine.loading import Engine
from engine.photos.reading import central_view, read_photo
from engine.settings import EngineSettings
from gallery.access import AccessRule
from gallery.search.index import SiteIndex
from stream.address import Address
from stream.cameras import Camera
from stream.capture.frame import Frame
from stream.capture.reader import ReaderOptions
from stream.metrics import Metrics
from stream.pipeline import Pipeline
from stream.scenes import BUILT_IN
from stream.worker.live_camera import LiveCamera
from tests.support.doorway import replica_of
from tests.support.films import empty, standing
from tests.support.packs import derived_pack, wider

STAFF = AccessRule(groups=["staff"])


def pipeline_of(engine, metrics):
    face = central_view(engine.detector, read_photo(orl_photo(2, 1))).aligned_bgr
    template = engine.embedder.template(face)
    index = SiteIndex([("s2", template.tobytes())], len(template))
    return Pipeline(engine, replica_of(index), None, metrics)


@pytest.fixture
def live_camera(engine, tmp_path):
    scene = replace(BUILT_IN["attendance"], liveness=False)
    camera = Camera("a", Address.parse("a.mp4"), scene, access=(STAFF,))
    return LiveCamera(camera, pipeline_of(engine, Metrics()), ReaderOptions(tmp_path, print))


@pytest.fixture
def show(live_camera):
    clock_s = [time.monotonic()]

    def show(images, lost_between=0):
        messages = []
        for image in images:
            for _ in range(1 + lost_between):
                clock_s[0] += 0.2
                live_camera._sampler.should_drop(clock_s[0])
            frame = Frame(av.VideoFrame.from_ndarray(image, "bgr24"), clock_s[0], clock_s[0])
            [result] = live_camera.builder.pipeline.analyse([(live_camera.builder.analysis, frame)])
            messages += live_camera.record(result)
        return [json.loads(message.body) for message in messages + live_camera.progress()]

    return show


def test_a_vote_that_is_open_at_a_switch_is_finished_by_its_own_model(
    live_camera, show, engine, pack_store, tmp_path
):
    pack = pack_store.open(str(derived_pack(engine, tmp_path / "wide", wider(160))))
    wide = pipeline_of(
        Engine.load(pack, EngineSettings(device="cpu")), live_camera.builder.pipeline.metrics
    )
    faces = standing(2, 1)
    messages = show(faces[:2])
    live_camera.switch(wide)
    messages += show([faces[2], *empty(2)])
    [event] = [json.loads(message["json"]) for message in messages if "json" in message]
    assert (event["person_id"], event["model"]) == ("s2", engine.model_id)

    [event] = [json.loads(message["json"]) for message in show(faces[:3]) if "json" in message]
    assert event["model"] == wide.engine.model_id


def test_a_retiring_model_withholds_access_once_the_clock_is_in_doubt(live_camera, show, engine):
    faces = standing(2, 1)
    show(faces[:2])
    live_camera.switch(pipeline_of(engine, live_camera.builder.pipeline.metrics))
    live_camera.builder.pipeline.likely_s = time.time()
    [event] = [json.loads(message["json"]) for message in show(faces[2:3]) if "json" in message]
    assert (event["person_id"], event.get("access")) == ("s2", None)
    assert event["access_reason"] == "withheld: the clock is in doubt"


def test_time_in_which_most_frames_were_lost_is_no_coverage(live_camera, show):
    assert "coverage" in show(empty(2))[-1]
    show(empty(2), lost_between=2)
    assert (show(empty(1), lost_between=2), live_camera.status().keeping_up) == ([], False)
    assert "coverage" in show(empty(2))[-1]
