"""The finer points of a limit. `test_limits.py` shows that it holds in every route."""

import json
from datetime import UTC, date, datetime

import pytest
from pydantic import SecretStr

from doorpost.actions import enrolment, erasure, event_log, rosters
from doorpost.demo.footage import orl_photo
from gallery.enrolment.enroller import EnrolOptions
from records.scope import Scope
from tests.support.records import hint, passed
from tests.support.served import served

ROSTER = """id,department,sites
ana,Sales,default
bo,sales,default;annex
cy,Stores,default
di,Sales,annex"""


def import_roster(site, text, since=None):
    rosters.import_file(site, "test", text.encode(), "", rosters.ImportOptions(since=since))


@pytest.fixture
def client_of(site):
    import_roster(site, ROSTER)
    with served(site) as client_of:
        yield client_of


def ids(client, query=""):
    return [each["person_id"] for each in client.get(f"/people{query}").json()["people"]]


def test_a_limited_host_shares_the_stores_and_follows_the_settings(site):
    limited = site.limited_to(Scope(sites=("annex",)))
    site.settings = site.settings.model_copy(update={"preview": False})
    assert (limited.database, limited.redis) == (site.database, site.redis)
    assert (limited.settings.preview, limited.scope.sites) == (False, ("annex",))
    assert not site.scope.is_limited


def test_both_lists_must_match_and_departments_ignore_letter_case(client_of):
    admin, both = client_of("admin", "admin"), client_of("x", "viewer", [" SALES"], ["default"])
    assert ids(both) == ["ana", "bo"]
    me = both.get("/session").json()
    assert (me["departments"], me["sites"]) == (["SALES"], ["default"])
    assert admin.get("/people").json()["departments"] == ["Sales", "Stores"]
    assert ids(admin, "?department=sALES") == ["ana", "bo", "di"]


def test_a_limit_that_cannot_hold_is_refused(client_of):
    admin = client_of("admin", "admin")
    before = admin.get("/accounts").json()
    for fields, cause in (
        ({"role": "admin", "sites": ["annex"]}, "An admin cannot be limited"),
        ({"sites": ["anex"]}, "Did you mean annex"),
        ({"departments": [" "]}, "is empty"),
        ({"role": "punch"}, "is for a device"),
    ):
        wanted = {"name": "kim", "kind": "user", "role": "viewer"} | fields
        assert cause in admin.post("/accounts", json=wanted).json()["detail"]
    limit = {"departments": ["Sales"], "sites": []}
    assert admin.put("/accounts/admin/limit", json=limit).status_code == 409
    assert admin.put("/accounts/admin/limit", json={}).status_code == 422
    assert admin.get("/accounts").json() == before


def test_an_operator_adds_and_moves_people_only_within_the_limit(site, client_of):
    operator = client_of("x", "operator", ["Sales", "Legal"], ["default"])
    new = {"department": "legal", "sites": ["default"]}
    assert operator.patch("/people/ed", json=new).status_code == 200
    assert operator.patch("/people/ed", json={"department": "Sales"}).status_code == 200
    for fields in ({"department": None}, {"department": "Stores"}, {"sites": ["default", "annex"]}):
        assert operator.patch("/people/ed", json=fields).status_code == 403
    assert operator.patch("/people/bo", json={"sites": ["annex"]}).status_code == 403
    kept = operator.patch("/people/bo", json={"sites": ["default"]}).json()
    assert kept["sites"] == ["default", "annex"]

    erasure.erase(site, "test", "ed")
    for taken in ("ed?allow_erased=true", "cy", "%20cy", "CY"):
        assert "is not free" in operator.patch(f"/people/{taken}", json=new).json()["detail"]
    assert ids(operator) == ["ana", "bo"]


def test_a_look_alike_is_named_and_let_in_only_within_the_limit(site, client_of):
    enroller = enrolment.make_enroller(site, EnrolOptions(allow_lookalike=True))
    for who in ("ana", "cy"):
        enrolment.add_photo(site, "test", enroller, who, orl_photo(2, 1))
    enrolment.add_photo(site, "test", enroller, "di", orl_photo(3, 1))
    sales, plant = client_of("x", "operator", ["Sales"]), client_of("y", "viewer", [], ["default"])
    assert [len(each.get("/advice").json()["alike"]) for each in (sales, plant)] == [0, 1]
    twin = sales.post(
        "/people/bo/photos?allow_lookalike=true", content=orl_photo(3, 1).read_bytes()
    )
    assert twin.json()["status"] == "enrolled"


def test_pages_of_events_follow_the_department_of_each_day(site, database_url):
    site.settings = site.settings.model_copy(update={"database_url": SecretStr(database_url)})
    import_roster(site, ROSTER)
    import_roster(site, "id,department\nana,Stores\ncy,Sales", since=date(2026, 3, 4))
    events = [
        passed(site.redis, who, f"2026-03-0{day}T12:00")
        for day in (2, 3, 4, 5)
        for who in ("ana", "ana", "cy", None)
    ]
    site.recorder().catch_up()
    in_sales = [
        e for e in events if e["person_id"] == ("ana" if e["time"] < "2026-03-04" else "cy")
    ]
    wanted = [each["id"] for each in sorted(in_sales, key=lambda e: (e["time"], e["id"]))][::-1]
    sales = site.limited_to(Scope(("sales",)))
    for size in (1, 2, 6, 7):
        pages, cursor = [], None
        while cursor or not pages:
            page, cursor = event_log.page_of_events(sales, None, {}, (0, 2**60), cursor, size)
            pages.append([each["id"] for each in page])
        assert pages == [wanted[start : start + size] for start in range(0, 6, size)]


def test_unknown_faces_need_the_whole_site_and_hint_at_no_outsider(site, client_of):
    for minute, who in enumerate(("di", "ana")):
        passed(site.redis, None, f"2026-03-02T08:0{minute}", nearest=hint(who))
    site.recorder().catch_up()
    unknowns = client_of("x", "viewer", [], ["default"]).get("/events").json()["events"]
    assert [each.get("nearest") for each in unknowns] == [hint("ana"), None]
    assert client_of("y", "viewer", ["Sales"], ["default"]).get("/events").json()["events"] == []


def test_a_new_limit_holds_at_once_on_an_open_stream(site, client_of):
    admin, viewer = client_of("admin", "admin"), client_of("x", "viewer")

    def people_in(reply):
        lines = (line for line in reply.iter_lines() if line.startswith("data: "))
        return (json.loads(line[6:])["person_id"] for line in lines)

    with viewer.stream("GET", "/events/live") as reply:
        people = people_in(reply)
        passed(site.redis, "cy", datetime.now(UTC))
        assert next(people) == "cy"
        admin.put("/accounts/x/limit", json={"departments": ["Sales"], "sites": []})
        for who in ("cy", "ana"):
            passed(site.redis, who, datetime.now(UTC))
        assert list(people) == []
    with viewer.stream("GET", "/events/live", headers={"Last-Event-ID": "0-0"}) as reply:
        assert next(people_in(reply)) == "ana"
    admin.put("/accounts/x/limit", json={"departments": [], "sites": []})
    assert len(ids(viewer)) == 4
