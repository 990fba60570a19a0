import itertools
import signal
from dataclasses import replace

import numpy as np
import pytest

from common.errors import ServiceError
from doorpost.actions import pack_verdict, swap_progress
from doorpost.actions.enrolment import make_enroller
from doorpost.actions.models import roll_back, swap_to
from doorpost.actions.packs import describe_packs, remove_pack
from doorpost.demo.footage import orl_photo
from gallery.enrolment.enroller import EnrolOptions
from gallery.errors import GalleryError
from gallery.head import Model
from gallery.models.shared_packs import ARRIVING, SharedPacks
from gallery.search.replica import Replica
from gallery.store import PHOTOS
from stream.worker.status import workers
from tests.support.command import published
from tests.support.packs import derived_pack, wider
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def wide(engine, tmp_path_factory):
    return derived_pack(engine, tmp_path_factory.mktemp("packs") / "wide", wider(192))


def enrol(site, subjects, numbers=(1,)):
    enroller = make_enroller(site, EnrolOptions(allow_lookalike=True))
    for subject, number in itertools.product(subjects, numbers):
        assert enroller.enrol(orl_photo(subject, number), f"s{subject}").status == "enrolled"


def templates(site, model):
    scan = site.gallery.scan_templates(model, "default")
    return {key: len(blob) // (4 * model.dimensions) for key, blob in scan}


def test_changes_during_a_swap_reach_every_model_and_a_rollback(site, wide):
    enrol(site, (1, 2, 3, 4))
    old, new = site.engine(), site.engine(str(wide))
    models = [Model.of(engine.pack.manifest) for engine in (old, new)]
    site.swap.begin(old, new)
    waiting = site.swap.missing(models[1])
    with pytest.raises(GalleryError, match="no new template yet"):
        site.swap.finish(models[1])

    enrol(site, (1, 5), numbers=(3,))
    site.gallery.erase("s2")
    assert sum(site.swap.reembed(new, waiting)) == 4
    site.swap.finish(models[1])
    enrol(site, (6,))
    expected = {"s1": 2, "s3": 1, "s4": 1, "s5": 1, "s6": 1}
    assert [templates(site, model) for model in models] == [expected, expected]

    assert site.swap.roll_back().active == models[0]
    replica = Replica(site.gallery, models[0], None)
    replica.sync()
    [photo] = site.gallery.photos(site.gallery.require("s6"))
    assert replica.index("default").match(photo.template(old)).person_id == "s6"


def test_remove_drops_the_templates_and_files_of_an_old_pack(host, site, redis, wide):
    enrol(site, (1, 2))
    assert "no previous model" in host("models", "rollback", status=1).stderr
    host.configure("[scenes.fixed]\nthreshold = 0.45")
    assert "fixed threshold" in host("models", "swap", wide, status=1).stderr
    host("models", "swap", wide, "--force")
    assert "Swap to another pack first" in host("models", "remove", "wide", status=1).stderr
    host("models", "rollback")
    roles = {row["pack"]: row["role"] for row in host.json("models", "list", "--json")}
    assert (roles["sface"], roles["wide"]) == ("active", "previous")
    host("models", "remove", "wide")
    assert redis.keys("*wide*") == []
    assert len(redis.keys("doorpost:packs:file:*")) == 2


def edited(engine, **changes):
    """The same networks under another manifest."""
    manifest = engine.pack.manifest.model_copy(update=changes)
    return replace(engine, pack=replace(engine.pack, manifest=manifest))


def model_of(engine):
    return Model.of(engine.pack.manifest)


@pytest.fixture
def swapping(site, engine):
    """The previous, the active and the candidate engine of a swap that has embedded one of two."""
    enrol(site, (1, 2))
    first, second = (edited(engine, name=name) for name in ("first", "second"))
    site.swap.begin(engine, first)
    list(site.swap.reembed(first, site.gallery.people()))
    site.swap.finish(model_of(first))
    site.swap.begin(first, second)
    list(site.swap.reembed(second, site.gallery.people()[:1]))
    return engine, first, second


def test_no_other_swap_or_removal_ends_a_swap_under_way(site, swapping):
    previous, active, candidate = swapping
    before = site.gallery.head()
    for other in (previous, active, edited(active, name="third")):
        with pytest.raises(GalleryError, match="swap to second is under way"):
            site.swap.begin(active, other)
    with pytest.raises(GalleryError, match="swap to second is under way"):
        remove_pack(site, "test", "second")
    assert site.gallery.head() == before
    remove_pack(site, "test", "sface")
    site.swap.begin(active, candidate)
    assert templates(site, model_of(candidate)) == {"s1": 1}


def test_new_calibrations_outlast_a_swap_that_began_with_the_old_ones(site, swapping, curve):
    _, active, candidate = swapping
    newer = curve.model_copy(update={"people": 31})
    for engine in swapping:
        assert site.swap.replace_manifest(edited(engine, calibration=newer).pack)
    assert not site.swap.replace_manifest(edited(active, name="third").pack)
    head = site.gallery.head()
    assert head.models == [model_of(swapping[n]) for n in (1, 2, 0)]
    assert [site.shared_packs.open(model).curve for model in head.models] == [newer] * 3

    list(site.swap.reembed(candidate, waiting := site.swap.missing(head.candidate)))
    site.swap.finish(model_of(candidate))
    assert (len(waiting), site.shared_packs.open(site.gallery.head().active).curve) == (1, newer)
    assert list(site.swap.reembed(candidate, waiting)) == []  # as a second process would
    site.swap.begin(candidate, active)
    assert site.shared_packs.open(site.gallery.head().previous).curve == newer


def test_calibrating_a_pack_that_is_only_in_redis_keeps_its_swap(host, site, swapping, orl):
    host("calibrate", orl, "--pack", "second", "--save")
    candidate = site.gallery.head().candidate
    assert site.shared_packs.open(candidate).curve.people == 40
    assert templates(site, candidate) == {"s1": 1}


def test_a_pack_on_its_way_to_a_swap_keeps_its_files(site, redis, engine, wide):
    site.gallery.create(model_of(engine))
    pack = site.pack_store.open(str(wide))
    site.shared_packs.publish(pack)
    site.swap.replace_manifest(engine.pack)
    assert site.shared_packs.holds(Model.of(pack.manifest))
    assert len(redis.keys("doorpost:packs:file:*")) == 3
    redis.delete(ARRIVING)  # as its expiry does, if the swap was killed
    site.swap.replace_manifest(engine.pack)
    assert len(redis.keys("doorpost:packs:file:*")) == 2


@pytest.mark.parametrize("target", ["sface", "second"])
@pytest.mark.parametrize("step", ["on_compared", "publish"])
def test_a_rollback_cancels_a_swap_that_has_not_begun(site, engine, monkeypatch, target, step):
    enrol(site, (1,))
    swap_to(site, "test", edited(engine, name="first"), force=False)
    before, hooks = site.gallery.head().models, {step: lambda *_: roll_back(site, "test")}
    if hook := hooks.pop("publish", None):
        monkeypatch.setattr(SharedPacks, "publish", hook)
    with pytest.raises(ServiceError, match="cancelled"):
        swap_to(site, "test", edited(engine, name=target), force=False, **hooks)
    assert site.gallery.head().models == before
    assert swap_progress.latest(site).cancelled


def test_a_rollback_that_names_its_pack_happens_once(site, swapping):
    with pytest.raises(GalleryError, match="no previous model 'second'"):
        roll_back(site, "test", "second")
    assert site.gallery.head().candidate
    for _ in range(2):
        roll_back(site, "test", "sface")
        assert [model.pack for model in site.gallery.head().models] == ["sface", "first"]


def test_comparing_objects_to_a_second_swap(site, swapping):
    previous, _, _ = swapping
    assert "swap to second is under way" in pack_verdict.compare(site, previous).objection


@pytest.mark.long
def test_a_swap_goes_by_the_latest_comparison(site, engine, tmp_path):
    narrow = site.engine(str(derived_pack(engine, tmp_path / "narrow", np.eye(128)[:, :24])))
    enrol(site, (1,))
    assert pack_verdict.compare(site, narrow).objection is None
    enrol(site, range(2, 21), numbers=(1, 3))
    swap_to(site, "test", narrow, force=False)
    roll_back(site, "test")
    assert "clearly worse" in pack_verdict.compare(site, narrow).objection
    with pytest.raises(ServiceError, match="clearly worse"):
        swap_to(site, "test", narrow, force=False)


def test_a_damaged_pack_is_listed_alone_and_can_be_removed(site):
    enrol(site, (1,))
    for name in ("bare", "torn", "sface"):
        (site.settings.data_dir / "packs" / name).mkdir(parents=True)
    for name in ("torn", "sface"):
        (site.settings.data_dir / "packs" / name / "manifest.json").write_text("{")

    def damaged():
        return sorted((row.pack, row.role) for row in describe_packs(site) if row.fault)

    assert damaged() == [("bare", None), ("sface", "active"), ("torn", None)]
    for name in ("bare", "torn"):
        remove_pack(site, "test", name)
    assert damaged() == [("sface", "active")]


BAD_PACKS = {
    "collapsed": {"matrix": np.eye(128), "bias": 1000},
    "no calibration": {"matrix": np.eye(128), "calibrated": False},
}


@pytest.mark.parametrize("fault", [*BAD_PACKS, "SHA-256", "without a template"])
def test_a_bad_pack_is_refused_and_changes_nothing(host, site, redis, engine, tmp_path, fault):
    enrol(site, range(1, 21))
    pack = derived_pack(engine, tmp_path / "bad", **BAD_PACKS.get(fault, {"matrix": np.eye(128)}))
    if fault == "SHA-256":
        (pack / "embedder.onnx").write_bytes((pack / "embedder.onnx").read_bytes()[:-1])
    if fault == "without a template":
        redis.delete(PHOTOS.format(person_id="s7"))
    before = site.gallery.head()
    assert fault in host("models", "swap", pack, status=1).stderr
    assert site.gallery.head() == before


def test_a_pack_that_is_clearly_worse_needs_force(host, site, engine, tmp_path):
    enrol(site, range(1, 21), numbers=(1, 3))
    pack = derived_pack(engine, tmp_path / "narrow", np.eye(128)[:, :24])
    assert "clearly worse" in host("models", "swap", pack, status=1).stderr
    host("models", "swap", pack, "--force")
    assert site.gallery.head().active.dimensions == 24


@pytest.mark.long
def test_two_hosts_lose_and_misname_nobody_through_a_troubled_swap(
    host, make_host, site, redis, camera, stage, wide
):
    enrol(site, (2, 3, 4, 10), numbers=(1, 2, 3))
    enrol(site, range(11, 31), numbers=(1, 2))
    other = make_host("other")
    other.env["DOORPOST_REDIS_URL"] = host.env["DOORPOST_REDIS_URL"]
    for each in (host, other):
        each.configure("".join(f'[cameras.{name}]\nurl = "{camera.url}"\n' for name in "ab"))
    expected = []

    def passes(subject, name):
        stage.show(subject)
        expected.append(name)
        wait_until(lambda: len(published(redis, "recognized", "unknown")) >= 2 * len(expected))

    def shared():
        return [[camera.up for camera in each.cameras] for each in workers(redis)] == [[True]] * 2

    with host.running("worker"), other.running("worker") as second:
        wait_until(shared)
        passes(2, "s2")
        with host.running("models", "swap", wide) as swap:
            wait_until(lambda: site.gallery.head().candidate)
            swap.process.send_signal(signal.SIGKILL)
        assert site.gallery.head().candidate.pack == "wide"

        other.enrol(5)
        other("people", "erase", "s4", "--yes")
        second.workers()[0].kill()
        passes(3, "s3")
        wait_until(lambda: second.metric("worker_restarts_total") == 1 and shared())
        pids = {worker.pid for worker in workers(redis)}

        host("models", "swap", wide)
        passes(5, "s5")
        passes(4, None)
        other.enrol(6)
        passes(10, "s10")
        host("models", "rollback")
        passes(6, "s6")
        assert {worker.pid for worker in workers(redis)} == pids

    events = published(redis, "recognized", "unknown")
    for name in "ab":
        own = [event for event in events if event["camera"] == name]
        assert [event["person_id"] for event in own] == expected
        packs = [event["model"].partition("-")[0] for event in own]
        assert packs == ["sface", "sface", "wide", "wide", "wide", "sface"]


def test_calibrating_on_the_gallery_reaches_running_workers(host, site, camera):
    enrol(site, range(1, 41))
    with host.running("run", camera.url) as service:
        service.await_cameras()
        before = wait_until(lambda: service.metric("camera_threshold"))
        [report] = host.json("calibrate", "--save", "--json")
        after = report["scenes"][0]["threshold"]
        assert (report["people"], after != pytest.approx(before, abs=0.002)) == (40, True)
        wait_until(lambda: service.metric("camera_threshold") == pytest.approx(after, abs=0.001))
        assert service.metric("events_total", type="camera_up") == 1
