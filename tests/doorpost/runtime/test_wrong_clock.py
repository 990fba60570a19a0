"""The service under a clock that is wrong."""

import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from common.times import DAY_S
from events.clock import CheckedTime, ClockFault, ClockReading
from events.publishing.outbox import Outbox
from records.database import tables
from tests.support.command import published
from tests.support.passages import NOON_MS, passage
from tests.support.records import column, passed
from tests.support.waiting import wait_until

YEAR_S = 365 * DAY_S


def ago(days):
    return datetime.now(UTC) - timedelta(days)


@pytest.fixture
def record(host, site, redis):
    """Its face and its event `recent` have most of a year left, and the event `old` ten days."""
    del host.env["DOORPOST_RECORDS__RETENTION_DAYS"]
    host.enrol(2)
    validity = f"{ago(30).date()},{ago(-300).date()}"
    (host.folder / "staff.csv").write_text(f"id,valid_from,valid_until\ns2,{validity}")
    host("enroll", "--roster", "staff.csv")
    passed(redis, "old", ago(720))
    passed(redis, "recent", ago(400))
    site.recorder().catch_up()
    return lambda: (
        column(site.database, tables.events.c.person_id),
        len(site.gallery.require("s2").photo_ids),
    )


@pytest.mark.parametrize("host_is_new", [False, True])
def test_a_clock_years_ahead_deletes_nothing_until_it_is_confirmed(
    host, record, redis, host_is_new
):
    if host_is_new:
        (host.data_dir / "clock.json").unlink()
    host.step_clock(5 * YEAR_S)
    with host.running("serve") as service:
        wait_until(lambda: service.metric("alarm", kind="clock"))
        assert "clock confirm" in host.alarms()
        assert "clock confirm" in host("doctor", status=1).stdout
        assert (record(), len(published(redis))) == ((["old", "recent"], 3), 2)
        host("clock", "confirm")
        wait_until(lambda: record() == ([], 0))
        wait_until(lambda: not service.metric("alarm", kind="clock"))


def test_retention_goes_on_after_a_pause_of_weeks(host, record):
    host.step_clock(21 * DAY_S)
    with host.running("serve"):
        wait_until(lambda: record() == (["recent"], 3))
        assert host.alarms() == ""


def test_a_start_in_1970_keeps_its_passages_for_the_next(host, site, record, camera, stage):
    host.step_clock(600 - time.time())
    stage.show(2)
    began_ms = 1000 * time.time()
    with host.running("run", camera.url) as service:
        wait_until(lambda: service.metric("events_total", type="recognized"))
        assert "not set" in host.alarms()
        assert "Set the clock" in host("clock", "confirm", status=1).stderr
    ended_ms = 1000 * time.time()
    host.step_clock(0)
    with host.running("serve"):
        wait_until(lambda: "s2" in record()[0])
    with site.database.connect() as connection:
        [row] = connection.execute(tables.events.select().where(tables.events.c.person_id == "s2"))
    assert began_ms < row.time_ms < ended_ms
    assert (host.alarms(), column(site.database, tables.rejects.c.id)) == ("", [])


def test_an_erasure_under_a_wrong_clock_does_not_bar_the_ids_next_holder(host, site, redis):
    host.enrol(2)
    host.step_clock(5 * YEAR_S)
    host("people", "erase", "s2", "--yes")
    host.step_clock(0)
    host.enrol(2, options=["--allow-erased"])
    passed(redis, "s2", datetime.now(UTC))
    site.recorder().catch_up()
    assert column(site.database, tables.events.c.person_id) == ["s2"]


def test_an_operator_dates_the_events_of_a_boot_that_never_knew_the_time(host, redis):
    assert "No events wait" in host("clock", "date", "2026-03-02T08:00Z", status=1).stderr
    with closing(Outbox.claim(host.data_dir / "outbox")) as outbox:
        for who, at_s in (("ana", 600), ("bo", 900)):
            since_noon_s = at_s - NOON_MS / 1000
            now = CheckedTime(ClockReading(at_s, at_s, "an earlier boot"), ClockFault.UNSET, 0)
            outbox.add([passage(who, since_noon_s, since_noon_s)], now)
    assert "2 events may have a wrong time" in host.alarms()
    host("clock", "date", "2026-03-02", status=2)
    host("clock", "date", "2026-03-02T08:00Z")
    assert [event["time"][:19] for event in published(redis)] == [
        "2026-03-02T08:00:00",
        "2026-03-02T08:05:00",
    ]
    assert host.alarms() == ""
