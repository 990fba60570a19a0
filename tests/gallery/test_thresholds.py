"""Enrolment, the list of look-alikes and a swap's comparison each follow the scene they are given.

Each test uses real photos whose score lies between the thresholds of the two scenes.
"""

from dataclasses import replace

import pytest

from doorpost.demo.footage import orl_photo
from gallery.collected_views import CollectedViews
from gallery.enrolment.enroller import Enroller, EnrolOptions
from gallery.enrolment.lookalikes import lookalikes
from gallery.models.shared_packs import SharedPacks
from gallery.models.swap import Swap
from stream.scenes import BUILT_IN

STRICT = BUILT_IN["access"].threshold_for
LAX = replace(BUILT_IN["attendance"], false_match_rate=0.1, min_gallery=1).threshold_for
LOOKALIKES = {"ana": orl_photo(5, 1), "bo": orl_photo(21, 1)}


def enrol_both(store, engine, threshold_for):
    enroller = Enroller(store, lambda _: engine, threshold_for, EnrolOptions())
    return [enroller.enrol(path, person_id) for person_id, path in LOOKALIKES.items()]


@pytest.mark.parametrize(
    ("threshold_for", "expected"),
    [(STRICT, ("enrolled", None, None)), (LAX, ("refused", "allow_lookalike", "ana"))],
    ids=["strict", "lax"],
)
def test_enrolment_refuses_only_whom_the_scene_would_confuse(
    store, engine, threshold_for, expected
):
    ana, bo = enrol_both(store, engine, threshold_for)
    assert ana.status == "enrolled"
    assert (bo.status, bo.override, bo.resembles) == expected


def test_lookalikes_are_those_whom_the_scene_would_confuse(store, engine, curve):
    enrol_both(store, engine, STRICT)
    model = store.head().active
    assert lookalikes(store, model, curve, STRICT, limit=10) == []
    [(*pair, score)] = lookalikes(store, model, curve, LAX, limit=10)
    assert pair == ["ana", "bo"]
    assert LAX(curve, 2) < score < STRICT(curve, 2)


def test_a_swap_compares_both_packs_at_the_scene_s_threshold(store, redis, pack_store, engine):
    enrol_both(store, engine, STRICT)
    swap = Swap(store, SharedPacks(redis, pack_store), CollectedViews(redis))
    for threshold_for, confused in ((STRICT, 0), (LAX, 2)):
        old, new = swap.compare(engine, engine, threshold_for)
        assert old.summary() == {"probes": 2, "named": 2, "people": 2, "confused": confused}
        assert new.summary() == old.summary()


def strict_once_measured(curve, templates, shift):
    """Stands for a site whose people look very alike, as soon as there are enough to tell."""
    return (STRICT if shift.people else LAX)(curve, templates)


@pytest.mark.parametrize("dry_run", [False, True])
def test_enrolment_and_a_swap_go_by_the_site_s_own_threshold(
    store, redis, pack_store, engine, dry_run
):
    options = EnrolOptions(dry_run=dry_run)
    enroller = Enroller(store, lambda _: engine, strict_once_measured, options)
    assert [enroller.enrol(path, who).status for who, path in LOOKALIKES.items()][1] == "refused"
    for subject in range(6, 20):
        enroller.enrol(orl_photo(subject, 1), f"s{subject}")
    assert enroller.enrol(LOOKALIKES["bo"], "bo").status == "enrolled"
    if not dry_run:
        swap = Swap(store, SharedPacks(redis, pack_store), CollectedViews(redis))
        assert swap.compare(engine, engine, LAX)[0].confused.any()
        assert not swap.compare(engine, engine, strict_once_measured)[0].confused.any()
