"""The threshold of a site whose people look alike, against the false matches that it then gives."""

from dataclasses import replace

import numpy as np
import pytest

from engine.arrays import normalised
from gallery import site_calibration
from gallery.enrolment.lookalikes import lookalikes
from gallery.learning import Learnt
from gallery.search.camera_replica import CameraReplica
from gallery.site_calibration import calibrate, handicap, site_shift
from stream.scenes import BUILT_IN
from tests.support.crowds import MODEL, crowd, enrol, named, near

SCENE = BUILT_IN["attendance"]
ALIKE = {"higher": {"likeness": 0.25}, "wider": {"dimensions": 80}}


def threshold(curve, vectors, scene=SCENE):
    return scene.threshold_for(curve, len(vectors), site_shift(list(vectors), curve))


@pytest.mark.parametrize("kind", ALIKE.values(), ids=ALIKE)
def test_the_promised_rate_holds_among_people_who_look_alike(curve, kind):
    enrolled, strangers = crowd(400, **kind), crowd(40_000, seed=1, **kind)
    best = (strangers @ enrolled.T).max(axis=1)
    assert np.mean(best >= SCENE.threshold_for(curve, 400)) > 4 * SCENE.false_match_rate
    assert np.mean(best >= threshold(curve, enrolled)) <= SCENE.false_match_rate


@pytest.mark.parametrize("count", [0, 1, 2, 7, 30, 400])
def test_it_never_falls_and_a_mixed_crowd_does_not_raise_it(curve, count):
    for likeness in (0, 0.09):
        vectors = crowd(count, likeness=likeness)
        assert threshold(curve, vectors) == SCENE.threshold_for(curve, count)


def test_a_fixed_threshold_stays(curve):
    assert threshold(curve, crowd(400, likeness=0.2), replace(SCENE, threshold=0.5)) == 0.5


@pytest.mark.parametrize(("count", "doubles"), [(3, 3), (10, 3), (300, 10), (300, 300)])
def test_twins_and_double_entries_do_not_throw_it(curve, count, doubles):
    vectors = crowd(count, likeness=0.15)
    scores = np.linspace(0.55, 1, doubles)
    again = [near(vectors[n], score, seed=n) for n, score in enumerate(scores)]
    with_others = threshold(curve, crowd(count + doubles, likeness=0.15))
    assert threshold(curve, [*vectors, *again]) == pytest.approx(with_others, abs=0.015)


def test_a_large_site_is_measured_on_a_sample(store, curve, monkeypatch):
    monkeypatch.setattr(site_calibration, "SAMPLE_PEOPLE", 50)
    enrol(store, named(crowd(120)))
    assert calibrate(store, MODEL, "default", curve).shift.people == 50


def test_a_replica_follows_each_site_as_people_come_and_go(store, curve):
    replica = CameraReplica(store, MODEL, curve, None)
    enrol(store, named(crowd(60)))
    enrol(store, named(crowd(3, likeness=0.25), "few"), sites=("annex",))

    def shifts():
        replica.sync()
        return [round(replica.calibration(site).shift.at(1e-6), 1) for site in ("default", "annex")]

    assert shifts() == [0, 0]
    enrol(store, alike := named(crowd(60, seed=1, likeness=0.25), "a"), sites=("annex",))
    assert shifts()[0] == 0
    assert shifts()[1] >= 0.1
    for person_id in alike:
        store.retire(person_id)
    assert shifts() == [0, 0]


def test_lookalikes_are_judged_by_their_site_s_threshold(store, curve):
    for site, likeness in (("mixed", 0.09), ("alike", 0.25)):
        vectors = crowd(60, likeness=likeness)
        enrol(store, named([*vectors, near(vectors[0], 0.5, seed=1)], site), sites=(site,))
    pairs = lookalikes(store, MODEL, curve, SCENE.threshold_for, limit=10)
    assert [pair[:2] for pair in pairs] == [("mixed0", "mixed60")]


@pytest.mark.parametrize("camera_share", [0, 0.15])
def test_the_handicap_takes_back_what_learning_gives_strangers(curve, camera_share):
    random, look = np.random.default_rng(1), near(crowd(1)[0], 0, seed=9)

    def filmed(faces):
        noisy = faces + random.normal(size=faces.shape).astype(np.float32) * 0.05
        return normalised(normalised(noisy) + np.float32(np.sqrt(camera_share)) * look)

    faces, strangers = crowd(100, likeness=0.13), filmed(crowd(5000, seed=2, likeness=0.13))
    photos = normalised(faces + random.normal(size=faces.shape).astype(np.float32) * 0.05)
    means = np.mean([filmed(faces) for _ in range(3)], axis=0)
    learners = [
        (photo, Learnt(mean, float(mean @ photo), 3, True, 0))
        for photo, mean in zip(photos, means, strict=True)
    ]
    before = photos @ strangers.T
    after = [each.blended(row, strangers) for (_, each), row in zip(learners, before, strict=True)]
    gain = np.quantile(after, 1 - 1e-4) - np.quantile(before, 1 - 1e-4)
    assert gain > camera_share / 3
    assert gain - 0.005 <= handicap(learners, curve) <= gain + 0.03
