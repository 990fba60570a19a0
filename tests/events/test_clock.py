"""When the clock is not trusted, and what an outbox does meanwhile."""

import json
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from common.times import DAY_S
from events import messages
from events.clock import Clock, ClockFault, ClockReading
from events.history import coverage, time_ms
from events.messages import Coverage
from events.publishing.outbox import undated_in
from events.publishing.publisher import Publisher
from records.database import tables
from records.recorder import Recorder
from tests.support.command import published
from tests.support.passages import NOON_MS, passage
from tests.support.records import column, open_database

TRUE_S = datetime(2030, 6, 1, tzinfo=UTC).timestamp()
YEAR_S = 365 * DAY_S


class FakeMachine:
    """A host whose clock the test can set, and which it can reboot."""

    def __init__(self, folder):
        self.reading, self.true_s = ClockReading(TRUE_S, 100, "first"), TRUE_S
        self.path = folder / "clock.json"

    def wait(self, seconds):
        self.true_s += seconds
        now = self.reading
        self.reading = replace(now, unix_s=now.unix_s + seconds, uptime_s=now.uptime_s + seconds)

    def set_clock(self, off_s):
        self.reading = replace(self.reading, unix_s=self.true_s + off_s)

    def reboot(self, after_s):
        self.wait(after_s)
        self.reading = replace(self.reading, uptime_s=100, boot=self.reading.boot + "+")

    def doubt(self):
        """What a process that starts now finds wrong with the clock."""
        return Clock(self.path).now().doubt

    def passage(self, who):
        seconds = self.reading.unix_s - NOON_MS / 1000
        return passage(who, seconds, seconds + 1)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine = FakeMachine(tmp_path)
    monkeypatch.setattr(ClockReading, "take", lambda: machine.reading)
    assert machine.doubt() is None
    return machine


@pytest.fixture
def sender(machine, redis, tmp_path):
    publisher = Publisher(redis, tmp_path / "outbox", Clock(machine.path))
    with closing(publisher.outbox) as outbox:

        def send(*batch):
            publisher.send(batch)
            publisher.tidy(outbox)

        yield send


@pytest.mark.parametrize("reboots", [False, True])
@pytest.mark.parametrize(
    ("off_s", "doubt"),
    [
        (5 * YEAR_S, ClockFault.AHEAD),
        (90 * DAY_S, ClockFault.AHEAD),
        (35 * DAY_S, None),
        (-12 * 3600, None),
        (-3 * DAY_S, ClockFault.BEHIND),
        (-TRUE_S, ClockFault.UNSET),
    ],
)
def test_a_start_is_trusted_only_after_a_likely_pause(machine, reboots, off_s, doubt):
    if reboots:
        machine.reboot(60)
    machine.set_clock(off_s)
    assert machine.doubt() is doubt
    machine.wait(10 * DAY_S if doubt is not ClockFault.BEHIND or not reboots else 3600)
    assert machine.doubt() is doubt
    if doubt:
        machine.set_clock(0)
        assert machine.doubt() is None


def test_a_long_pause_is_trusted_if_the_host_stayed_on_or_once_confirmed(machine):
    machine.wait(YEAR_S)
    assert machine.doubt() is None
    machine.reboot(YEAR_S)
    assert machine.doubt() is ClockFault.AHEAD
    Clock(machine.path).confirm()
    assert machine.doubt() is None


def test_a_jump_of_weeks_under_a_running_service_is_trusted_after_a_day(machine):
    (running := Clock(machine.path)).now()
    machine.set_clock(20 * DAY_S)
    now = running.now()
    assert (now.doubt, now.likely_s, machine.doubt()) == (
        ClockFault.AHEAD,
        TRUE_S,
        ClockFault.AHEAD,
    )
    machine.wait(DAY_S + 1)
    assert running.now().doubt is None


def test_what_an_unset_clock_saw_waits_and_gets_its_true_time(machine, sender, redis):
    machine.set_clock(600 - TRUE_S)
    sender(machine.passage("ana"), messages.of_coverage(Coverage("front", "a", 590_000, 600_000)))
    late = machine.passage("bo")
    assert (published(redis), coverage(redis, "front")) == ([], [])
    machine.wait(3600)
    machine.set_clock(0)
    sender(late)
    assert {e["person_id"]: time_ms(e) / 1000 for e in published(redis)} == dict.fromkeys(
        ("ana", "bo"), TRUE_S
    )
    [covered] = coverage(redis, "front")
    assert (covered.start_ms / 1000, covered.end_ms / 1000) == (TRUE_S - 10, TRUE_S)


@pytest.mark.parametrize("off_s", [5 * YEAR_S, -3 * YEAR_S])
@pytest.mark.parametrize("reboots", [False, True])
def test_events_of_a_clock_that_jumped_are_published_and_then_redated(
    machine, sender, redis, tmp_path, off_s, reboots
):
    recorder = Recorder(redis, database := open_database(tmp_path / "records.sqlite"))
    sender(machine.passage("earlier"))
    machine.set_clock(off_s)
    sender(machine.passage("ana"))
    recorder.catch_up()
    assert 1000 * (TRUE_S + off_s) in column(database, tables.events.c.time_ms)
    if reboots:
        machine.reboot(60)
    machine.set_clock(0)
    sender()
    recorder.catch_up()
    _, wrong, right = published(redis)
    assert (right["id"], right["redated_from"]) == (wrong["id"], wrong["time"])
    assert column(database, tables.events.c.time_ms) == [1000 * TRUE_S] * 2

    redis.flushall()
    sender()
    assert [event["person_id"] for event in published(redis)] == ["earlier", "ana"]


def test_a_confirmed_clock_keeps_the_times_that_it_gave(machine, sender, redis, tmp_path):
    machine.reboot(YEAR_S)
    sender(machine.passage("ana"))
    before = published(redis)
    machine.reboot(60)
    Clock(machine.path).confirm()
    sender()
    assert (published(redis), undated_in(tmp_path / "outbox")) == (before, [])


def test_a_boot_that_never_knew_the_time_waits_for_the_operator(machine, sender, redis, tmp_path):
    machine.reboot(60)
    machine.set_clock(-TRUE_S)
    sender(message := machine.passage("ana"))
    true_s = machine.true_s
    machine.reboot(30 * DAY_S)
    machine.set_clock(0)
    sender()
    [waiting] = undated_in(tmp_path / "outbox")
    assert (published(redis), waiting.events) == ([], 1)
    Clock(machine.path).date_boot(waiting.first.boot, true_s - waiting.first.uptime_s)
    sender()
    [event] = published(redis)
    assert event["id"] == json.loads(json.loads(message.body)["json"])["id"]
    assert time_ms(event) == 1000 * true_s


def test_a_clock_that_only_catches_up_moves_no_event(machine, sender, redis, tmp_path):
    machine.set_clock(3 * DAY_S)
    assert machine.doubt() is None
    machine.set_clock(0)
    sender(machine.passage("ana"))
    before = published(redis)
    machine.reboot(4 * DAY_S)
    sender()
    assert (machine.doubt(), published(redis)) == (None, before)
    assert [each.events for each in undated_in(tmp_path / "outbox")] == [1]


@pytest.mark.parametrize("is_new", [False, True])
def test_only_a_new_host_trusts_the_databases_time_over_its_clock(machine, is_new):
    if is_new:
        machine.path.unlink()
    machine.wait(YEAR_S)
    assert machine.doubt() is None
    assert Clock(machine.path).compare(TRUE_S).doubt is (ClockFault.AHEAD if is_new else None)
    Clock(machine.path).confirm()
    assert Clock(machine.path).compare(TRUE_S).doubt is None
