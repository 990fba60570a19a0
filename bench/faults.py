"""A seeded campaign of faults against two hosts, and the check of what is left afterwards."""

import argparse
import random
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from bench.aftermath import findings
from bench.fleet import Fleet, wait_for

Fault = Callable[[Fleet, random.Random], AbstractContextManager[None]]
LASTS_S = (2, 7)


@contextmanager
def frozen(process: psutil.Process) -> Iterator[None]:
    process.suspend()
    try:
        yield
    finally:
        process.resume()


@contextmanager
def worker_killed(fleet: Fleet, dice: random.Random) -> Iterator[None]:
    dice.choice(fleet.hosts).worker().kill()
    yield


@contextmanager
def restarted(start: Callable[[], None], process: psutil.Process, number: int) -> Iterator[None]:
    process.send_signal(number)
    yield
    process.wait()
    start()


@contextmanager
def disk_full(fleet: Fleet, dice: random.Random) -> Iterator[None]:
    worker, unlimited = dice.choice(fleet.hosts).worker(), psutil.RLIM_INFINITY
    worker.rlimit(psutil.RLIMIT_FSIZE, (0, unlimited))
    yield
    worker.rlimit(psutil.RLIMIT_FSIZE, (unlimited, unlimited))


@contextmanager
def clock_stepped(fleet: Fleet, dice: random.Random) -> Iterator[None]:
    host = dice.choice(fleet.hosts)
    host.step_clock(dice.choice((-1, 1)) * fleet.CLOCK_STEP_S)
    wait_for(lambda: "clock" in fleet.alarms(), "the alarm for a wrong clock")
    yield
    host.step_clock(0)


@contextmanager
def redis_emptied(fleet: Fleet, dice: random.Random) -> Iterator[None]:
    fleet.redis.flushall()
    wait_for(lambda: "vanished" in fleet.alarms(), "the alarm for an emptied Redis")
    with fleet.blind(), fleet.without_gallery():
        yield
    fleet.enrol()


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


def _restart_host(number: int) -> Fault:
    def fault(fleet: Fleet, dice: random.Random) -> AbstractContextManager[None]:
        host = dice.choice(fleet.hosts)
        return restarted(host.start, host.process, number)

    return fault


FAULTS: dict[str, Fault] = {
    "worker killed": worker_killed,
    "worker frozen": lambda fleet, dice: frozen(dice.choice(fleet.hosts).worker()),
    "supervisor killed": _restart_host(signal.SIGKILL),
    "supervisor stopped": _restart_host(signal.SIGTERM),
    "supervisor frozen": lambda fleet, dice: frozen(dice.choice(fleet.hosts).process),
    "recorder killed": lambda f, _: restarted(f.office.start, f.office.process, signal.SIGKILL),
    "recorder frozen": lambda fleet, _: frozen(fleet.office.process),
    "Redis killed": lambda f, _: restarted(f.start_redis, f.redis_process, signal.SIGKILL),
    "Redis frozen": lambda fleet, _: frozen(fleet.redis_process),
    "Redis emptied": redis_emptied,
    "cameras killed": cameras_killed,
    "cameras frozen": cameras_frozen,
    "disk full": disk_full,
    "clock stepped": clock_stepped,
}


def campaign(folder: Path, seed: int, names: list[str], soak_s: float = 0) -> list[str]:
    """Returns what went wrong. Each fault begins once the fleet has recovered from the last."""
    dice = random.Random(seed)
    with Fleet(folder).running() as fleet:
        for name in dice.sample(names, len(names)):
            fleet.await_health()
            print(f"{time.strftime('%X')} {name}", flush=True)
            with FAULTS[name](fleet, dice):
                time.sleep(dice.uniform(*LASTS_S))
        fleet.await_health()
        for _ in range(6 if soak_s else 0):
            time.sleep(soak_s / 6)
            print(f"{time.strftime('%X')} {fleet.usage()}", flush=True)
        fleet.finish()
        return findings(fleet)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--seed", type=int, default=1)
    arguments.add_argument("--rounds", type=int, default=1, help="of all the faults")
    arguments.add_argument("--soak-min", type=float, default=0, help="without faults, afterwards")
    options = arguments.parse_args()
    with TemporaryDirectory(prefix="doorpost-faults-") as folder:
        wrong = campaign(
            Path(folder), options.seed, [*FAULTS] * options.rounds, 60 * options.soak_min
        )
    print("\n".join(wrong) or "Nothing went wrong.")
    raise SystemExit(bool(wrong))


if __name__ == "__main__":
    main()
