"""Faults of processes, cameras, clocks and disks. Each lasts for as long as its block."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil

from bench.aftermath import CLOCK_STEP_S, decided
from bench.fleet import Fleet
from bench.hosts import Host, fill_disk, wait_for

YEAR_S = 365 * 86_400
PASSERS_ON_A_FULL_DISK = 4


@contextmanager
def frozen(process: psutil.Process) -> Iterator[None]:
    process.suspend()
    try:
        yield
    finally:
        with suppress(psutil.NoSuchProcess):  # the embedded Redis ends with its host
            process.resume()


@contextmanager
def restarted(start: Callable[[], None], process: psutil.Process, number: int) -> Iterator[None]:
    process.send_signal(number)
    yield
    process.wait()
    start()


@contextmanager
def host_restarted(host: Host, number: int) -> Iterator[None]:
    with restarted(host.start, host.process, number):
        yield


@contextmanager
def worker_killed(fleet: Fleet, dice: random.Random) -> Iterator[None]:
    dice.choice(fleet.hosts).worker().kill()
    yield


@contextmanager
def outbox_refused(fleet: Fleet, dice: random.Random) -> Iterator[None]:
    worker, unlimited = dice.choice(fleet.hosts).worker(), psutil.RLIM_INFINITY
    worker.rlimit(psutil.RLIMIT_FSIZE, (0, unlimited))
    yield
    worker.rlimit(psutil.RLIMIT_FSIZE, (unlimited, unlimited))


@contextmanager
def disk_full(fleet: Fleet, dice: random.Random) -> Iterator[None]:
    """The host ends while it is full. The worker's own count tells what the outbox must hold."""
    host = dice.choice(fleet.hosts)
    wait_for(lambda: host.get("readyz").is_success, "a host that another fault has restarted")
    filler, known = host.folder / "filler", len(list(decided(host)))

    def passers() -> float:
        fill_disk(filler)
        return host.metric("events_total", type="recognized") - before

    time.sleep(1)  # the metrics lag behind the outbox
    before = host.metric("events_total", type="recognized")
    wait_for(lambda: passers() >= PASSERS_ON_A_FULL_DISK, "passers")
    yield
    counted, worker = passers(), host.worker()
    if dice.random() < 0.5:
        worker.kill()
    host.stop()
    filler.unlink()
    if (kept := len(list(decided(host))) - known) < counted:
        raise AssertionError(f"{counted} passed on a full disk, and the outbox has {kept}.")
    host.start()


@contextmanager
def clock_stepped(fleet: Fleet, dice: random.Random) -> Iterator[None]:
    host = dice.choice(fleet.hosts)
    host.step_clock(dice.choice((-1, 1)) * CLOCK_STEP_S)
    wait_for(lambda: "clock" in fleet.alarms(), "the alarm for a wrong clock")
    yield
    host.step_clock(0)


@contextmanager
def clock_wrong(
    fleet: Fleet, dice: random.Random, offset_s: int, *, at_start: bool
) -> Iterator[None]:
    """On every host, so that both the workers and retention meet it."""
    with fleet.stopped(fleet.everyone if at_start else []):
        for host in fleet.everyone:
            host.step_clock(offset_s)
    for host in fleet.everyone:
        wait_for(lambda h=host: h.metric("alarm", kind="clock"), "the alarm for a wrong clock")  # type: ignore[misc]
    wait_for(lambda: fleet.hosts[0].metric("events_total", type="recognized"), "a passer")
    yield
    with fleet.stopped(fleet.everyone if at_start and dice.random() < 0.5 else []):
        for host in fleet.everyone:
            host.step_clock(0)


def years_s(dice: random.Random) -> int:
    return dice.randint(1, 20) * YEAR_S


@contextmanager
def redis_emptied(fleet: Fleet, dice: random.Random) -> Iterator[None]:
    fleet.redis.flushall()
    wait_for(lambda: "vanished" in fleet.alarms(), "the alarm for an emptied Redis")
    with fleet.blind(), fleet.without_gallery():
        yield
    fleet.enrol()


@contextmanager
def redis_killed(fleet: Fleet, dice: random.Random) -> Iterator[None]:
    (process := fleet.redis_process()).kill()
    yield
    process.wait()
    fleet.start_redis()


@contextmanager
def redis_down_at_start(fleet: Fleet, dice: random.Random) -> Iterator[None]:
    with fleet.stopped(fleet.everyone):
        (process := fleet.redis_process()).terminate()
        process.wait()
    for host in fleet.everyone:
        wait_for(lambda h=host: "Redis" in h.get("readyz").text, "a host that waits")  # type: ignore[misc]
    yield
    fleet.start_redis()


@contextmanager
def database_down_at_start(fleet: Fleet, dice: random.Random) -> Iterator[None]:
    with fleet.stopped([fleet.office]):
        fleet.postgres.stop()
    wait_for(lambda: fleet.office.metric("alarm", kind="database"), "the database's alarm")
    yield
    fleet.postgres.start()


@contextmanager
def cameras_killed(fleet: Fleet, dice: random.Random) -> Iterator[None]:
    fleet.stop_cameras()
    with fleet.blind():
        yield
    fleet.start_cameras()


@contextmanager
def cameras_frozen(fleet: Fleet, dice: random.Random) -> Iterator[None]:
    with frozen(fleet.rtsp_server()), fleet.blind():
        yield
    # A frozen server hands on its backlog as if it were new, which no reader could tell.
    fleet.stop_cameras()
    fleet.start_cameras()
