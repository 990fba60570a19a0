"""The walk test beside the real pipeline, stepped frame by frame."""

import gc
import json
import weakref
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import takewhile

import av
import cv2
import pytest

from doorpost.demo.footage import FPS, orl_photo
from engine.photos.reading import central_view, read_photo
from gallery.search.index import SiteIndex
from stream.address import Address
from stream.cameras import Camera
from stream.capture.frame import Frame
from stream.capture.sampling import Sampler
from stream.decide.walk_advice import Cure
from stream.metrics import Metrics
from stream.pipeline import Pipeline
from stream.scenes import BUILT_IN
from stream.worker.preview import WALK_TEST_CHANNEL, Previews
from stream.worker.walk_test import KEPT_S, WalkTest
from tests.support.doorway import replica_of
from tests.support.films import empty, passing, standing
from tests.support.waiting import wait_until

ANA = {"ana": orl_photo(2, 1)}
RIGHT_HALF = ((0.5, 0), (1, 0), (1, 1), (0.5, 1))


class Walk:
    """One camera under test. `passers` has the last report of each face."""

    def __init__(self, engine, photos=ANA, liveness=None, zone=None):
        views = {who: central_view(engine.detector, read_photo(at)) for who, at in photos.items()}
        rows = [
            (who, engine.embedder.template(v.aligned_bgr).tobytes()) for who, v in views.items()
        ]
        gallery = replica_of(SiteIndex(rows, 128))
        self._pipeline = Pipeline(engine, gallery, lambda: liveness, Metrics())
        scene = replace(BUILT_IN["attendance"], liveness=bool(liveness))
        camera = Camera("a", Address.parse("a.mp4"), scene, zone=zone)
        self.analysis = self._pipeline.new_analysis(camera)
        self._test, self._sampler, self._time_s = WalkTest(self.analysis), Sampler(), 0
        self.passers, self.events, self.reported = {}, [], []

    def results(self, images):
        for image in images:
            self._time_s += 1 / FPS
            if not self._sampler.should_drop(self._time_s):
                yield self._analyse(image)

    def show(self, images):
        return self._record(self.results(images))

    def play(self, path, change=lambda image: image, until_s=30):
        with av.open(path) as video:
            for frame in takewhile(lambda each: each.time < until_s, video.decode(video=0)):
                self._time_s = frame.time
                if not self._sampler.should_drop(frame.time):
                    self._record([self._analyse(change(frame.to_ndarray(format="bgr24")))])
        return self

    def _analyse(self, image):
        frame = Frame(av.VideoFrame.from_ndarray(image, "bgr24"), self._time_s, self._time_s)
        [result] = self._pipeline.analyse([(self.analysis, frame)])
        self._sampler.fast = self.analysis.wants_fast_sampling
        return result

    def _record(self, results):
        for result in results:
            self.events += [each.passage.event_type for each in result.decisions]
            self.reported = self._test.record(result)
            self.passers |= {each.id: each for each in self.reported}
        return self

    def verdicts(self):
        """Once all have left."""
        self.show(empty(4))
        return [(p.verdict, p.person_id, p.advice) for p in self.passers.values() if p.final]


def test_each_passer_gets_the_verdict_of_their_event(engine):
    walk = Walk(engine).show(passing(2, 31))
    assert walk.verdicts() == [("recognized", "ana", None), ("unknown", None, Cure.CHECK_PERSON)]
    assert walk.events == ["recognized", "unknown"]
    [ana] = [each for each in walk.passers.values() if each.person_id]
    assert 80 < ana.width_px < 130
    assert 35 < ana.light_percent < 70
    assert ana.turn_deg < 25


def test_a_face_outside_the_zone_is_reported_and_gives_no_event(engine):
    walk = Walk(engine, zone=RIGHT_HALF).show(passing(31, 2))
    assert walk.verdicts() == [("outside_zone", None, Cure.ZONE), ("recognized", "ana", None)]
    assert walk.events == ["recognized"]


def test_someone_who_stands_too_far_off_learns_so_while_there(engine):
    [passer] = Walk(engine).show(standing(4, 3, (120, 200), head_px=32)).reported
    assert (passer.verdict, passer.final, passer.advice) == ("too_small", False, Cure.ZOOM)
    assert passer.width_px < 32


@pytest.mark.parametrize(
    ("photos", "cure"), [({}, Cure.ENROL), (ANA | {"twin": ANA["ana"]}, Cure.TWO_PEOPLE)]
)
def test_the_gallery_is_blamed_when_it_is_the_cause(engine, photos, cure):
    assert Walk(engine, photos).show(passing(2)).verdicts() == [("unknown", None, cure)]


def test_nothing_of_a_stranger_is_kept(engine):
    walk = Walk(engine).show(standing(31, 1))
    [vector] = [weakref.ref(f.observations[0].vector) for f in walk.analysis.decider.faces.values()]
    assert walk.reported
    walk.analysis.finish()  # as when the camera goes down, and no frame tells the test
    walk.show(empty(walk.analysis.camera.scene.passage_gap_s + KEPT_S))
    gc.collect()
    assert (vector(), walk.reported) == (None, [])


def test_no_face_is_measured_until_someone_subscribes_nor_after(engine, redis):
    walk, previews, measured = Walk(engine), Previews(redis), []
    measure = walk.analysis.finder.measure
    walk.analysis.finder.measure = lambda *where: measured.append(1) or measure(*where)

    def is_measuring():
        measured.clear()
        for result in walk.results(standing(2, 0.5)):
            previews.offer(result)
        return bool(measured)

    assert not is_measuring()
    with redis.pubsub(ignore_subscribe_messages=True) as subscription:
        subscription.subscribe(WALK_TEST_CHANNEL.format(camera="a"))
        message = wait_until(lambda: is_measuring() and subscription.get_message())
    assert [each["person_id"] for each in json.loads(message["data"])] == ["ana"]
    wait_until(lambda: not is_measuring())
    assert redis.keys() == []


@pytest.fixture
def door(engine, outside, liveness_models):
    folder = outside("TEST_DATA_DIR", "door")
    photos = {path.stem: path for path in (folder / "people").iterdir()}
    return partial(Walk(engine, photos, liveness_models).play, folder / "door.mp4")


@pytest.mark.long
def test_at_a_real_door_each_event_is_reported_once_and_names_need_no_change(door):
    walk = door()
    named = {who: cure for verdict, who, cure in walk.verdicts() if verdict == "recognized"}
    assert list(named.values()) == [None] * 12
    verdicts = Counter(verdict for verdict, _, _ in walk.verdicts())
    assert Counter(walk.events) == {kind: verdicts[kind] for kind in ("recognized", "unknown")}


@pytest.mark.long
@pytest.mark.parametrize(
    ("change", "cure"),
    [
        (lambda image: cv2.convertScaleAbs(image, alpha=0.12), Cure.MORE_LIGHT),
        (lambda image: cv2.GaussianBlur(image, (0, 0), 4), Cure.SHARPEN),
    ],
    ids=["dark", "blurred"],
)
def test_at_a_real_door_most_advice_undoes_what_was_done_to_the_picture(door, change, cure):
    cures = Counter(advice for _, _, advice in door(change).verdicts())
    assert cures[cure] > cures.total() / 2


@pytest.mark.long
def test_each_real_print_is_reported_once_and_never_as_recognised(engine, outside, liveness_models):
    folder = outside("TEST_DATA_DIR", "prints")
    photos = {path.stem: path for path in (folder / "people").iterdir()}
    walk = Walk(engine, photos, liveness_models).play(folder / "prints.mp4")
    verdicts = Counter(verdict for verdict, _, _ in walk.verdicts())
    assert verdicts["spoof"] == walk.events.count("spoof") > 5
    assert verdicts["recognized"] == 0
