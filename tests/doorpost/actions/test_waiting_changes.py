"""Rosters that take effect later."""

import io
import itertools
import zipfile
from dataclasses import replace
from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest
from pydantic import SecretStr

from common.times import DAY_S, midnight_ms, today_in
from doorpost.actions import backups, enrolment, erasure, people, restoring, roster_steps
from doorpost.actions.rosters import save_person
from doorpost.actions.unfinished import prepare_stores
from doorpost.demo.footage import orl_photo
from doorpost.runtime.background_jobs import BackgroundJobs
from gallery.enrolment.enroller import EnrolOptions
from records.database import tables
from records.errors import RecordsError
from records.roster.person_fields import cells_of
from tests.support.cuts import cuts
from tests.support.records import column
from tests.support.rosters import configure, in_days, load, on_days
from tests.support.waiting import wait_until

HEADINGS = "id,name,sites,groups,consent_date,valid_from,valid_until,department\n"
NOW = f"{HEADINGS}ana,Ana,default,staff,2020-01-01,,,Sales"
LATER = f"{HEADINGS}ana,Ana Roe,plant,crew,2021-01-01,2020-01-01,2099-01-01,Stores"


@pytest.fixture
def set_clock(site, monkeypatch):
    """Has the installation believe that a day has begun in a zone, or is about to."""
    real = site.clock.now

    def set_clock(day, zone=None, offset_s=0):
        at_s = midnight_ms(day, zone or site.settings.site(None).timezone) / 1000 + offset_s
        monkeypatch.setattr(site.clock, "now", lambda: replace(real(), likely_s=at_s))

    return set_clock


@pytest.fixture
def day(site):
    """The day on which Ana's record changes."""
    configure(site, sites={"plant": {}})
    load(site, NOW)
    load(site, LATER, since=in_days(site, 2))
    return in_days(site, 2)


def ana(host):
    prepare_stores(host)
    return cells_of(host.gallery.require("ana"))


def test_every_field_waits_for_midnight_at_the_person_s_site(site, set_clock, database_url):
    site.settings = site.settings.model_copy(update={"database_url": SecretStr(database_url)})
    zone = ZoneInfo("Pacific/Honolulu")
    configure(site, timezone="Asia/Tokyo", sites={"default": {"timezone": zone}})
    load(site, NOW)
    before, day = ana(site), today_in(zone) + timedelta(3)
    changes, _ = load(site, f"{LATER}\nbo,Bo,,,,,,", since=day)
    assert [each.endswith(f" from {day}") for each in changes["ana"]] == [True] * 7
    assert site.gallery.require("bo").name == "Bo"
    assert load(site, LATER, since=day)[0] == {"ana": []}

    set_clock(day, zone, -1)
    assert ana(site) == before
    set_clock(day, zone)
    assert list(ana(site).values()) == LATER.split("\n")[1].split(",")[1:-1]
    assert on_days(site, "ana", "sites", day - timedelta(1), day) == ["default", "plant"]
    assert column(site.database, tables.audit.c.action).count("made a change that had waited") == 1
    assert roster_steps.waiting_for(site, "ana") == []


def test_the_service_makes_a_change_that_is_due(site, day, set_clock):
    set_clock(day)
    jobs = BackgroundJobs(site)
    jobs.start()
    try:
        wait_until(lambda: site.gallery.require("ana").sites == ("plant",))
    finally:
        jobs.close()


def test_a_command_makes_a_change_that_is_due(host, site, day):
    assert "sites plant from" in " ".join(
        host.json("people", "show", "ana", "--json")[0]["waiting"]
    )
    host.step_clock(2 * DAY_S)
    [shown] = host.json("people", "show", "ana", "--json")
    assert (shown["sites"], "waiting" in shown) == (["plant"], False)


def test_an_edit_in_the_meantime_stays_and_leaves_the_rest_waiting(site, set_clock):
    load(site, NOW)
    load(site, "id,name,sites,groups\nana,Ana,plant,crew", since=(day := in_days(site, 2)))
    save_person(site, "test", "ana", {"name": "Ana Li", "groups": ["night"]})
    assert "called off a change that was waiting" in column(site.database, tables.audit.c.action)
    set_clock(day)
    assert list(ana(site).values())[:3] == ["Ana Li", "plant", "night"]
    assert on_days(site, "ana", "sites", day - timedelta(1), day) == ["default", "plant"]


def test_an_import_says_which_waiting_change_it_calls_off(site, day, set_clock):
    changes, remarks = load(site, "id,sites\nana,default")
    assert changes == {"ana": [f"sites plant from {day} is called off"]}
    assert "calls off a change that was waiting: ana." in remarks
    set_clock(day)
    assert [ana(site)["sites"], *on_days(site, "ana", "sites", day)] == ["default", "default"]


def test_a_name_that_is_given_with_a_photo_is_not_undone(site, day, set_clock):
    enroller = enrolment.make_enroller(site, EnrolOptions(name="Ana Li"))
    enrolment.add_photo(site, "test", enroller, "ana", orl_photo(2, 1))
    set_clock(day)
    assert list(ana(site).values())[:2] == ["Ana Li", "plant"]
    assert site.gallery.count_templates() == {"default": 0, "plant": 1}


def test_changes_for_several_days_are_made_in_their_order(site, day, set_clock):
    load(site, "id,sites\nana,depot", since=day + timedelta(1))
    assert on_days(site, "ana", "sites", day, day + timedelta(1)) == ["plant", "depot"]
    set_clock(day + timedelta(5))
    assert list(ana(site).values())[:2] == ["Ana Roe", "depot"]


def test_validity_cannot_end_before_it_starts_now_or_later(host, site, day):
    save_person(site, "test", "bo", {"valid_from": "2026-01-01"})
    with pytest.raises(RecordsError, match="valid from 2026-01-01 but only until 2025-12-31"):
        save_person(site, "test", "bo", {"valid_until": "2025-12-31"})
    with pytest.raises(RecordsError, match=f"only until 2099-01-01, once .* waits for {day}"):
        save_person(site, "test", "ana", {"valid_from": "2100-01-01"})
    (host.folder / "staff.csv").write_text("id,valid_until\nbo,2025-12-31")
    refused = host("enroll", "--roster", "staff.csv", "--from", str(day), status=1)
    assert "give both dates. Nothing was changed." in refused.stderr


def test_export_backup_and_erasure_cover_what_waits(site, day, set_clock, tmp_path):
    people.export_person(site, "test", "ana", file := io.BytesIO())
    assert b"Ana Roe" in zipfile.ZipFile(file).read("terms.json")
    backups.back_up(site, "test", archive := tmp_path / "a.zip")
    load(site, NOW)
    restoring.restore(site, "test", archive, replace=True)
    assert len(roster_steps.waiting_for(site, "ana")) == 6

    erasure.erase(site, "test", "ana")
    set_clock(day)
    prepare_stores(site)
    assert (site.gallery.people(), column(site.database, tables.terms.c.id)) == ([], [])


def test_a_due_change_that_is_cut_short_is_made_by_the_next_command(site, set_clock):
    load(site, NOW)
    numbers = itertools.count(2)

    def prepare():
        day = in_days(site, next(numbers))
        load(site, f"id,name\nana,{day}", since=day)
        set_clock(day)
        return str(day)

    for name in cuts(prepare, lambda _: roster_steps.apply_due(site)):
        assert ana(site)["name"] == name
        assert prepare_stores(site) == []
