"""A seeded campaign of faults, some of which overlap, with a check of the stores after each.

It mounts small disks, so run it as root in a namespace: `unshare -m python -m bench.faults`.
"""

import argparse
import random
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from pathlib import Path
from signal import SIGKILL, SIGTERM
from tempfile import TemporaryDirectory
from typing import get_args

from bench import mishaps, outages
from bench.aftermath import StoreChecker, findings
from bench.fleet import Fleet, Layout
from bench.outages import clock_wrong, frozen, host_restarted, years_s

LASTS_S = (2, 7)
EVERYTHING = "workers recorder redis database clock"


@dataclass(frozen=True)
class Fault:
    """One kind of fault, which lasts for the block that `begin` opens."""

    begin: Callable[[Fleet, random.Random], AbstractContextManager[None]]
    breaks: str
    """The parts that the fault disturbs. Two faults overlap only if they share none."""
    needs: str = ""
    """The parts that must work when the fault begins, so it cannot follow one that breaks them."""
    layout: Layout | None = None


def _wrong_clock(offset_s: Callable[[random.Random], int], *, at_start: bool) -> Fault:
    return Fault(
        lambda f, rng: clock_wrong(f, rng, offset_s(rng), at_start=at_start),
        "clock workers recorder" if at_start else "clock",
        needs="workers recorder redis cameras",
    )


def _mishap(begin: Callable[[Fleet, random.Random], AbstractContextManager[None]]) -> Fault:
    """A fault that is over once it has begun. Another may come while the service recovers."""
    return Fault(begin, "database", needs=EVERYTHING)


FAULTS: dict[str, Fault] = {
    "worker killed": Fault(outages.worker_killed, "workers", needs="redis"),
    "worker frozen": Fault(lambda f, rng: frozen(rng.choice(f.hosts).worker()), "workers", "redis"),
    "supervisor killed": Fault(
        lambda f, rng: host_restarted(rng.choice(f.hosts), SIGKILL), "workers"
    ),
    "supervisor stopped": Fault(
        lambda f, rng: host_restarted(rng.choice(f.hosts), SIGTERM), "workers"
    ),
    "supervisor frozen": Fault(lambda f, rng: frozen(rng.choice(f.hosts).process), "workers"),
    "recorder killed": Fault(
        lambda f, _: host_restarted(f.recorder_host, SIGKILL), "recorder", "", "several"
    ),
    "recorder frozen": Fault(
        lambda f, _: frozen(f.recorder_host.process), "recorder", "", "several"
    ),
    "Redis killed": Fault(outages.redis_killed, "redis", needs="host"),
    "Redis frozen": Fault(lambda f, _: frozen(f.redis_process()), "redis", needs="host"),
    "Redis emptied": Fault(
        outages.redis_emptied, "redis workers database", needs=f"{EVERYTHING} cameras"
    ),
    "Redis down at the start": Fault(
        outages.redis_down_at_start, "redis workers recorder", "", "several"
    ),
    "database down at the start": Fault(
        outages.database_down_at_start, "database recorder", "", "several"
    ),
    "cameras killed": Fault(outages.cameras_killed, "cameras"),
    "cameras frozen": Fault(outages.cameras_frozen, "cameras"),
    "outbox refuses writes": Fault(outages.outbox_refused, "workers redis", needs="redis"),
    "disk full": Fault(outages.disk_full, "workers host", needs="workers redis cameras"),
    "clock stepped": Fault(outages.clock_stepped, "clock workers", needs=EVERYTHING),
    "clock years ahead": _wrong_clock(years_s, at_start=False),
    "clock years behind": _wrong_clock(lambda rng: -years_s(rng), at_start=False),
    "start years ahead": _wrong_clock(years_s, at_start=True),
    "start in 1970": _wrong_clock(lambda _: 600 - round(time.time()), at_start=True),
    "Redis damaged": _mishap(lambda f, rng: mishaps.damaged(f, rng, "redis", mishaps.damage_redis)),
    "database damaged": _mishap(
        lambda f, rng: mishaps.damaged(f, rng, "database", mishaps.damage_database)
    ),
    "erasure killed": _mishap(mishaps.erasure_killed),
    "restore killed": _mishap(mishaps.restore_killed),
    "swap killed": _mishap(mishaps.swap_killed),
    "migration killed": _mishap(mishaps.migration_killed),
}


def may_follow(first: Fault, second: Fault, layout: Layout) -> bool:
    """Whether the second fault may begin while the first lasts."""

    def parts(text: str) -> set[str]:
        named = set(text.split())
        # One host holds the workers, the recorder and the embedded Redis.
        if layout == "single" and named & {"workers", "recorder", "host"}:
            return named | {"workers", "recorder", "host"}
        return named - {"host"}

    return not parts(first.breaks) & parts(f"{second.breaks} {second.needs}")


def schedule(names: list[str], layout: Layout, rng: random.Random) -> Iterator[list[str]]:
    """Yields the faults in a random order. About half of the time, a second joins the first."""
    waiting = [n for n in rng.sample(names, len(names)) if FAULTS[n].layout in (None, layout)]
    while waiting:
        first = waiting.pop(0)
        fitting = [each for each in waiting if may_follow(FAULTS[first], FAULTS[each], layout)]
        second = fitting[:1] if rng.random() < 0.5 else []
        for name in second:
            waiting.remove(name)
        yield [first, *second]


def campaign(folder: Path, layout: Layout, seed: int, names: list[str], soak_s: float) -> list[str]:
    """Runs the faults on a new installation, and returns what went wrong."""
    rng, count = random.Random(seed), 0
    with Fleet(folder, layout).running() as fleet:
        try:
            fleet.await_health()
            checker = StoreChecker(fleet)
            for together in list(schedule(names, layout, rng)):
                count += len(together)
                print(f"{time.strftime('%X')} {count:3} {' + '.join(together)}", flush=True)
                with ExitStack() as stack:
                    for name in together:
                        stack.enter_context(FAULTS[name].begin(fleet, rng))
                    time.sleep(rng.uniform(*LASTS_S))
                fleet.await_health()
                checker.check()
            for _ in range(6 if soak_s else 0):
                time.sleep(soak_s / 6)
                print(f"{time.strftime('%X')} {fleet.usage()}", flush=True)
            fleet.finish()
        except Exception:
            print(*(line.rstrip() for line in fleet.output[-60:]), sep="\n")
            raise
        return findings(fleet)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--layout", choices=get_args(Layout), default="several")
    arguments.add_argument("--seed", type=int, default=1)
    arguments.add_argument("--rounds", type=int, default=1, help="of all the faults")
    arguments.add_argument("--fault", action="append", choices=FAULTS, help="only these")
    arguments.add_argument("--soak-min", type=float, default=0, help="without faults, afterwards")
    options = arguments.parse_args()
    names, soak_s = (options.fault or [*FAULTS]) * options.rounds, 60 * options.soak_min
    with TemporaryDirectory(prefix="doorpost-faults-") as folder:
        wrong = campaign(Path(folder), options.layout, options.seed, names, soak_s)
    print("\n".join(wrong) or "Nothing went wrong.")
    raise SystemExit(bool(wrong))


if __name__ == "__main__":
    main()
