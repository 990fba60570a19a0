import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from doorpost.redis.connection import connect
from doorpost.redis.embedded import EmbeddedRedis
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
