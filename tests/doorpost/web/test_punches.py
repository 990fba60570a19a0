from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from pydantic import SecretStr

from doorpost.actions import erasure, punches, rosters
from records import erased_people
from records.database import tables
from records.settings import SiteSettings
from tests.support.records import column, watched
from tests.support.served import served

DAY = (datetime.now(UTC) - timedelta(3)).date()
ROSTER = f"""id,name,department,sites,valid_until
ana,Ana,Sales,plant,
bo,Bo,Stores,default,{DAY}"""


def import_roster(site):
    rosters.import_file(site, "test", ROSTER.encode(), "", rosters.ImportOptions())


@pytest.fixture
def client_of(site):
    sites = {"plant": SiteSettings(timezone=ZoneInfo("Asia/Tokyo"))}
    site.settings = site.settings.model_copy(update={"sites": sites, "require_consent": True})
    import_roster(site)
    with served(site) as client_of:
        yield client_of


def send(client, **fields):
    return client.post("/punches", json={"id": "1", "person_id": "ana"} | fields)


def test_a_punch_is_an_event_that_is_listed_exported_and_erased(site, client_of):
    kiosk, viewer = client_of("kiosk", "punch"), client_of("reader", "viewer")
    answer = send(kiosk, time=f"{DAY}T12:00", direction="in").json()
    [event] = viewer.get("/events?type=punch").json()["events"]
    assert answer == {"event_id": event["id"], "time": f"{DAY}T03:00:00.000Z"}
    shown = {"camera": "kiosk", "site": "plant", "direction": "in", "name": "Ana", "punch_id": "1"}
    assert shown.items() <= event.items()
    assert column(site.database, tables.touched.c.person_id) == ["ana"]
    with site.database.connect() as connection:
        assert len(erased_people.export_rows(connection, "ana")["events"]) == 1

    erasure.erase(site, "test", "ana")
    assert send(kiosk, time=f"{DAY}T12:00", direction="in").status_code == 404
    rosters.save_person(site, "test", "ana", {}, allow_erased=True)
    assert "was erased" in send(kiosk, time=f"{DAY}T12:00").json()["detail"]
    assert column(site.database, tables.events.c.id) == []


def test_a_retry_gets_the_same_answer_and_other_content_is_refused(site, client_of):
    kiosk, timed = client_of("kiosk", "punch"), {"id": "2", "time": f"{DAY}T12:00"}
    for fields in ({}, timed):
        first, retry = send(kiosk, **fields), send(kiosk, **fields)
        assert (first.status_code, retry.status_code, first.json()) == (201, 201, retry.json())
    for other in (
        {"direction": "out"},
        {"site": "default"},
        {"time": f"{DAY}T12:00"},
        {"id": "2"},
        timed | {"time": f"{DAY}T12:01"},
        timed | {"person_id": "bo"},
    ):
        assert "for another punch" in send(kiosk, **other).json()["detail"], other
    assert send(client_of("gate", "punch"), direction="out").status_code == 201
    assert column(site.database, tables.events.c.camera) == ["gate", "kiosk", "kiosk"]


def test_retries_at_the_same_moment_are_stored_and_logged_once(site, database_url):
    site.settings = site.settings.model_copy(update={"database_url": SecretStr(database_url)})
    import_roster(site)
    sent = [punches.Punch(str(number // 6), "ana", "gate") for number in range(18)]
    with ThreadPoolExecutor(6) as pool:
        answers = set(pool.map(lambda each: punches.record(site, "gate", each), sent))
    assert len(answers) == len(column(site.database, tables.events.c.id)) == 3
    assert column(site.database, tables.audit.c.action).count("recorded a punch") == 3


def test_a_bad_punch_is_refused_with_its_cause(site, client_of):
    kiosk, now = client_of("kiosk", "punch"), datetime.now(UTC)
    watched(site.redis, "canteen", "2026-03-02T08:00", "2026-03-02T09:00", attendance=False)
    for fields, cause in (
        ({"person_id": "nobody"}, "Nobody has the id"),
        ({"person_id": "bo"}, "is not valid on"),
        ({"time": (now + timedelta(minutes=10)).isoformat()}, "in the future"),
        ({"time": "2000-01-01T00:00"}, "older than the records"),
        ({"time": str(DAY)}, "time of day"),
        ({"site": "plnat"}, "Did you mean plant"),
        ({"device": "Canteen"}, "A camera has the name"),
        ({"device": "a\nb"}, "A device's name"),
        ({"id": "a\nb"}, "A punch's id"),
    ):
        assert cause in send(kiosk, **fields).json()["detail"]
    assert column(site.database, tables.events.c.id) == []
    assert send(kiosk, person_id="bo", time=f"{DAY}T12:00").status_code == 201
    assert send(kiosk, id="2", time=(now + timedelta(minutes=2)).isoformat()).status_code == 201


def test_a_limited_key_punches_only_its_own_people_at_its_own_sites(client_of):
    kiosk = client_of("kiosk", "punch", sites=["plant"])
    assert send(kiosk, person_id="bo", time="not a time").status_code == 404
    assert "There is no site" in send(kiosk, site="default").json()["detail"]
    assert send(kiosk).status_code == 201
