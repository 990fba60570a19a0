import itertools
import os
import signal
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from common.process_pool import BATCH_ITEMS, BATCHES_AHEAD, ProcessPool
from tests.support.jobs import act


@pytest.fixture
def pool(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    with closing(ProcessPool(2)) as pool:
        yield pool


def places(results):
    return ["parent" if pid == os.getpid() else "child" for _, pid in results]


def test_both_children_work_at_a_low_priority_and_the_order_is_kept(pool):
    items, pids = zip(*pool.map(act, range(100)), strict=True)
    assert items == tuple(range(100))
    assert len(set(pids) - {os.getpid()}) == len(set(pids)) == 2
    assert all(psutil.Process(pid).nice() >= 10 for pid in pids)
    pool.close()
    assert not any(map(psutil.pid_exists, set(pids)))


def test_it_reads_only_a_little_ahead_and_a_map_that_was_left_does_not_mix_in(pool):
    endless = itertools.count()
    list(itertools.islice(pool.map(act, endless), 50))
    assert next(endless) <= 50 + BATCH_ITEMS * (2 * BATCHES_AHEAD + 1)
    assert [item for item, _ in pool.map(act, "abc")] == ["a", "b", "c"]


def test_the_parent_does_what_is_too_large_and_meets_an_error_in_its_turn(pool):
    results = pool.map(act, [1, "large", 2, "fail", 3])
    assert places(itertools.islice(results, 3)) == ["child", "parent", "child"]
    with pytest.raises(ValueError, match="fail"):
        next(results)


def test_children_that_die_lose_no_item(pool, caplog):
    fatal = f"die {os.getpid()}"
    items = [*range(20), fatal, *range(40), fatal, *range(100)]
    results = list(pool.map(act, items))
    assert [item for item, _ in results] == items
    assert (len(pool), places(results)[-1]) == (0, "parent")
    assert f"ended with status {-signal.SIGKILL}" in caplog.text
