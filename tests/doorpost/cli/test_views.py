import pytest

from doorpost.actions import views
from doorpost.demo.footage import Figure, orl_photo
from engine.photos.reading import central_view, read_photo
from gallery.collected_views import CollectedViews, CollectionSettings
from tests.support.command import names
from tests.support.cuts import cuts
from tests.support.waiting import wait_until


@pytest.mark.long
def test_only_those_who_agreed_are_collected_and_erasure_covers_it(
    host, redis, camera, stage, tmp_path
):
    host.enrol(2, 3, 4)
    host("views", "allow", "s2", "s4")
    host.configure("[collection]\nenabled = true")
    with host.running("run", camera.url):
        beside = [
            Figure(orl_photo(4, 5), (280, 200), 110),
            Figure(orl_photo(31, 5), (375, 200), 100),
        ]
        stage.put_up(*beside)
        wait_until(lambda: "s4" in names(redis))
        for subject in (3, 2):
            stage.show(subject)
            wait_until(lambda subject=subject: f"s{subject}" in names(redis))
        wait_until(lambda: CollectedViews(redis).views("s2"))

    counts = {row["person_id"]: row["views"] for row in host.json("views", "list", "--json")}
    assert (counts.keys(), counts["s4"]) == ({"s2", "s4"}, 0)
    assert len(redis.keys("doorpost:collection:view:*")) == counts["s2"]
    view, *_ = host.json("views", "list", "s2", "--json", "--save", tmp_path / "views")
    assert read_photo(tmp_path / "views" / f"{view['view']}.jpg").size_wh == (256, 256)
    host("views", "promote", "s2", view["view"])
    assert host.json("people", "show", "s2", "--json")[0]["photos"] == 4
    assert "photos of 2 people" in host("train", "--out", tmp_path / "new", status=1).stderr

    host("people", "erase", "s2", "--yes")
    assert redis.keys("doorpost:collection:*") == [b"doorpost:collection:agreed"]
    assert CollectedViews(redis).agreed() == ["s4"]


def test_views_are_spaced_and_capped_and_expire(redis, engine):
    collection, view = (
        CollectedViews(redis),
        central_view(engine.detector, read_photo(orl_photo(2, 1))),
    )
    collection.allow("ana")
    for _ in range(2):
        collection.add("ana", "front", [view] * 5, CollectionSettings(per_person=3))
    assert len(redis.keys("*:view:*")) == len(collection.views("ana")) == 3

    collection.allow("bo")
    collection.add("bo", "front", [view], CollectionSettings(keep_days=1 / 86_400))
    assert collection.views("bo")
    wait_until(lambda: not collection.views("bo"))


def test_an_interrupted_withdrawal_leaves_no_view_that_never_expires(host, site, redis, engine):
    def collect():
        site.collected_views.allow("s2")
        site.collected_views.add("s2", "front", [view], CollectionSettings())

    host.enrol(2)
    view = central_view(engine.detector, read_photo(orl_photo(2, 4)))
    outcomes = {
        (len(site.collected_views.agreed()), len(redis.keys("*:view:*")))
        for _ in cuts(collect, lambda _: views.withdraw(site, "test", ["s2"]))
    }
    assert outcomes == {(1, 1), (0, 0)}
