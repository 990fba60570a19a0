"""Adding, finding and bringing back people, and the audit log of it, through the API."""

import csv
import io
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date, timedelta

import pytest

from common.times import DAY_MS, DAY_S, now_ms
from doorpost.actions import accounts, audit_log, erasure
from doorpost.demo.footage import orl_photo
from doorpost.web.api.search import Search
from records import audit, erased_people
from records.accounts import Account, Accounts
from tests.support.names import FOUND_BY, SEARCHES
from tests.support.served import served

TODAY = date.today()  # noqa: DTZ011


@pytest.fixture
def api(host, site):
    with served(site) as client_of:
        yield client_of("kim", "admin")


def logged(api, **query):
    entries = api.get("/audit/entries", params=query).raise_for_status().json()["entries"]
    return [(each["what"], each["about"], each["detail"]) for each in entries]


def test_a_search_finds_its_names_and_no_others():
    found = {q: [name for name in FOUND_BY if Search(q).finds(name)] for q in SEARCHES}
    assert found == SEARCHES


def test_of_many_who_add_one_id_at_once_only_one_gets_it(api):
    def add(name):
        return api.post("/people", json={"person_id": " e1 ", "name": f" {name} "})

    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(add, "ABCDEF"))
    assert sorted(reply.status_code for reply in replies) == [201, *[409] * 5]
    [added] = [reply.json() for reply in replies if reply.is_success]
    assert api.get("/people/e1").json() == added
    assert len(added["name"]) == 1
    assert api.patch("/people/e2", json={}).status_code == 200
    for unreachable in ("..", "e1/photos"):
        assert api.post("/people", json={"person_id": unreachable}).status_code == 422


@pytest.mark.parametrize("by_photo", [False, pytest.param(True, marks=pytest.mark.long)])
def test_the_days_of_a_retirement_stay_out_of_the_reports(api, site, by_photo):
    start = TODAY - timedelta(10)
    api.post(f"/roster?since={start}", content=b"id,shift\nana,00:00-23:00").raise_for_status()
    api.post("/people/ana/retirement").raise_for_status()
    site.gallery.update("ana", lambda ana: replace(ana, retired_s=ana.retired_s - 7 * DAY_S))

    def days():
        rows = api.get(f"/reports/days?from={start}&to={TODAY}").json()["rows"]
        return [row["date"] for row in rows]

    before = days()
    assert len(before) == 4
    if by_photo:
        api.post("/people/ana/photos", content=orl_photo(2, 1).read_bytes()).raise_for_status()
    else:
        api.delete("/people/ana/retirement").raise_for_status()
    assert not api.get("/people/ana").json()["retired"]
    assert days() == [*before, str(TODAY)]
    assert logged(api, q="brought")[0][:2] == ("Brought a person back", "ana")


@pytest.mark.long
def test_spaces_around_an_account_s_name_count_only_if_it_was_stored_with_them(api, site):
    api.post("/accounts", json={"name": " lee ", "kind": "user", "role": "viewer"})
    with site.database.begin() as connection:
        Accounts(connection).add(Account("old ", "user", "viewer"))
    assert [each["name"] for each in api.get("/accounts").json()] == ["kim", "lee", "old "]
    assert api.delete("/accounts/kim%20").status_code == 409
    for typed, path in (("lee ", "%20lee"), ("old ", "old%20")):
        ticket = api.post(f"/accounts/{path}/invitation").json()["secret"]
        assert accounts.use_ticket(site, ticket, "correct horse", "")
        assert accounts.sign_in(site, typed, "correct horse", "")
    guesses = [{"name": "lee" + " " * count, "password": "wrong"} for count in range(6)]
    assert [api.post("/session", json=each).status_code for each in guesses] == [*[401] * 5, 429]


def test_the_log_gives_old_and_new_values_and_an_erasure_leaves_none(api, site):
    roster = "id,name,department,groups\npay,Łucja,Sales,night-crew\nbo,Bo,Stores,"
    api.post("/roster", content=roster.encode()).raise_for_status()
    changed = {"name": "Łucja Nowak", "department": "Dispatch", "groups": None}
    for _ in range(2):
        api.patch("/people/pay", json=changed).raise_for_status()
    added = {"kind": "add", "person_id": "pay", "time": "2026-03-02T17:00", "direction": "out"}
    made = api.post("/corrections", json=added | {"reason": "dentist"}).json()
    api.post("/corrections", json={"kind": "void", "target": made["id"], "reason": "a slip"})
    leave = {"kind": "leave", "person_id": "pay", "first": "2026-03-03", "type": "sick"}
    api.post("/calendar", json=leave).raise_for_status()
    site.audit("kim", "changed a setting", "pay", "Overtime needs approval.")

    assert [detail.splitlines() for *_, detail in logged(api, q="lucja")] == [
        ["Leave “sick” on 2026-03-03, paid"],
        ["Undid: added an exit on 2026-03-02 at 17:00", "Reason: a slip"],
        ["Added an exit on 2026-03-02 at 17:00", "Reason: dentist"],
        [
            "Name: from “Łucja” to “Łucja Nowak”",
            "Groups: “night-crew” removed",
            "Department: from “Sales” to “Dispatch”",
        ],
        [
            *("Name: set to “Łucja”", "Groups: set to “night-crew”"),
            *("Department: set to “Sales”", "From a roster"),
        ],
    ]
    with zipfile.ZipFile(io.BytesIO(api.get("/people/pay/export").content)) as archive:
        assert len(json.loads(archive.read("audit.json"))) == 6

    api.delete("/people/pay").raise_for_status()
    text = api.get("/audit").text + api.get("/audit/export").text
    values = ("Łucja", "Sales", "Dispatch", "night-crew", "dentist", "sick", "2026-03")
    assert [each for each in values if each in text] == []
    assert "Stores" in text
    setting = "Changed a setting", "Pay rules", "Overtime needs approval."
    assert logged(api, topic="settings") == [setting]
    assert erasure.erased_but_stored(site) == set()


def test_entries_of_earlier_releases_are_put_into_words(api, site):
    worded = {
        ("changed a person", "name, valid_until"): "Name, Valid until",
        ("made a correction", "excuse"): "Excused a day",
        ("read a changed rule", "[shifts.day], from 2026-03-02"): "Shift day, from 2026-03-02",
        ("exported a report", "spoofs, 2026-03-02"): "Refused faces, 2026-03-02",
        ("dealt with what was cut short", "scrub"): "Deleting photos",
    }
    for action, detail in worded:
        site.audit("earlier", action, None, detail)
    assert [detail for *_, detail in logged(api, who="earlier")] == [*worded.values()][::-1]


def test_pages_of_the_log_lose_no_entry_and_each_looks_through_only_so_many(api, site, monkeypatch):
    monkeypatch.setattr(audit_log, "BATCH", 10)
    monkeypatch.setattr(audit_log, "MAX_SEARCHED", 20)
    with site.database.begin() as connection:
        deeds = [("made a backup", None, f"=row {number:02}") for number in range(90)]
        audit.add_all(connection, now_ms() - 3 * DAY_MS, "@bot", deeds)

    def pages(**query):
        while True:
            page = api.get("/audit/entries", params=query | {"limit": 7}).json()
            yield [each["detail"] for each in page["entries"]]
            if not page["next"]:
                return
            query["cursor"] = page["next"]

    day = str(TODAY - timedelta(3))
    everything = [detail for page in pages(**{"from": day, "to": day}) for detail in page]
    assert everything == [detail for *_, detail in reversed(deeds)]
    assert [*pages(q="row 00")] == [[], [], [], ["=row 00"]]
    assert logged(api, who="bot", **{"from": str(TODAY - timedelta(2))}) == []
    assert api.get(f"/audit/entries?from={TODAY}&to={day}").status_code == 409
    assert api.get("/audit/export?to=9999-12-31").status_code == 409

    file = api.get("/audit/export?topic=system").content.decode("utf-8-sig")
    rows = [(row["Who"], row["Details"]) for row in csv.DictReader(file.splitlines())]
    assert rows == [("'@bot", f"'{detail}") for detail in everything]
    assert logged(api, limit=1) == [("Exported the audit log", None, "")]


def test_each_database_pages_and_clears_the_log_alike(firm, database_url):
    with firm.host.database.begin() as connection:
        deeds = [("changed a person", "pay", "a value"), ("changed a setting", "pay", "a rule")]
        audit.add_all(connection, 1000, "kim", deeds)
        erased_people.delete_person(connection, "pay")
        [setting] = audit.older(connection, (1001, ""), 0, 1)
        [person] = audit.older(connection, (1000, setting.id), 0, 5)
        assert (setting[-2:], person[-2:]) == (("pay", "a rule"), (None, ""))
        assert "pay" not in erased_people.stored_ids(connection)


def test_someone_who_is_added_has_no_days_before_that(api):
    earlier = TODAY - timedelta(14)
    api.post("/people", json={"person_id": "new"}).raise_for_status()
    api.post("/people", json={"person_id": "old", "valid_from": str(earlier)}).raise_for_status()
    rows = api.get(f"/reports/days?from={earlier}&to={earlier + timedelta(7)}").json()["rows"]
    assert {row["person_id"] for row in rows} == {"old"}
