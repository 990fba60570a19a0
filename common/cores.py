"""The cores and the memory that this process is given, by its host or by a container."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

MEMBERSHIPS = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")


def cores() -> int:
    """How many cores this process may keep busy. A quota of 1.5 counts as 2."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([usable or 1, *_quotas()])


def memory_bytes() -> int:
    """How much memory this process and its children may have in all."""
    limits = [*_numbers("", "memory.max"), *_numbers("memory", "memory.limit_in_bytes")]
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *(n for [n] in limits)])


@cache
def _quotas() -> list[int]:
    found = [*_numbers("", "cpu.max"), *_numbers("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return [math.ceil(quota / period) for quota, period in found if quota > 0]


def _numbers(controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in those files, for each group that has some. A group without a limit has `max`.

    The controller is empty for version 2 of cgroups.
    """
    for folder in _groups(controller):
        with suppress(OSError, ValueError):
            yield [int(word) for name in names for word in (folder / name).read_text().split()]


def _groups(controller: str) -> Iterator[Path]:
    """Our own group and those above it, whose limits hold too. A container sees its own on top."""
    with suppress(OSError):
        for line in MEMBERSHIPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controller in controllers.split(","):
                own = Path(path.lstrip("/"))
                yield from (GROUPS / controller / each for each in (own, *own.parents))
