"""Only the host that holds a sink's lock delivers, whichever version of Doorpost it runs."""

import time

import pytest
from redis.exceptions import TimeoutError as RedisTimeoutError
from redis.lock import Lock

from tests.support.sinks import publish_passage
from tests.support.waiting import wait_until

KEY = "doorpost:sink-turn:webhook-hr"


def take_as_released_version(redis):
    """Returns the token of whoever holds the lock already, or None."""
    return redis.set(KEY, "older host", nx=True, get=True, px=20_000)


def test_an_older_host_and_a_new_one_exclude_each_other(serving, redis, receiver):
    assert take_as_released_version(redis) is None
    with serving(receiver.table("hr")):
        event = publish_passage(redis, "ana")
        time.sleep(0.3)
        assert receiver.got == {}
        redis.delete(KEY)
        wait_until(lambda: receiver.got.get("/hr") == [event])
        assert take_as_released_version(redis) not in (None, b"older host")
        assert 10_000 < redis.pttl(KEY) <= 20_000
    wait_until(lambda: not redis.exists(KEY), timeout_s=10)


@pytest.mark.parametrize("loss", ["expired", "emptied"])
def test_a_holder_takes_a_lost_lock_again(serving, redis, receiver, loss):
    with serving(receiver.table("hr")):
        wait_until(lambda: redis.exists(KEY))
        if loss == "emptied":
            redis.flushall()
            redis.script_flush()
        else:
            redis.delete(KEY)
        event = publish_passage(redis, "ana")
        wait_until(lambda: receiver.got.get("/hr") == [event] and redis.exists(KEY))


def test_a_former_holder_neither_renews_nor_releases_the_lock(serving, redis, receiver):
    with serving(receiver.table("hr")):
        wait_until(lambda: redis.exists(KEY))
        redis.set(KEY, "another host")
        time.sleep(0.3)
    assert (redis.get(KEY), redis.pttl(KEY)) == (b"another host", -1)


def test_a_lock_whose_reply_was_lost_is_not_waited_for(serving, redis, receiver, monkeypatch):
    def loses_its_reply(lock, token):
        monkeypatch.setattr(Lock, "do_acquire", acquire)
        acquire(lock, token)
        raise RedisTimeoutError

    acquire = Lock.do_acquire
    monkeypatch.setattr(Lock, "do_acquire", loses_its_reply)
    with serving(receiver.table("hr")):
        event = publish_passage(redis, "ana")
        wait_until(lambda: receiver.got.get("/hr") == [event], timeout_s=15)
