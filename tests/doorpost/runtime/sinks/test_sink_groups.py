"""Where a sink begins in the stream, and how long its consumer group lasts."""

import errno
import time
from contextlib import nullcontext, suppress
from types import SimpleNamespace

import pytest
from redis import RedisError

from events.schema import ATTENDANCE, STREAM
from events.sinks import claims
from tests.support.sinks import await_claims, publish_passage, sinks_of
from tests.support.waiting import wait_until


def test_a_removed_sink_gets_nothing_more_and_a_changed_feed_no_history(serving, redis, receiver):
    publish_passage(redis, "from before")
    with serving(receiver.table("gone") + receiver.table("hr", 'feed = "attendance"')) as apply:
        publish_passage(redis, "ana")
        wait_until(lambda: receiver.got.get("/gone"))
        await_claims(redis, 2)
        apply(receiver.table("hr"))
        event = publish_passage(redis, "bo")
        wait_until(lambda: (sinks_of(redis), sinks_of(redis, ATTENDANCE)) == ({"hr"}, set()))
        wait_until(lambda: receiver.got.get("/hr") == [event])
    assert [each["person_id"] for each in receiver.got["/gone"]] == ["ana"]
    assert sinks_of(redis) == {"hr"}


def test_a_sink_that_is_removed_at_once_leaves_no_group(serving, redis, receiver):
    with serving("") as apply:
        apply(receiver.table("hr"))
        apply("")
        wait_until(lambda: not sinks_of(redis))


def test_settings_that_change_while_redis_is_away(serving, server, redis, receiver):
    publish_passage(redis, "from before")
    with serving(receiver.table("old")) as apply:
        await_claims(redis, 1)
        with server.away():
            apply(receiver.table("new"))
        wait_until(lambda: is_up(redis))
        event = publish_passage(redis, "ana")
        wait_until(lambda: receiver.got.get("/new"))
        wait_until(lambda: sinks_of(redis) == {"new"})
    assert receiver.got == {"/new": [event]}


def is_up(redis):
    with suppress(RedisError):
        return redis.ping()


def test_a_sink_starts_from_when_it_was_added_even_if_redis_is_down_or_emptied(
    serving, server, redis, receiver
):
    publish_passage(redis, "from before")
    with server.away(), serving(receiver.table("hr")):
        pass
    wait_until(lambda: is_up(redis))
    events = [publish_passage(redis, "ana")]
    with serving(receiver.table("hr")):
        wait_until(lambda: receiver.got.get("/hr") == events)
        redis.flushall()
        events.append(publish_passage(redis, "replayed"))
        wait_until(lambda: receiver.got["/hr"] == events)
    redis.flushall()
    events.append(publish_passage(redis, "replayed between two runs"))
    with serving(receiver.table("hr")):
        wait_until(lambda: receiver.got["/hr"] == events)


def test_a_group_stays_until_the_last_host_has_dropped_its_sink(serving, redis, receiver):
    with serving(receiver.table("hr") + receiver.table("own"), "a"):
        await_claims(redis, 2)
    with serving(receiver.table("hr"), "b"):
        await_claims(redis, 3)
    event = publish_passage(redis, "ana")
    with serving("", "a"):
        await_claims(redis, 1)
    assert (sinks_of(redis), receiver.got) == ({"hr"}, {})
    with serving(receiver.table("hr"), "b"):
        wait_until(lambda: receiver.got.get("/hr") == [event])
    with serving("", "b"):
        wait_until(lambda: not sinks_of(redis))


def test_the_group_of_a_host_that_never_returns_lapses(redis, monkeypatch):
    monkeypatch.setattr(claims, "LAPSE_ROUNDS", 3)
    claimed, unclaimed = (claims.Subscription(STREAM, f"webhook-{name}") for name in "ab")
    for group in (claimed.group, unclaimed.group, "app"):
        redis.xgroup_create(STREAM, group, mkstream=True)
    claims.Claims(redis, "gone").renew({claimed: (0, 0)}, ())
    staying = claims.Claims(redis, "staying")
    for _ in range(3):
        staying.renew({}, ())
        assert sinks_of(redis) == {"a", "b", "app"}
        redis.delete(claims.ROUND)
    staying.renew({}, ())
    assert sinks_of(redis) == {"app"}


HR = claims.Subscription(STREAM, "webhook-hr")


def assert_gets(receiver, redis, earlier=()):
    """Publishes one more event, and asserts that `hr` gets exactly `earlier` and that one."""
    last = publish_passage(redis, "last")
    wait_until(lambda: last in receiver.got.get("/hr", []))
    assert receiver.got["/hr"] == [*earlier, last]


@pytest.mark.parametrize("added_by", ["reload", "restart"])
@pytest.mark.parametrize("host_now", ["a", "new data folder"])
def test_a_sink_that_the_host_ran_without_starts_anew(serving, redis, receiver, host_now, added_by):
    with serving(receiver.table("hr")):
        pass
    redis.set(HR.lock_key, "a holder that was killed", px=500)
    with serving("", host_now) as apply:
        publish_passage(redis, "while removed")
        if added_by == "reload":
            apply(receiver.table("hr"))
            assert_gets(receiver, redis)
    if added_by == "restart":
        with serving(receiver.table("hr"), host_now):
            assert_gets(receiver, redis)


def test_a_sink_that_is_added_again_at_once_starts_anew(serving, redis, receiver):
    receiver.answers["/hr"] = 503
    with serving(receiver.table("hr")) as apply:
        publish_passage(redis, "never taken")
        wait_until(lambda: redis.xpending(STREAM, HR.group)["pending"])
        redis.set(HR.lock_key, "a reader that is still at work", px=500)
        apply("")
        publish_passage(redis, "while removed")
        apply(receiver.table("hr"))
        receiver.answers.clear()
        assert_gets(receiver, redis)


def test_a_removal_that_redis_never_saw_is_remembered(serving, server, redis, receiver):
    with serving(receiver.table("hr")):
        pass
    with server.away(), serving(""):
        pass
    wait_until(lambda: is_up(redis))
    publish_passage(redis, "while removed")
    with serving(receiver.table("hr")):
        assert_gets(receiver, redis)


@pytest.mark.parametrize("other", ["runs", "has stopped since"])
def test_a_sink_that_another_host_served_meanwhile_loses_nothing(serving, redis, receiver, other):
    receiver.answers["/hr"] = 503
    with serving(receiver.table("hr"), "b") as apply:
        with serving(receiver.table("hr"), "a"):
            waiting = publish_passage(redis, "ana")
            apply("")
            if other == "runs":
                apply(receiver.table("hr"))
                await_claims(redis, 2)
            else:
                wait_until(lambda: redis.hvals(claims.BYSTANDERS) == [b"1"])
        apply(receiver.table("hr"))
        receiver.answers.clear()
        assert_gets(receiver, redis, [waiting])


@pytest.mark.parametrize("change", ["upgrade", "move", "restore"])
def test_a_sink_that_stays_in_the_settings_loses_nothing(serving, redis, receiver, change):
    if change == "restore":
        with serving(""):  # a trial run of the new installation, before its Redis is filled
            pass
    if change == "upgrade":
        redis.xgroup_create(STREAM, HR.group, mkstream=True)
    else:
        with serving(receiver.table("hr"), "old"):
            pass
    waiting = publish_passage(redis, "ana")
    with serving("", "a bystander"), serving(receiver.table("hr")):
        assert_gets(receiver, redis, [waiting])


def test_a_full_disk_stops_no_start_and_loses_nothing(serving, redis, receiver, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with serving(receiver.table("hr")) as apply:
        monkeypatch.setattr("os.fsync", full)
        apply("")
        publish_passage(redis, "while removed")
        apply(receiver.table("hr"))
    waiting = publish_passage(redis, "ana")
    with serving(receiver.table("hr")):
        assert_gets(receiver, redis, [waiting])


@pytest.mark.parametrize("wrong_s", [60.0, 4e9], ids=["1970", "ahead"])
@pytest.mark.parametrize("wrong_run", [0, 1])
@pytest.mark.parametrize("redis_was", ["away", "emptied"])
def test_a_wrong_clock_costs_no_event(
    serving, server, redis, receiver, monkeypatch, wrong_s, wrong_run, redis_was
):
    def set_clock(run):
        wrong = SimpleNamespace(time=lambda: wrong_s, monotonic=time.monotonic)
        monkeypatch.setattr("events.sinks.state_file.time", wrong if run == wrong_run else time)

    set_clock(0)
    with server.away() if redis_was == "away" else nullcontext(), serving(receiver.table("hr")):
        pass
    wait_until(lambda: is_up(redis))
    redis.flushall()
    waiting = publish_passage(redis, "ana")
    set_clock(1)
    with serving(receiver.table("hr")):
        assert_gets(receiver, redis, [waiting])


def test_a_redis_whose_clock_was_ahead_costs_no_event(serving, redis, receiver):
    redis.xadd(STREAM, {"json": "{}"}, id="4000000000000-0")
    publish_passage(redis, "from before")
    with serving(receiver.table("hr")):
        assert_gets(receiver, redis)
    receiver.got.clear()
    redis.flushall()
    replayed = publish_passage(redis, "ana")
    with serving(receiver.table("hr")):
        assert_gets(receiver, redis, [replayed])


def test_a_host_without_sinks_leaves_redis_alone(serving, redis, receiver, monkeypatch):
    def counted(self, served, missed):
        renewals.append(bool(served))
        return renew(self, served, missed)

    renewals, renew = [], claims.Claims.renew
    monkeypatch.setattr(claims.Claims, "renew", counted)
    with serving("", "idle"), serving(receiver.table("hr"), "busy"):
        wait_until(lambda: renewals.count(True) > 10)
    assert renewals.count(False) == 1
