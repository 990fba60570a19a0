"""What the commands without a route write to the audit log, and when."""

import numpy as np
import pytest

from common.errors import ServiceError
from doorpost.actions import accounts, enrolment, models, views
from doorpost.cli.main import app
from doorpost.demo.footage import orl_photo
from doorpost.stores import joint_changes
from engine.photos.reading import central_view, read_photo
from gallery.collected_views import CollectionSettings
from tests.support.packs import derived_pack


def entries(site):
    log = accounts.read_audit_log(site, 2**53, 100)
    return sorted((each["action"], each["about"] or "", each["detail"]) for each in log)


@pytest.fixture
def in_process(host, monkeypatch):
    """Runs a command here, where a test can make a step of it fail."""
    for name, value in host.env.items():
        monkeypatch.setenv(name, value)
    return lambda *arguments: app([*map(str, arguments)], standalone_mode=False)


def test_a_new_name_is_a_change_and_no_photo(host, site):
    for name in ("Ana", "Anna", " Anna "):
        host("enroll", orl_photo(2, 1), "--person", "ana", "--name", name)
    host("enroll", orl_photo(2, 2), "--person", "ana", "--name", "Nan", "--dry-run")
    renamed = "changed a person", "ana", "Name: from “Ana” to “Anna”"
    assert entries(site) == [("added a photo", "ana", ""), renamed]


def test_an_interrupted_enrolment_has_logged_the_photos_that_it_stored(
    site, in_process, orl, monkeypatch
):
    def interrupted(host, *rest):
        if host.gallery.count_people():
            raise RuntimeError
        return add_photo(host, *rest)

    add_photo = enrolment.add_photo
    monkeypatch.setattr(enrolment, "add_photo", interrupted)
    with pytest.raises(RuntimeError):
        in_process("enroll", orl)
    [person_id] = site.gallery.person_ids()
    assert entries(site) == [("added a photo", person_id, "")]


def test_a_swap_is_logged_though_workers_lag(site, in_process, engine, tmp_path, monkeypatch):
    in_process("enroll", orl_photo(2, 1), "--person", "ana")
    monkeypatch.setattr(models, "lagging_workers", lambda *_: ["slow"])
    with pytest.raises(ServiceError, match="yet to switch"):
        in_process("models", "swap", derived_pack(engine, tmp_path / "twin", np.eye(128)))
    assert ("swapped the model", "", site.gallery.head().active.model_id) in entries(site)


def test_views_are_logged_only_when_they_leave(host, site, engine, tmp_path):
    host("enroll", orl_photo(2, 1), "--person", "ana")
    views.allow(site, "test", ["ana"])
    before = entries(site)
    host("views", "list", "--save", tmp_path / "out", status=2)
    host("views", "list", "ana", "--save", tmp_path / "out")
    assert entries(site) == before

    view = central_view(engine.detector, read_photo(orl_photo(2, 2)))
    site.collected_views.add("ana", "front", [view], CollectionSettings())
    host("views", "list", "ana", "--save", tmp_path / "out")
    host("train", "--collected", "--out", tmp_path / "new", status=1)  # too few people
    exports = [("exported faces for training", "ana", ""), ("exported views", "ana", "")]
    assert entries(site) == sorted(before + exports)


def test_leave_names_its_person_when_given_and_when_taken_back(host, site):
    host("enroll", orl_photo(2, 1), "--person", "ana")
    leave = host("calendar", "leave", "ana", "2026-03-02", "--to", "2026-03-04").stdout.strip()
    host("calendar", "remove", leave)
    detail = "Leave “leave” from 2026-03-02 to 2026-03-04, paid"
    assert entries(site)[1:] == [
        ("gave leave", "ana", detail),
        ("removed a leave or holiday", "ana", detail),
    ]


def test_a_change_that_cannot_be_logged_is_not_begun(host, site):
    host("enroll", orl_photo(2, 1), "--person", "ana")
    for path in host.data_dir.glob("records.sqlite*"):
        path.unlink()
    for command in ("people retire ana", "views allow ana", "views withdraw ana"):
        assert "vanished" in host(*command.split(), status=1).stderr
    assert (len(site.gallery.require("ana").photo_ids), site.collected_views.agreed()) == (1, [])
    assert joint_changes.flags(site) == set()
