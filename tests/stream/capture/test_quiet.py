"""What a resting camera decodes, and that it wakes for everyone, however its video is encoded."""

import math
from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np
import pytest

from bench.encodings import Encoder, encode
from doorpost.demo.footage import FPS, Figure, hallway, orl_photo
from gallery.access import AccessRule
from stream.address import Address
from stream.cameras import Camera
from stream.capture import block_motion, savings
from stream.capture.quiet import MAX_KEPT_S, RESTLESS_WAKES, QuietDecoder
from stream.capture.sampling import Sampler
from stream.capture.source import Source
from stream.metrics import Metrics
from stream.scenes import BUILT_IN
from stream.worker.message_builder import MAX_BLIND_S

SIZE_WH = (320, 240)
EMPTY = cv2.resize(hallway(), SIZE_WH)
LONG = Encoder(keyframe_interval_s=10)
ENCODERS = {
    "h264": Encoder(),
    "h264, 10 s": LONG,
    "h264, constant": replace(LONG, is_constant_rate=True),
    "h265": replace(LONG, codec="libx265"),
    "h265, constant": replace(LONG, codec="libx265", is_constant_rate=True),
    "B-frames": replace(LONG, b_frames=2),
}
VISITS_S = [(2.2, 2.7), (6.5, 7), (11.3, 11.8)]
"""None of them includes a keyframe."""


def crossing(time_s, visits_s=VISITS_S, speed_px=120, y=110):
    """The hallway, in which a small head shows for a moment. Its body is out of the picture."""
    image = EMPTY.copy()
    for start_s, end_s in visits_s:
        if start_s <= time_s < end_s:
            x = round(20 + speed_px * (time_s - start_s))
            head = hallway([Figure(orl_photo(1, 5), (320, 240), 44)])[210:270, 296:344]
            image[y : y + 60, x : x + 48] = head
    return image


def noisy(images):
    noise = np.random.default_rng(0).normal(0, 3, (7, *EMPTY.shape[:2], 1))
    for number, image in enumerate(images):
        yield np.clip(image + noise[number % 7], 0, 255).astype(np.uint8)


def film(scene, seconds):
    return (scene(number / FPS) for number in range(round(seconds * FPS)))


class Played:
    """A film through the decoder, for an analysis that never finds a face."""

    def __init__(self, path, scene=BUILT_IN["attendance"], witness=None, **settings):
        self.camera = Camera("a", Address.parse(str(path)), scene, **settings)
        metrics, sampler = Metrics(), Sampler()
        sampler.is_needed = False
        with Source(self.camera) as source:
            self.decoder = QuietDecoder(source, self.camera, sampler, metrics.camera("a"), witness)
            packets = list(source.timed_packets())
            self.samples = [each for at_s, p in packets for each in self.decoder.put(p, at_s)]
        decoded = metrics.registry.get_sample_value(
            "doorpost_frames_decoded_total", {"camera": "a"}
        )
        self.decoded_share = decoded / len(packets)

    def fresh(self, start_s, end_s):
        return [s for s in self.samples if not s.is_repeat and start_s <= s.av_frame.time < end_s]

    @property
    def saving(self):
        return savings.saving(self.camera, self.decoder.encoding)


@pytest.fixture
def play(tmp_path):
    def play(images, encoder=LONG, suffix="mkv", **options):
        encode(images, FPS, {tmp_path / f"a.{suffix}": encoder})
        return Played(tmp_path / f"a.{suffix}", **options)

    return play


@pytest.mark.parametrize("spoil", [iter, pytest.param(noisy, marks=pytest.mark.long)])
@pytest.mark.parametrize("encoder", ENCODERS.values(), ids=ENCODERS)
def test_someone_who_comes_and_goes_between_two_keyframes_is_seen_whole(play, encoder, spoil):
    played = play(spoil(film(crossing, 13)), encoder)
    for start_s, end_s in VISITS_S:
        seen = played.fresh(start_s, end_s)
        assert len(seen) >= 2
        for sample in seen:
            true_bgr = crossing(round(sample.av_frame.time * FPS) / FPS)
            assert cv2.absdiff(sample.av_frame.to_ndarray(format="bgr24"), true_bgr).mean() < 4


@pytest.mark.parametrize("shown_fps", [FPS / 2, FPS / 3])
def test_a_camera_that_repeats_its_frames_still_wakes(play, shown_fps):
    def slow_sensor(time_s):
        return crossing(math.floor(time_s * shown_fps + 0.01) / shown_fps, [(3.1, 4.1)])

    assert len(play(film(slow_sensor, 6), ENCODERS["h264, constant"]).fresh(3.2, 4.2)) >= 4


def creeping(time_s, speed_px=0.7 * FPS, from_px=-80):
    head = hallway([Figure(orl_photo(1, 5), (320, 240), 70)])[190:290, 280:360]
    place = np.array([[1, 0, from_px + speed_px * max(time_s - 1, 0)], [0, 1, 80]], float)
    return cv2.warpAffine(head, place, SIZE_WH, EMPTY.copy(), borderMode=cv2.BORDER_TRANSPARENT)


def test_someone_who_creeps_into_the_picture_wakes_it_before_the_next_keyframe(play):
    assert play(noisy(film(creeping, 9))).fresh(3, 7)


@pytest.mark.parametrize(("muted_looks", "wakes_again"), [(5, True), (1000, False)])
def test_a_place_that_gave_a_false_alarm_is_muted_only_for_a_while(
    play, monkeypatch, muted_looks, wakes_again
):
    monkeypatch.setattr(block_motion, "MUTED_LOOKS", muted_looks)
    played = play(
        film(lambda time_s: creeping(time_s if time_s < 3 else max(time_s - 3, 3), from_px=60), 9)
    )
    assert bool(played.fresh(6, 9)) is wakes_again


def test_a_high_frame_rate_hides_no_slow_walker(tmp_path):
    images = (creeping(number / 60, speed_px=20) for number in range(5 * 60))
    encode(images, 60, {tmp_path / "a.mkv": LONG})
    assert Played(tmp_path / "a.mkv").fresh(2, 5)


@pytest.mark.parametrize(
    ("name", "spoil", "suffix", "quiet_by"),
    [
        ("h264", noisy, "mp4", "motion vectors"),
        ("h264, constant", noisy, "ts", "motion vectors"),
        ("h265", iter, "mkv", "packet sizes"),
    ],
)
def test_an_empty_picture_is_hardly_decoded_and_leaves_no_gap(play, name, spoil, suffix, quiet_by):
    played = play(spoil([EMPTY] * 22 * FPS), replace(ENCODERS[name], keyframe_interval_s=2), suffix)
    times_s = [sample.time_s for sample in played.samples]
    assert played.decoded_share < 0.1
    assert played.decoder.quiet_by == quiet_by
    assert all(0 < later - earlier < MAX_BLIND_S / 2 for earlier, later in pairwise(times_s))
    assert times_s[-1] > 21.9
    assert played.fresh(15, 22), "a keyframe shows what changed too slowly for a sign"


@pytest.mark.parametrize(
    ("encoder", "advice"),
    [
        (Encoder("libx265", is_constant_rate=True), savings.CODEC),
        (Encoder(b_frames=2), savings.B_FRAMES),
        (Encoder(keyframe_interval_s=1 / FPS), savings.KEYFRAMES),
    ],
)
def test_without_a_sure_sign_it_samples_as_ever_and_names_the_setting(play, encoder, advice):
    played = play(noisy([EMPTY] * 14 * FPS), encoder)
    assert len(played.fresh(0, 14)) >= 14 * 5 - 1
    assert (played.decoder.quiet_by, played.saving) == ("decoding", advice)


def test_packets_are_not_kept_for_ever_where_no_keyframe_comes(play):
    played = play([EMPTY] * 16 * FPS, Encoder(keyframe_interval_s=60))
    assert len(played.fresh(MAX_KEPT_S, 16)) >= (16 - MAX_KEPT_S) * 5
    assert played.saving == savings.KEYFRAMES


@pytest.mark.parametrize(
    "settings", [{"scene": BUILT_IN["access"]}, {"access": (AccessRule(groups=["staff"]),)}]
)
def test_a_camera_at_which_someone_waits_for_the_door_never_rests(play, settings):
    played = play([EMPTY] * 4 * FPS, **settings)
    assert len(played.fresh(0, 4)) >= 4 * 5


def test_a_clock_in_the_picture_does_not_keep_it_awake(play):
    def clock(time_s):
        image = cv2.resize(EMPTY, (960, 720))
        return cv2.putText(image, f"08:15:{int(time_s):02}", (20, 40), 0, 1, (255, 255, 255), 2)

    assert len(play(film(clock, 10), Encoder()).fresh(5, 10)) <= 2


@pytest.mark.parametrize(("rotation", "zone_wakes"), [(0, False), (180, True)])
def test_only_motion_in_the_zone_wakes_it_however_the_camera_is_turned(play, rotation, zone_wakes):
    lower_third = ((0, 0.67), (1, 0.67), (1, 1), (0, 1))
    images = film(lambda time_s: crossing(time_s, [(2, 3)], y=0), 5)
    assert bool(play(images, zone=lower_third, rotation=rotation).fresh(2, 3)) is zone_wakes


def test_a_picture_that_never_stops_moving_is_called_restless(play):
    def waving(time_s):
        return np.roll(EMPTY[:96, :128] ^ pattern, round(4 * time_s * FPS), axis=1)

    pattern = cv2.resize(np.random.default_rng(0).integers(0, 99, (12, 16, 3), np.uint8), (128, 96))
    assert play(film(waving, 1.5 * RESTLESS_WAKES)).decoder.is_restless


@pytest.mark.parametrize(("answer", "quiet_by"), [(False, "substream"), (None, "decoding")])
def test_the_substream_speaks_for_a_stream_that_has_no_sign(play, answer, quiet_by):
    def witness(time_s):
        return 7 <= time_s < 8 or answer

    played = play(noisy([EMPTY] * 10 * FPS), ENCODERS["h265, constant"], witness=witness)
    assert played.decoder.quiet_by == quiet_by
    assert len(played.fresh(2.2, 8)) >= 29, "it looks back, since the substream may lag"
    assert bool(played.fresh(0.5, 1.8)) is (answer is None)


def test_a_substream_does_not_overrule_the_main_streams_own_signs(play):
    played = play(film(crossing, 4), witness=lambda _: False)
    assert played.fresh(*VISITS_S[0])


def test_frames_that_nothing_refers_to_are_decoded_only_if_they_are_sampled(play):
    played = play(noisy([EMPTY] * 4 * FPS), replace(LONG, b_frames=3), scene=BUILT_IN["access"])
    assert played.decoded_share < 0.8
    assert len(played.fresh(0, 4)) >= 4 * 5 - 1
