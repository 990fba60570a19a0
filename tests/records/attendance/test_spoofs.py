"""A face that was refused as a picture counts only once someone has accepted it."""

import json
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from events.schema import ATTENDANCE
from records import event_queries
from records.attendance import corrections, feed
from records.backfill import store_missing_events
from records.database import tables
from records.errors import RecordsError
from records.settings import Rules, Site
from tests.support.passages import face_event
from tests.support.records import BERLIN, column, ms, passed, watched
from tests.support.workplace import MONDAY, YEAR, Workplace

WHY = "kim", "I saw her"


@pytest.fixture
def workplace(redis, database):
    watched(redis, "door", *YEAR)
    (workplace := Workplace(redis, database)).works("day")
    return workplace


def refused(redis, time="09:00", camera="door", day=MONDAY, **more):
    return passed(redis, "ana", f"{day}T{time}", "in", camera, type="spoof", **more)["id"]


def fed(workplace):
    """The feed's new messages."""
    rules, redis = Rules(Site(BERLIN, False), {}, {}, []), workplace.redis
    workplace.record(feed.publish_changes, redis, rules, lambda _: workplace.ana, ms(YEAR[1]))
    entries = redis.xrange(ATTENDANCE)
    redis.delete(ATTENDANCE)
    return [json.loads(fields[b"json"]) for _, fields in entries]


def test_a_spoof_is_logged_and_counts_nowhere(workplace, redis):
    for time in ("09:00", "10:00", "11:00"):
        refused(redis, time, access="denied", score=0.53, threshold=0.52)
    workplace.now = f"{MONDAY}T22:00"
    assert workplace.day("status", "first_in") == ("absent", None)
    assert workplace.report("counted") == workplace.report("inside") == fed(workplace) == []
    assert workplace.record(event_queries.weakly_matched, 0, 10) == []
    for kind in ("passages", "denials"):
        assert [row["note"] for row in workplace.report(kind)] == ["spoof"] * 3
    assert [row["accepted"] for row in workplace.report("spoofs")] == [False] * 3


@pytest.mark.parametrize("camera", ["door", "canteen"])
def test_an_accepted_spoof_counts_as_the_cameras_passage_would(workplace, redis, camera):
    def reports():
        return [workplace.report(kind) for kind in ("days", "counted", "inside")]

    watched(redis, "canteen", *YEAR, attendance=False)
    workplace.now = f"{MONDAY}T13:00"
    spoof = refused(redis, "09:20", camera, site="north")
    workplace.record(corrections.accept, spoof, *WHY)
    accepted = reports()
    assert len(accepted[1]) == len(accepted[2]) == (camera == "door")
    [row], [made] = workplace.report("spoofs"), workplace.report("corrections")
    assert (row["accepted"], row["by"], row["reason"]) == (True, *WHY)
    assert (made["kind"], made["target"], made["by"], made["reason"]) == ("accept", spoof, *WHY)
    assert workplace.report("passages")[0]["note"] == "spoof, accepted"

    with workplace.database.begin() as connection:
        connection.execute(tables.corrections.delete())
        connection.execute(tables.events.update(), {"type": "recognized"})
    assert reports() == accepted


@pytest.mark.parametrize("voided", ["event", "acceptance"])
def test_it_is_accepted_once_and_can_be_voided_and_accepted_again(
    workplace, redis, monkeypatch, voided
):
    going_back = iter(range(ms(YEAR[1]), 0, -1000))
    monkeypatch.setattr(corrections, "now_ms", lambda: next(going_back))
    spoof, check_ins = refused(redis), set()
    for _ in range(2):
        with pytest.raises(RecordsError, match="is no passage"):
            workplace.record(corrections.void, spoof, *WHY)
        made = workplace.record(corrections.accept, spoof, *WHY)
        with pytest.raises(RecordsError, match="accepted already"):
            workplace.record(corrections.accept, spoof, *WHY)
        told, check_in = fed(workplace)
        assert (told["kind"], told["target"], told["by"]) == ("accept", spoof, "kim")
        assert (check_in["type"], check_in["time"]) == ("check_in", f"{MONDAY}T08:00:00.000Z")
        check_ins.add(check_in["id"])

        workplace.record(corrections.void, spoof if voided == "event" else made.id, *WHY)
        retraction, _ = fed(workplace)
        assert (retraction["target"], workplace.report("counted")) == (check_in["id"], [])
    assert len(check_ins) == 2


def test_of_two_acceptances_at_once_one_is_refused(workplace, redis, monkeypatch):
    spoof, both_have_looked, store = refused(redis), Barrier(2), corrections.insert_into
    assert workplace.report("spoofs")

    def store_together(*arguments):
        both_have_looked.wait()
        return store(*arguments)

    monkeypatch.setattr(corrections, "insert_into", store_together)
    with ThreadPoolExecutor(2) as pool:
        clicks = [pool.submit(workplace.record, corrections.accept, spoof, *WHY) for _ in range(2)]
    [refusal] = filter(None, (click.exception() for click in clicks))
    assert "accepted already" in str(refusal)
    assert column(workplace.database, tables.corrections.c.target) == [spoof]


def test_only_a_spoof_is_accepted_and_only_with_a_reason(workplace, redis):
    others = [passed(redis, who, f"{MONDAY}T08:00")["id"] for who in ("ana", None)]
    void = workplace.record(corrections.void, others[0], *WHY)
    for target in (*others, void.id, "nothing"):
        with pytest.raises(RecordsError, match="only a spoof can be accepted"):
            workplace.record(corrections.accept, target, *WHY)
    with pytest.raises(RecordsError, match="needs a reason"):
        workplace.record(corrections.accept, refused(redis), "kim", " ")


def test_corrections_follow_an_event_whose_time_is_put_right(workplace, redis):
    spoof = refused(redis, day="2026-06-01")
    workplace.record(corrections.accept, spoof, *WHY)
    mistake = workplace.record(corrections.void, spoof, *WHY)
    workplace.record(corrections.void, mistake.id, *WHY)
    fed(workplace)
    refused(redis, id=spoof, redated_from="2026-06-01T07:00:00.000Z")
    assert [row["id"] for row in workplace.report("counted")] == [spoof]
    assert len(workplace.report("corrections")) == 3
    assert [each["type"] for each in fed(workplace)] == ["check_in", "retraction"]


@pytest.mark.parametrize("types", [("spoof", "recognized"), ("recognized", "spoof")])
def test_a_scan_adds_a_spoof_and_a_passage_each_once(workplace, redis, types):
    def scan(*events):
        return workplace.record(store_missing_events, redis, "front", events, 10_000)

    first, second = (face_event("ana", 0, type=kind) for kind in types)
    assert scan(first) == [first]
    assert scan(first, second) == [second]
    assert scan(*(face_event("ana", 5, type=kind) for kind in types)) == []
    assert column(workplace.database, tables.events.c.type) == ["recognized", "spoof"]
