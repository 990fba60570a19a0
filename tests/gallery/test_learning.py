"""Learnt templates, from a lesson in Redis to the scores that a camera's replica gives."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from common.times import DAY_S
from engine.arrays import normalised
from gallery.access import Permit
from gallery.head import Model
from gallery.learning import MAX_GAIN, MAX_LOSS, ON_TRIAL, SURE_MARGIN, Lesson
from gallery.learnt_store import LearntStore
from gallery.search.camera_replica import CameraReplica
from gallery.store import EVERYONE, LESSONS, learnt_key
from tests.support.crowds import MODEL, crowd, enrol, near

THRESHOLD = 0.5
PHOTO, OTHER_PHOTO = crowd(2)
AT_THE_DOOR = near(PHOTO, 0.72, seed=1)
LOOKALIKE = near(PHOTO, 0.55, seed=2)
OTHER_MODEL = Model("other", "other-1", 128)


class Site:
    """Ana and Bo are enrolled. A face that is named teaches, as at a camera."""

    def __init__(self, store, curve):
        enrol(store, {"ana": PHOTO, "bo": OTHER_PHOTO}, permit=Permit(consent_date="2020-01-01"))
        self.store, self.learnt = store, LearntStore(store.redis)
        self.replica = CameraReplica(store, MODEL, curve, None)
        self._days = itertools.count()

    def score(self, vector):
        self.replica.sync()
        return dict(self.replica.match("default", vector).hits)["ana"]

    def passes(self, vector, captured_s=None):
        if is_named := self.score(vector) >= THRESHOLD:
            self.teach(vector, captured_s)
        return is_named

    def teach(self, vector, captured_s=None):
        captured_s = next(self._days) * DAY_S if captured_s is None else captured_s
        self.learnt.learn(Lesson(MODEL.model_id, "ana", vector[None], THRESHOLD, captured_s))

    def has_learnt(self):
        """Whether the replica uses a template. Redis must agree."""
        is_used = abs(self.score(AT_THE_DOOR) - 0.72) > 1e-4
        assert bool(self.store.redis.exists(learnt_key(MODEL), LESSONS)) == is_used
        return is_used


@pytest.fixture
def site(store, curve):
    return Site(store, curve)


def days_of(face, count, seed=100):
    return [near(face, 0.9, seed + day) for day in range(count)]


def test_a_regular_is_named_on_a_day_when_the_photo_falls_short(site):
    poor_day = normalised(AT_THE_DOOR - 0.35 * PHOTO + 0.3 * near(PHOTO, 0, seed=3))
    assert not site.passes(poor_day)
    assert all(map(site.passes, days_of(AT_THE_DOOR, 3)))
    assert site.passes(poor_day)


def test_the_score_is_that_of_the_blend_less_the_handicap(site):
    first, second, probe = days_of(AT_THE_DOOR, 3)
    site.teach(first)
    site.teach(second)
    score = site.score(probe)
    expected = normalised(PHOTO + first + second) @ probe
    assert score == pytest.approx(expected - site.replica.calibration("default").handicap, abs=1e-4)


@pytest.mark.parametrize("owner_days", [0, 3])
def test_a_lookalike_who_is_named_once_gains_nothing(site, owner_days):
    assert all(map(site.passes, days_of(AT_THE_DOOR, owner_days)))
    later = days_of(LOOKALIKE, 5)
    before = [site.score(face) for face in later]
    site.teach(near(LOOKALIKE, 0.97, seed=4))
    assert [site.score(face) for face in later] == before


@pytest.mark.parametrize("head_start_days", [0, 10])
def test_a_lookalike_who_comes_every_day_does_not_take_over(site, head_start_days):
    theirs, hers = days_of(LOOKALIKE, 60, seed=200), days_of(AT_THE_DOOR, 30)
    assert sum(face @ PHOTO >= THRESHOLD for face in theirs) > 10
    for face in theirs[:head_start_days]:
        site.passes(face)
    for own, other in zip(hers, theirs[10:], strict=False):
        site.teach(other)
        assert site.passes(own)
    mean = normalised(site.learnt.of(MODEL, ["ana"])["ana"].mean)
    assert mean @ AT_THE_DOOR > 0.95
    assert not any(site.score(face) > face @ PHOTO for face in theirs[40:])


def test_a_lookalike_who_also_resembles_the_owner_at_the_door_is_not_blended_in(site):
    alike = normalised(LOOKALIKE + 0.3 * (AT_THE_DOOR - 0.72 * PHOTO))
    assert min(alike @ AT_THE_DOOR, alike @ PHOTO) > THRESHOLD
    assert all(map(site.passes, days_of(AT_THE_DOOR, 5)))
    before = site.learnt.of(MODEL, ["ana"])["ana"]
    site.teach(alike)
    assert site.learnt.of(MODEL, ["ana"])["ana"].passages == before.passages


def test_a_lookalike_who_comes_every_day_while_the_owner_is_away_gains_only_a_few_names(site):
    theirs = [face for face in days_of(LOOKALIKE, 60) if face @ PHOTO < THRESHOLD + SURE_MARGIN]
    gained = [site.passes(face) and face @ PHOTO < THRESHOLD for face in theirs]
    assert sum(face @ PHOTO < THRESHOLD for face in theirs) > 20
    assert sum(gained) <= len(ON_TRIAL)


def test_a_template_cannot_be_led_away_from_the_photo_in_small_steps(site):
    away = near(PHOTO, 0, seed=5)
    steps = [score * PHOTO + np.sqrt(1 - score**2) * away for score in np.linspace(0.7, 0, 50)]
    for face in np.float32(steps):
        site.passes(face)
        assert -MAX_LOSS - 1e-5 <= site.score(face) - face @ PHOTO <= MAX_GAIN + 1e-5
    assert site.learnt.of(MODEL, ["ana"])["ana"].photo_score > THRESHOLD - 0.05


def test_passages_within_an_hour_teach_once(site):
    for minute, face in enumerate(days_of(AT_THE_DOOR, 5)):
        site.teach(face, captured_s=60 * minute)
    assert site.learnt.of(MODEL, ["ana"])["ana"].passages == 1


def test_a_lesson_leaves_the_head_alone_so_that_no_backup_starts_again(site):
    head = site.store.head()
    site.teach(AT_THE_DOOR)
    assert site.has_learnt()
    assert site.store.head() == head


def permitted(**fields):
    return lambda store: store.update("ana", lambda her: replace(her, permit=Permit(**fields)))


def swapped(store):
    store.change_models(lambda head: replace(head, active=OTHER_MODEL, previous=MODEL))


RESETS = {
    "a void": lambda store: store.forget_learnt("ana"),
    "switching off": lambda store: store.forget_learnt(EVERYONE),
    "consent withdrawn": permitted(),
    "validity ended": permitted(consent_date="2020-01-01", valid_until="2021-01-01"),
    "a swap": swapped,
}


@pytest.mark.parametrize("reset", RESETS.values(), ids=RESETS)
def test_what_resets_a_template(site, reset):
    site.teach(AT_THE_DOOR)
    assert site.has_learnt()
    reset(site.store)
    assert not site.has_learnt()


def test_adding_a_photo_or_a_name_keeps_it_and_removing_a_photo_resets_it(site):
    site.teach(AT_THE_DOOR)
    permit = site.store.person("ana").permit
    enrol(site.store, {"ana": [PHOTO, near(PHOTO, 0.5, seed=6)]}, name="Ana", permit=permit)
    assert site.has_learnt()
    site.store.update("ana", lambda her: her.with_photos(her.photo_ids[:1]))
    assert not site.has_learnt()


@pytest.mark.parametrize("remove", ["retire", "erase"])
def test_someone_who_is_enrolled_again_starts_anew_and_a_late_lesson_is_dropped(site, remove):
    site.teach(AT_THE_DOOR)
    assert site.has_learnt()
    getattr(site.store, remove)("ana")
    site.teach(AT_THE_DOOR)
    enrol(site.store, {"ana": PHOTO})
    assert not site.has_learnt()


def test_a_lesson_of_the_model_before_a_swap_is_dropped(site):
    swapped(site.store)
    site.teach(AT_THE_DOOR)
    assert not site.store.redis.keys("doorpost:gallery:le*")


def test_a_replica_that_does_not_learn_goes_by_the_photo(site):
    site.teach(AT_THE_DOOR)
    site.replica.is_learning = False
    assert site.score(AT_THE_DOOR) == pytest.approx(0.72, abs=1e-4)


def test_a_damaged_template_is_not_used_and_is_learnt_again(site, redis, curve):
    site.teach(AT_THE_DOOR)
    record = redis.hget(learnt_key(MODEL), "ana")
    redis.hset(learnt_key(MODEL), "ana", record[:-1] + b"\x7f")
    assert site.score(AT_THE_DOOR) == pytest.approx(0.72, abs=1e-4)
    site.teach(AT_THE_DOOR)
    assert site.has_learnt()
