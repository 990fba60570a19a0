"""Today with many tabs open, the review's clicks, and a year's reports. `bench.years` runs it too.

python -m bench.years_reports FOLDER [--every]

The folder is one that `bench.history` has filled. `--every` makes each kind in each format.
"""

import argparse
import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from datetime import date, timedelta
from itertools import cycle, islice, product
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, get_args
from uuid import uuid4

import httpx2
import psutil

from bench import history
from bench.rig import hardware
from common.months import days_of, month_before, month_of
from common.times import today_in
from records.reports.rows import Kind

if TYPE_CHECKING:
    from bench.years import Site

TABS, POLL_S, ROUNDS = 20, 5, 4
PUNCHES_A_SECOND = 2
LIMITS = ((), ()), (("Sales",), ()), ((), ("plant",)), (("Stores", "Office"), ("office",))
"""The departments and sites of the tabs' accounts, in turn."""

OVER_HTTP = ("days", "csv"), ("days", "xlsx"), ("spoofs", "json")
BY_COMMAND = (("payroll", "xlsx"),)


def measure(site: "Site", service_pid: int, *, every: bool = False) -> None:
    """The service must be running. It gets a few punches."""
    today = today_in(site.host.settings.site(None).timezone)
    year = today - timedelta(365), today - timedelta(1)
    stores = [] if site.host.embedded is None else [site.host.redis.info()["process_id"]]
    with ExitStack() as stack:
        tabs = [stack.enter_context(site.client(*each)) for each in islice(cycle(LIMITS), TABS)]
        api = tabs[0]
        time_today(tabs, sorted(site.host.gallery.person_ids()))
        kinds = get_args(Kind)
        for kind, form in product(kinds, ("csv", "json", "xlsx")) if every else OVER_HTTP:
            time_download(api, kind, form, year, [service_pid, *stores])
        time_review(api, days_of(month_before(month_of(today))))
    for kind, form in product(kinds, ("csv", "json", "xlsx", "table")) if every else BY_COMMAND:
        time_command(site.start, kind, form, year, stores)


def time_today(tabs: Sequence[httpx2.Client], person_ids: Sequence[str]) -> None:
    """The tabs all ask at the same moment, for all that the page asks for, while people punch."""

    def ask(tab: httpx2.Client, path: str) -> float:
        return tab.get(path).raise_for_status().elapsed.total_seconds()

    def punch() -> None:
        for who in cycle(person_ids):
            if done.wait(1 / PUNCHES_A_SECOND):
                return
            body = {"id": uuid4().hex, "person_id": who, "device": "bench", "direction": "in"}
            tabs[0].post("punches", json=body).raise_for_status()

    today, done = "today?limit=10", threading.Event()
    tabs[0].get("reports/spoofs")  # the first request of all loads much code
    print(f"Today, one tab, with nothing worked out yet: {ask(tabs[0], today):.2f} s (goal 1)")
    times_s: list[float] = []
    with ThreadPoolExecutor(3 * len(tabs) + 1) as pool:
        punching = pool.submit(punch)
        try:
            for _ in range(ROUNDS):
                time.sleep(POLL_S)
                asked = product(tabs, (today, "reports/spoofs", "alarms"))
                times_s += pool.map(ask, *zip(*asked, strict=True))
        finally:
            done.set()
        punching.result()
        print(f"Today, {len(tabs)} tabs at once, every {POLL_S} s: {_spread(times_s)} (goal 1)")
        alone_s = ask(tabs[0], "reports/muster")
        times_s = [*pool.map(ask, tabs, cycle(["reports/muster"]))]
    print(f"the muster list: {alone_s:.2f} s alone; {len(tabs)} tabs at once: {_spread(times_s)}")


def time_review(api: httpx2.Client, month: tuple[date, date]) -> None:
    query = f"review?from={month[0]}&to={month[1]}&limit=25"
    first, again = (
        api.get(query + more).raise_for_status() for more in ("", "&offset=25&max_age_s=600")
    )
    days, first_s = first.json()["total"], first.elapsed.total_seconds()
    again_s = again.elapsed.total_seconds()
    print(f"last month's review, {days:,} days: {first_s:.1f} s, a further click {again_s:.2f} s")


def time_download(
    api: httpx2.Client, kind: str, form: str, period: tuple[date, date], pids: Sequence[int]
) -> None:
    query = {"from": str(period[0]), "to": str(period[1]), "format": form}
    with (
        _timed(f"a year of {kind} as {form}, over HTTP", pids) as take,
        api.stream("GET", f"reports/{kind}", params=query) as reply,
    ):
        if reply.status_code == 409:
            print(f"refused: {reply.read().decode()}")
            return
        for chunk in reply.raise_for_status().iter_bytes():
            take(chunk)


def time_command(
    start: Callable[..., subprocess.Popen[bytes]],
    kind: str,
    form: str,
    period: tuple[date, date],
    pids: Sequence[int],
) -> None:
    options = "--kind", kind, "--format", form, "--from", str(period[0]), "--to", str(period[1])
    with (
        start("report", *options, stdout=subprocess.PIPE) as command,
        _timed(f"a year of {kind} as {form}, by command", [command.pid, *pids]) as take,
    ):
        while command.stdout and (chunk := os.read(command.stdout.fileno(), 1 << 20)):
            take(chunk)
        if command.wait():
            print(f"the command ended with status {command.returncode}")


@contextmanager
def _timed(what: str, pids: Sequence[int]) -> Iterator[Callable[[bytes], None]]:
    """Yields a function that takes the output. The memory is of these processes and their own."""
    started_s, before_mb = time.monotonic(), _memory_mb(pids)
    peak_mb, size, first_s, done = before_mb, 0, 0.0, threading.Event()

    def take(chunk: bytes) -> None:
        nonlocal size, first_s
        size, first_s = size + len(chunk), first_s or time.monotonic() - started_s

    def watch() -> None:
        nonlocal peak_mb
        while not done.wait(0.1):
            peak_mb = max(peak_mb, _memory_mb(pids))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield take
    finally:
        done.set()
    print(
        f"{what}: {size / 1e6:,.1f} MB in {time.monotonic() - started_s:.1f} s, first byte after "
        f"{first_s:.1f} s; memory {before_mb:.0f} MB before, {peak_mb:.0f} MB at most (goal 500)"
    )


def _memory_mb(pids: Sequence[int]) -> float:
    """Resident, so shared libraries count once for each process."""
    resident = {}
    for pid in pids:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(pid)
            for each in (parent, *parent.children(recursive=True)):
                resident[each.pid] = each.memory_info().rss
    return sum(resident.values()) / 1e6


def _spread(times_s: Sequence[float]) -> str:
    return f"median {median(times_s):.2f} s, slowest {max(times_s):.2f} s"


def main() -> None:
    from bench.years import Site, wait_for

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--database-url", help="as it was given to bench.history")
    parser.add_argument("--every", action="store_true")
    options = parser.parse_args()
    print(hardware())
    with history.installation(options.folder, 5000, 730, options.database_url) as host:
        site = Site(host, options.folder)
        with site.client() as api, site.start("serve", stderr=subprocess.DEVNULL) as service:
            try:
                wait_for(lambda: api.get("events").is_success, 0.1)
                measure(site, service.pid, every=options.every)
            finally:
                service.terminate()


if __name__ == "__main__":
    main()
