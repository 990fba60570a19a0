import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from doorpost.redis.connection import connect
from doorpost.redis.embedded import DamagedRedisError, EmbeddedRedis, is_held
from tests.support.waiting import wait_until


def server_of(doorpost):
    return next((each for each in doorpost.processes() if "valkey" in each.name()), None)


@pytest.mark.parametrize("name", ["short", "a long name " * 10])
def test_data_outlasts_the_server_and_only_the_owner_can_reach_it(tmp_path, name):
    embedded = EmbeddedRedis(tmp_path / name)
    with embedded.in_use(), connect(embedded.url, 10) as redis:
        redis.set("key", "value")
        assert stat.S_IMODE(embedded.socket_path.stat().st_mode) == 0o600
        assert redis.config_get("port") == {"port": "0"}
    wait_until(lambda: not embedded.answers())
    with embedded.in_use(), connect(embedded.url, 10) as redis:
        assert redis.get("key") == b"value"


@pytest.fixture
def rewritten(tmp_path):
    """A stopped server with one key in its base file, and two in the file that it appends to."""
    embedded = EmbeddedRedis(tmp_path)
    with embedded.in_use(), connect(embedded.url, 10) as redis:
        redis.set("old", "value")
        redis.bgrewriteaof()
        wait_until(lambda: redis.info("persistence")["aof_rewrites"])
        wait_until(lambda: not redis.info("persistence")["aof_rewrite_in_progress"])
        redis.set("new", "value")
        redis.set("last", "value")
    wait_until(lambda: not is_held(embedded.runner_lock))
    return embedded


def cut_end_of(embedded, kind):
    [path] = [each for each in embedded.files_in_use() if kind in each.name]
    os.truncate(path, path.stat().st_size - 3)
    return path


def test_a_write_that_a_power_cut_has_torn_costs_only_itself(rewritten):
    cut_end_of(rewritten, "incr")
    with rewritten.in_use(), connect(rewritten.url, 10) as redis:
        assert sorted(redis.keys()) == [b"new", b"old"]


@pytest.mark.parametrize("kinds", [["base"], ["incr", "base"]])
def test_a_base_file_that_is_cut_short_is_refused_at_every_start(rewritten, kinds):
    *_, base = (cut_end_of(rewritten, kind) for kind in kinds)
    left = base.read_bytes()
    for _ in range(2):
        with pytest.raises(DamagedRedisError, match="doorpost restore"), rewritten.in_use():
            pass
    assert base.read_bytes() == left


def test_commands_that_start_together_share_one_server(tmp_path):
    def count(_):
        embedded = EmbeddedRedis(tmp_path)
        with embedded.in_use(), connect(embedded.url, 10) as redis:
            return redis.incr("count")

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(count, range(12))) == list(range(1, 13))


def test_a_killed_server_comes_back_and_goes_when_its_last_user_is_killed(doorpost):
    doorpost.enrol(1)
    with doorpost.running("events", "--follow") as follower:
        first = wait_until(lambda: server_of(doorpost))
        first.kill()
        wait_until(lambda: server_of(doorpost) not in (None, first))
        assert len(doorpost.json("people", "list", "--json")) == 1
        follower.process.kill()
        wait_until(lambda: doorpost.processes() == [])
