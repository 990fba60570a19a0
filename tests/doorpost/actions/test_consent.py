"""Where consent is required, a face is stored only with it."""

import itertools
from dataclasses import replace

import pytest
from fastapi.testclient import TestClient

from common.times import DAY_S
from doorpost.actions import accounts, consent, enrolment
from doorpost.actions.people import faces_without_consent
from doorpost.actions.rosters import save_person
from doorpost.actions.unfinished import prepare_stores
from doorpost.demo.footage import orl_photo
from doorpost.installation import Installation
from doorpost.runtime.background_jobs import BackgroundJobs
from doorpost.runtime.supervisor import Supervisor
from doorpost.settings import Settings
from doorpost.web.app import API, make_app
from gallery.enrolment.enroller import EnrolOptions
from gallery.head import Model
from gallery.learning import Lesson
from records.accounts import Account
from records.database import tables
from records.errors import RecordsError
from tests.support.crowds import crowd, enrol
from tests.support.cuts import cuts
from tests.support.records import column, passed
from tests.support.rosters import configure, in_days, load

GIVEN = "2020-01-01"
WITHDRAWN = "deleted a face, as consent was withdrawn"


def add_faces(host, *ids, consent_date=GIVEN):
    faces = dict(zip(ids, crowd(len(ids)), strict=True))
    enrol(host.gallery, faces, Model.of(host.active_manifest()))
    for who in ids:
        save_person(host, "test", who, {"consent_date": consent_date})


def with_faces(host):
    return [each.person_id for each in host.gallery.people() if each.photo_ids]


def test_a_photo_is_refused_without_consent_by_the_command(host, tmp_path):
    host.configure("require_consent = true")
    rows = f"ana,{GIVEN},{orl_photo(2, 1)}\nbo,,{orl_photo(3, 1)}"
    (host.folder / "staff.csv").write_text(f"id,consent_date,photo\n{rows}")
    (photo := tmp_path / "cy.pgm").symlink_to(orl_photo(4, 1))
    for options in (["--dry-run"], []):
        lines = host.json("enroll", "--roster", "staff.csv", photo, "--json", *options, status=1)
        assert [line["status"] for line in lines[:3]] == ["enrolled", "refused", "refused"]
        assert "requires consent, and none is on record for bo; first give" in lines[1]["reason"]


def test_the_api_refuses_a_photo_without_consent_and_withdraws_it(site):
    configure(site, sites={"default": {"require_consent": True}})
    secret = accounts.add_account(site, "test", Account("clerk", "key", "operator"))
    app = make_app(site, Supervisor(), BackgroundJobs(site))
    client = TestClient(
        app, f"http://127.0.0.1{API}", headers={"Authorization": f"Bearer {secret}"}
    )

    def upload(who, subject):
        photo = orl_photo(subject, 1).read_bytes()
        return client.post(f"people/{who}/photos", content=photo).json()["status"]

    assert (upload("ana", 2), site.gallery.people()) == ("refused", [])
    for subject, who in enumerate(("ana", "bo", "cy"), 2):
        client.patch(f"people/{who}", json={"consent_date": GIVEN})
        assert upload(who, subject) == "enrolled"
    ana = client.patch("people/ana", json={"consent_date": None}).json()
    assert (ana["photos"], ana["retired"]) == (0, False)

    roster = "id,consent_date,photo\nbo,,\ncy,,"
    assert client.post("roster", content=roster).status_code == 409
    reply = client.post("roster?allow_deleting_faces=true", content=roster).json()
    assert [(row["deletes_face"], row["has_shift"]) for row in reply["people"]] == [
        (True, False)
    ] * 2
    assert "The column 'photo' is not used" in reply["remarks"][0]
    assert with_faces(site) == []


def test_a_withdrawal_deletes_the_whole_face_or_has_not_begun(doorpost, models_dir):
    own = {"data_dir": doorpost.data_dir, "models_dir": models_dir, "require_consent": True}
    ids = (f"p{number}-" for number in itertools.count())
    with Installation(Settings().model_copy(update=own)).opened() as host:

        def prepare():
            add_faces(host, who := next(ids))
            host.learnt.learn(Lesson(host.gallery.head().active.model_id, who, crowd(1), 0.5, 0))
            host.collected_views.allow(who)
            passed(host.redis, who, "2026-03-02T08:00")
            host.recorder().catch_up()
            assert who in host.learnt.person_ids(host.gallery.head().active)
            return who

        def withdraw(who):
            load(host, f"id,consent_date\n{who},")

        for count, who in enumerate(cuts(prepare, withdraw), 1):
            prepare_stores(host)
            if host.gallery.require(who).permit.consent_date:
                assert who in with_faces(host)
                withdraw(who)
            model, files = host.gallery.head().active, host.embedded.data_files()
            assert (with_faces(host), host.gallery.require(who).retired_s) == ([], None)
            assert list(host.gallery.scan_templates(model, "default")) == []
            assert host.learnt.person_ids(model) + host.collected_views.agreed() == []
            assert not any(f"photos:{who}".encode() in path.read_bytes() for path in files)
            assert who in column(host.database, tables.events.c.person_id)
            assert column(host.database, tables.audit.c.action).count(WITHDRAWN) == count
            assert prepare_stores(host) == []


def test_a_roster_that_would_delete_several_faces_warns_and_needs_a_word(site):
    add_faces(site, "ana", "bo")
    configure(site, require_consent=True)
    roster = "id,consent_date\nana,\nbo,"
    changes, remarks = load(site, roster, dry_run=True)
    assert "face deleted, as consent is withdrawn" in changes["ana"]
    assert "deleted for good, as their consent_date is empty: ana, bo." in remarks
    for since in (None, in_days(site, 2)):
        with pytest.raises(RecordsError, match=r"faces of 2 people .* Nothing was changed"):
            load(site, roster, since=since)
    assert with_faces(site) == ["ana", "bo"]
    load(site, roster, allow_deleting_faces=True)
    assert with_faces(site) == []


def test_a_withdrawal_in_a_later_roster_waits(site, monkeypatch):
    add_faces(site, "ana")
    configure(site, require_consent=True)
    changes, _ = load(site, "id,consent_date\nana,", since=in_days(site, 2))
    assert (with_faces(site), "when their face is deleted" in changes["ana"][0]) == (["ana"], True)
    now = site.clock.now()
    monkeypatch.setattr(site.clock, "now", lambda: replace(now, likely_s=now.likely_s + 3 * DAY_S))
    prepare_stores(site)
    assert with_faces(site) == []
    assert WITHDRAWN in column(site.database, tables.audit.c.action)


def test_where_consent_is_not_required_only_an_express_withdrawal_deletes(site):
    add_faces(site, "ana")
    load(site, "id,consent_date\nana,")
    assert with_faces(site) == ["ana"]
    consent.withdraw(site, "test", "ana")
    assert with_faces(site) == []


def test_a_face_moves_to_a_site_that_requires_consent_only_with_it(site):
    configure(site, sites={"plant": {"require_consent": True}})
    enroller = enrolment.make_enroller(site, EnrolOptions())
    assert enroller.enrol(orl_photo(2, 1), "ana").status == "enrolled"
    enroller.options = EnrolOptions(sites=("default", "plant"))
    assert "the site plant requires consent" in enroller.enrol(orl_photo(2, 1), "ana").reason
    for since in (None, in_days(site, 2)):
        with pytest.raises(RecordsError, match="site plant requires; give their consent_date"):
            load(site, "id,sites\nana,plant", since=since)
    load(site, f"id,sites,consent_date\nana,plant,{GIVEN}")
    assert site.gallery.count_templates() == {"default": 0, "plant": 1}


def test_photos_from_before_consent_was_required_stay_and_are_pointed_out(host, site):
    add_faces(site, "ana", "bo", consent_date=None)
    configure(site, require_consent=True)
    host.configure("require_consent = true")
    _, remarks = load(site, "id,sites,consent_date\nana,default,\nbo,default,")
    assert "without the consent that their site requires: ana, bo." in remarks
    host("people", "consent", "ana", GIVEN)
    [listed] = host.json("people", "list", "--without-consent", "--json")
    assert (listed["person_id"], listed["photos"]) == ("bo", 1)
    assert "Add --yes" in host("people", "withdraw", "bo", status=2).stderr
    host("people", "withdraw", "bo", "--yes")
    assert (with_faces(site), faces_without_consent(site)) == (["ana"], [])
