"""Faults of processes, cameras, clocks and disks. Each lasts for as long as its block."""

import random
import time
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress

import psutil

from bench.aftermath import CLOCK_STEP_S, Event, outbox_events, sent_events
from bench.fleet import ENROLLED, Fleet
from bench.hosts import Host, fill_disk, wait_for
from common.times import DAY_S, now_ms
from doorpost.demo.footage import WALK_S
from events.history import time_ms
from gallery.search.replica import ReplicaState
from stream.worker.live_camera import HANDOVER_S
from stream.worker.status import workers

YEAR_S = 365 * DAY_S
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
def worker_killed(fleet: Fleet, rng: random.Random) -> Iterator[None]:
    rng.choice(fleet.hosts).worker().kill()
    yield


@contextmanager
def outbox_refused(fleet: Fleet, rng: random.Random) -> Iterator[None]:
    worker, unlimited = rng.choice(fleet.hosts).worker(), psutil.RLIM_INFINITY
    worker.rlimit(psutil.RLIMIT_FSIZE, (0, unlimited))
    yield
    worker.rlimit(psutil.RLIMIT_FSIZE, (unlimited, unlimited))


@contextmanager
def disk_full(fleet: Fleet, rng: random.Random) -> Iterator[None]:
    """Fills a host's disk, and stops the host while it is full.

    The outbox must then hold as many events as the worker's metrics have counted.
    """
    host = rng.choice(fleet.hosts)
    wait_for(lambda: host.get("readyz").is_success, "a host that another fault has restarted")
    filler = host.folder / "filler"

    def names_kept() -> int:
        return sum(event["type"] == "recognized" for _, event, _ in outbox_events(host))

    def names_counted() -> float:
        return host.metric("events_total", type="recognized")

    def passers() -> float:
        fill_disk(filler)
        return names_counted() - before

    # The metrics lag behind the outbox, so only a value that has changed since is as new.
    known, stale = names_kept(), names_counted()
    wait_for(lambda: names_counted() != stale, "a passer")
    before = names_counted()
    wait_for(lambda: passers() >= PASSERS_ON_A_FULL_DISK, "passers")
    yield
    counted, worker = passers(), host.worker()
    if rng.random() < 0.5:
        worker.kill()
    host.stop()
    filler.unlink()
    if (kept := names_kept() - known) < counted:
        raise AssertionError(f"{counted} passed on a full disk, and the outbox has {kept}.")
    host.start()


@contextmanager
def clock_stepped(fleet: Fleet, rng: random.Random) -> Iterator[None]:
    """Steps one host's clock, and back, while no passer is shared with another fault's handover.

    Redis merges the events of two workers or models by their times, so a step would part them.
    """
    host = rng.choice(fleet.hosts)
    time.sleep(HANDOVER_S + WALK_S)
    host.step_clock(rng.choice((-1, 1)) * CLOCK_STEP_S)
    wait_for(lambda: "clock" in fleet.alarms(), "the alarm for a wrong clock")
    yield
    host.step_clock(0)
    time.sleep(WALK_S)


@contextmanager
def clock_wrong(
    fleet: Fleet, rng: random.Random, offset_s: int, *, at_start: bool
) -> Iterator[None]:
    """Sets the clock of every host wrong, so that both the workers and retention meet it."""
    with fleet.stopped(fleet.all_hosts if at_start else []):
        for host in fleet.all_hosts:
            host.step_clock(offset_s)
    for host in fleet.all_hosts:
        wait_for(lambda h=host: h.metric("alarm", kind="clock"), "the alarm for a wrong clock")  # type: ignore[misc]
    earlier = sent_events(fleet)
    wait_for(lambda: _sent_after(fleet, earlier, "recognized"), "a passer")
    yield
    with fleet.stopped(fleet.all_hosts if at_start and rng.random() < 0.5 else []):
        for host in fleet.all_hosts:
            host.step_clock(0)


def years_s(rng: random.Random) -> int:
    return rng.randint(2, 21) * YEAR_S  # past the end of everyone's validity


@contextmanager
def redis_emptied(fleet: Fleet, rng: random.Random) -> Iterator[None]:
    """Empties Redis until everyone has passed. Workers must name the staff, and send no `unknown`.

    The outboxes are read before the gallery is back. An `unknown` bears the time of a frame that is
    seconds older than its decision, so its time cannot tell on which side of the end it was sent.
    """
    fleet.redis.flushall()
    wait_for(lambda: "vanished" in fleet.alarms(), "the alarm for an emptied Redis")
    all_vanished = [ReplicaState.VANISHED] * len(fleet.hosts)
    wait_for(lambda: [w.gallery for w in workers(fleet.redis)] == all_vanished, "every worker")
    # An earlier fault may have stepped the clock, so an old event may have a later time.
    since_ms, earlier = now_ms(), sent_events(fleet)

    def sent_since(kind: str) -> list[Event]:
        return [event for event in _sent_after(fleet, earlier, kind) if time_ms(event) > since_ms]

    def all_named() -> bool:
        return len({event["person_id"] for event in sent_since("recognized")}) == len(ENROLLED)

    with fleet.blind():
        wait_for(all_named, "names without a gallery")
        yield
    if unknown := sent_since("unknown"):
        raise AssertionError(f"Unknown without a gallery: {unknown}")
    fleet.enrol()


def _sent_after(fleet: Fleet, earlier: Container[str], kind: str) -> list[Event]:
    return [e for key, e in sent_events(fleet).items() if key not in earlier and e["type"] == kind]


@contextmanager
def redis_killed(fleet: Fleet, rng: random.Random) -> Iterator[None]:
    (process := fleet.redis_process()).kill()
    yield
    process.wait()
    fleet.start_redis()


@contextmanager
def redis_down_at_start(fleet: Fleet, rng: random.Random) -> Iterator[None]:
    with fleet.stopped(fleet.all_hosts):
        (process := fleet.redis_process()).terminate()
        process.wait()
    for host in fleet.all_hosts:
        wait_for(lambda h=host: "Redis" in h.get("readyz").text, "a host that waits")  # type: ignore[misc]
    yield
    fleet.start_redis()


@contextmanager
def database_down_at_start(fleet: Fleet, rng: random.Random) -> Iterator[None]:
    with fleet.stopped([fleet.recorder_host]):
        fleet.postgres.stop()
    wait_for(lambda: fleet.recorder_host.metric("alarm", kind="database"), "the database's alarm")
    yield
    fleet.postgres.start()


@contextmanager
def cameras_killed(fleet: Fleet, rng: random.Random) -> Iterator[None]:
    fleet.stop_cameras()
    with fleet.blind():
        yield
    fleet.start_cameras()


@contextmanager
def cameras_frozen(fleet: Fleet, rng: random.Random) -> Iterator[None]:
    with frozen(fleet.rtsp_server()), fleet.blind():
        yield
    # A frozen server hands on its backlog as if it were new, which no reader could tell.
    fleet.stop_cameras()
    fleet.start_cameras()
