import os

import pytest

from common import cores

GB = 10**9


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    def lay_out(memberships, files):
        for name, text in ({"memberships": memberships} | files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(cores, "MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(cores, "GROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    cores._quotas.cache_clear()
    yield lay_out
    cores._quotas.cache_clear()


@pytest.mark.parametrize(
    ("memberships", "files", "expected"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 8),
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "6400000 100000"}, 8),
        ("0::/a/b", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "max 100000"}, 3),
        ("3:cpu,cpuacct:/docker/1", {"cpu/cpu.cfs_quota_us": 50, "cpu/cpu.cfs_period_us": 100}, 1),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100}, 8),
    ],
)
def test_the_lowest_quota_limits_the_cores(cgroups, memberships, files, expected):
    cgroups(memberships, files)
    assert cores.cores() == expected


def test_the_lowest_limit_is_the_memory(cgroups):
    cgroups("0::/a/b", {"a/memory.max": GB // 2, "a/b/memory.max": "max"})
    assert cores.memory_bytes() == GB // 2
