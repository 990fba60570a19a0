"""Requests share the work of Today and the review, and none gets old data or another's people."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from common.times import now_ms
from doorpost.actions import corrections, erasure, reporting, shared_work
from events.messages import Coverage
from records.attendance.queries import Reader
from records.recorder import store_coverage
from tests.support.firm import WHY
from tests.support.records import hint, passed
from tests.support.served import served

MARCH = "review?from=2026-03-01&to=2026-03-31"


@pytest.fixture
def office(firm, monkeypatch):
    """Ana of Sales and Bo of Stores. The reports' clock moves only by `later_s`."""
    firm.hires("off", "ana", "Sales")
    firm.hires("off", "bo", "Stores")
    started_ms, real = now_ms() + 1, Reader.attendance

    def attendance(self, people, *more, **options):
        office.worked_out += [each.person_id for each in people]
        return real(self, people, *more, **options)

    with served(firm.host) as client_of:
        office = SimpleNamespace(later_s=0, worked_out=[], admin=client_of("all", "admin"))
        office.sales = client_of("sales", "viewer", ["sales"])
        monkeypatch.setattr(Reader, "attendance", attendance)
        monkeypatch.setattr(reporting, "now_ms", lambda: started_ms + 1000 * office.later_s)
        yield office


def ids(client, path):
    return [row["person_id"] for row in client.get(path).raise_for_status().json()["rows"]]


def ago(minutes):
    return datetime.now(UTC) - timedelta(minutes=minutes)


def test_tabs_share_today_within_their_own_limits(office):
    assert ids(office.sales, "today?group=away") == ["ana"]
    assert ids(office.admin, "today?group=away") == ["ana", "bo"]
    assert sum(office.sales.get("today").json()["counts"].values()) == 1
    assert office.worked_out == ["ana", "bo"]
    office.later_s = reporting.ROUND_S
    office.sales.get("today")
    assert office.worked_out == ["ana", "bo"] * 2


@pytest.mark.long
def test_each_change_shows_in_the_next_request(firm, office, database_url):
    def is_in(client=office.admin):
        office.worked_out.clear()
        return ids(client, "today")

    assert is_in() == []
    punch = {"id": "1", "person_id": "bo", "direction": "in", "time": ago(9).isoformat()}
    event = office.admin.post("punches", json=punch).raise_for_status().json()
    assert (is_in(), office.worked_out) == (["bo"], ["bo"])
    passed(firm.host.redis, "ana", ago(5), "in")
    assert (is_in(), office.worked_out) == (["ana", "bo"], ["ana"])
    firm.imports("id,department\nana,Stores\nbo,Sales")
    assert is_in(office.sales) == ["bo"]
    corrections.void(firm.host, "kim", event["event_id"], **WHY)
    assert is_in() == ["ana"]
    firm.host.gallery.update("ana", lambda person: replace(person, name="Anna"))
    assert office.admin.get("today").json()["rows"][0]["name"] == "Anna"
    firm.configure('[sites.default]\ntimezone = "Asia/Tokyo"')
    assert office.admin.get("today").json()["rows"][0]["timezone"] == "Asia/Tokyo"
    erasure.erase(firm.host, "kim", "ana")
    assert is_in() == []


def test_the_muster_list_is_never_kept(firm, office):
    assert ids(office.sales, "reports/muster") == []
    passed(firm.host.redis, None, ago(1), "in", nearest=hint("ana"))
    for who in ("bo", "not-in-the-gallery"):
        passed(firm.host.redis, who, ago(5), "in")
    assert ids(office.sales, "reports/muster") == ["ana"]
    assert ids(office.admin, "reports/muster") == ["not-in-the-gallery", "ana", "bo"]
    assert ids(office.admin, "reports/inside?department=stores") == ["bo"]


def test_a_click_in_the_review_works_out_only_who_has_changed(firm, office):
    for who in ("ana", "bo"):
        firm.passes("08:00 in", who)
    assert ids(office.admin, MARCH) == ["ana", "bo"]
    assert ids(office.sales, f"{MARCH}&max_age_s=60") == ["ana"]
    firm.adds("2026-03-02T16:00", "out")
    office.later_s, office.worked_out = 30, []
    assert (ids(office.admin, f"{MARCH}&max_age_s=60"), office.worked_out) == (["bo"], ["ana"])
    office.worked_out = []
    assert (ids(office.admin, MARCH), office.worked_out) == (["bo"], ["ana", "bo"])


def test_a_hint_or_a_scan_renews_what_is_kept_and_a_strange_id_harms_nothing(firm, office):
    def worked_out():
        office.worked_out = []
        office.admin.get("today").raise_for_status()
        return office.worked_out

    worked_out()
    passed(firm.host.redis, None, ago(1), "in", nearest=hint("bo"))
    passed(firm.host.redis, "a\tb", ago(1), "in")
    assert worked_out() == ["bo"]
    with firm.host.database.begin() as connection:
        store_coverage(connection, [Coverage("in", "scan", 0, 1)], rescanned=True)
    assert worked_out() == ["ana", "bo"]


def test_those_who_wait_share_a_run_that_began_after_they_asked(monkeypatch):
    joint, runs, ticks = shared_work.Joint(), [], iter(range(99))
    has_begun, all_have_asked = threading.Event(), threading.Event()

    def monotonic_ns():
        # The first asks and begins, and then three others ask.
        if (tick := next(ticks)) == 4:
            all_have_asked.set()
        return tick

    def work():
        has_begun.set()
        assert all_have_asked.wait(30)
        runs.append(None)
        return len(runs)

    monkeypatch.setattr(shared_work, "time", SimpleNamespace(monotonic_ns=monotonic_ns))
    with ThreadPoolExecutor(4) as pool:
        first = pool.submit(joint.result, work)
        assert has_begun.wait(30)
        others = [pool.submit(joint.result, work) for _ in range(3)]
    assert [each.result() for each in (first, *others)] == [1, 2, 2, 2]
