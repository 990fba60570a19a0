"""Recordings through the whole pipeline, with the real networks."""

import itertools
from dataclasses import replace

import cv2
import numpy as np
import pytest

from bench.encodings import Encoder, encode
from bench.films import write_video
from doorpost.demo.footage import FPS, Figure, hallway, orl_photo
from engine.photos.reading import read_photo
from gallery.enrolment.enroller import Enroller, EnrolOptions
from gallery.head import Model
from gallery.search.camera_replica import CameraReplica
from stream.address import Address
from stream.cameras import Camera
from stream.capture.source import Source
from stream.metrics import Metrics
from stream.offline.scan import scan
from stream.pipeline import Pipeline
from stream.scenes import BUILT_IN
from tests.support.films import ENROLLED, empty, passing, standing
from tests.support.packs import DEFAULT_THRESHOLD


@pytest.fixture
def metrics():
    return Metrics()


@pytest.fixture
def events_of(store, engine, metrics, tmp_path):
    enroller = Enroller(store, lambda _: engine, DEFAULT_THRESHOLD, EnrolOptions())
    for subject, number in itertools.product(ENROLLED, (1, 2, 3)):
        enroller.enrol(orl_photo(subject, number), f"s{subject}")
    gallery = CameraReplica(store, Model.of(engine.pack.manifest), engine.pack.curve, None)
    gallery.sync()

    def events_of(film, scene=BUILT_IN["attendance"], **options):
        path = film if hasattr(film, "suffix") else write_video(tmp_path / "a.mp4", film)
        camera = Camera(
            "front", Address.parse(str(path)), replace(scene, liveness=False), **options
        )
        with Source(camera) as source:
            pipeline = Pipeline(engine, gallery, None, metrics)
            steps = scan(pipeline, pipeline.new_analysis(camera), source, start_s=0)
            return [event for step in steps for event in step.events]

    return events_of


def who(events):
    return [event.person_id for event in sorted(events, key=lambda event: event.offset_s)]


def calls(metrics, stage):
    return metrics.registry.get_sample_value("doorpost_stage_seconds_count", {"stage": stage})


@pytest.mark.parametrize("scene", BUILT_IN.values(), ids=BUILT_IN)
def test_each_passer_gives_one_event(events_of, scene):
    found = who(events_of(passing(1, 31, 2, 3, 32, 4), scene))
    assert [name for name in found if name] == ["s1", "s2", "s3", "s4"]
    assert found.count(None) == 2


def test_a_scan_is_repeatable(events_of):
    assert events_of(passing(2, 31)) == events_of(passing(2, 31)) != []


def test_someone_who_stands_still_from_the_first_frame_is_seen_once(events_of):
    assert who(events_of(standing(2, 25))) == ["s2"]


def test_an_empty_noisy_scene_is_hardly_searched(events_of, metrics):
    random = np.random.default_rng(0)
    noisy = (cv2.add(image, random.integers(0, 8, image.shape, np.uint8)) for image in empty(8))
    assert events_of(noisy, replace(BUILT_IN["attendance"], rest=False)) == []
    assert calls(metrics, "detect") < calls(metrics, "motion") / 8


@pytest.mark.parametrize("is_constant_rate", [False, True])
def test_passers_between_two_keyframes_are_named_as_if_all_were_decoded(
    events_of, metrics, tmp_path, is_constant_rate
):
    path, encoder = tmp_path / "a.mkv", Encoder("libx264", 10, is_constant_rate)
    encode([*empty(3), *passing(1), *empty(15), *passing(2), *empty(2)], FPS, {path: encoder})
    resting, frames_resting = events_of(path), calls(metrics, "motion")
    awake = events_of(path, replace(BUILT_IN["attendance"], rest=False))
    assert who(resting) == who(awake) == ["s1", "s2"]
    assert [each.offset_s for each in resting] == pytest.approx(
        [each.offset_s for each in awake], abs=0.25
    )
    assert frames_resting < 0.75 * (calls(metrics, "motion") - frames_resting)


def test_a_face_that_fills_the_frame_is_recognised(events_of):
    assert who(events_of(standing(2, 2, (320, 240), head_px=400))) == ["s2"]


def test_a_zone_leaves_out_those_beside_it(events_of):
    right_half = ((0.5, 0), (1, 0), (1, 1), (0.5, 1))
    assert who(events_of(passing(1, 2, 31), zone=right_half)) == ["s2"]


@pytest.mark.parametrize(
    ("rotation", "rotate_code", "centre_xy"),
    [
        (90, cv2.ROTATE_90_COUNTERCLOCKWISE, (150, 440)),
        (180, cv2.ROTATE_180, (440, 330)),
        (270, cv2.ROTATE_90_CLOCKWISE, (330, 200)),
    ],
)
def test_a_rotated_camera_gives_boxes_in_its_own_pixels(
    events_of, rotation, rotate_code, centre_xy
):
    film = [cv2.rotate(image, rotate_code) for image in standing(2, 2, (200, 150))]
    [event] = events_of(film, rotation=rotation)
    assert event.person_id == "s2"
    np.testing.assert_allclose(np.reshape(event.box, (2, 2)).mean(axis=0), centre_xy, atol=15)


def test_a_phones_rotation_flag_is_followed(events_of, tmp_path):
    film = [cv2.rotate(image, cv2.ROTATE_90_COUNTERCLOCKWISE) for image in standing(2, 2)]
    assert who(events_of(write_video(tmp_path / "phone.mov", film, rotation=-90))) == ["s2"]


def test_a_squeezed_frame_is_stretched_back(events_of):
    film = [cv2.resize(image, (320, 480), interpolation=cv2.INTER_AREA) for image in standing(2, 2)]
    [event] = events_of(film, aspect=4 / 3)
    assert event.person_id == "s2"
    assert event.box[0] < 160 < event.box[2]


def test_joined_recordings_that_restart_their_clock_and_change_size(events_of, tmp_path):
    larger = (cv2.resize(image, (960, 720)) for image in passing(3))
    parts = [write_video(tmp_path / "1.ts", passing(2)), write_video(tmp_path / "2.ts", larger)]
    (tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    first, second = events_of(tmp_path / "joined.ts")
    assert (first.person_id, second.person_id) == ("s2", "s3")
    assert first.offset_s < 4.6 < second.offset_s < 9.2


def test_faces_that_stay_too_small_are_counted_and_give_no_event(events_of, metrics):
    assert events_of(standing(1, 2), replace(BUILT_IN["access"], min_face_px=120)) == []
    labels = {"camera": "front", "reason": "too_small"}
    assert metrics.registry.get_sample_value("doorpost_faces_skipped_total", labels) == 1


def with_portrait(film, subject, hung_s=0):
    """Hangs the subject's photo at the top of the picture, and adds sensor noise."""
    random, photo = np.random.default_rng(0), read_photo(orl_photo(subject, 1)).pixels_bgr
    framed = cv2.copyMakeBorder(photo, 12, 12, 12, 12, cv2.BORDER_CONSTANT, value=(90, 90, 90))
    for number, image in enumerate(map(np.copy, film)):
        if number >= hung_s * FPS:
            image[10:146, 262:378] = framed
        yield cv2.add(image, random.integers(0, 8, image.shape, np.uint8))


@pytest.mark.parametrize("hung_s", [0, 1], ids=["from the start", "once the light is on"])
def test_a_portrait_gives_no_event_and_soon_costs_no_view(events_of, metrics, hung_s):
    assert events_of(with_portrait(empty(12), 2, hung_s)) == []
    assert calls(metrics, "embed") == 1
    labels = {"camera": "front", "reason": "motionless"}
    assert metrics.registry.get_sample_value("doorpost_faces_skipped_total", labels) == 1


def test_a_portrait_under_a_light_that_comes_and_goes_is_no_unknown(events_of):
    lit = with_portrait(empty(12), 2)
    assert events_of(image * (n // FPS % 3 == 0) for n, image in enumerate(lit)) == []


def test_a_portrait_does_not_hide_its_person(events_of):
    film = [*passing(2), *empty(10), *passing(2)]
    events = events_of(with_portrait(film, 2))
    assert who(events) == ["s2", "s2"]
    assert all(event.box[3] > 150 for event in events)


def test_someone_who_walks_in_and_stands_like_a_statue_is_seen_once(events_of):
    walk = [hallway([Figure(orl_photo(2, 5), (x, 200), 110)]) for x in range(100, 500, 25)]
    assert who(events_of([*walk[:8], *[walk[8]] * 15 * FPS, *walk[8:]])) == ["s2"]
