"""Years of records, through the running service: start, retention, pages, erasure and reports.

python -m bench.years [--events N] [--postgres] [--keep FOLDER] [--upgrade] [--no-reports]

A kept folder is filled only once. Each run takes its oldest five days, and one person, away.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import httpx2
import psutil
import sqlalchemy as sql

from bench import history, years_reports
from bench.mediamtx import free_port
from bench.postgres import Postgres
from bench.rig import hardware
from common.times import DAY_MS, iso_utc, now_ms
from doorpost.actions import accounts
from doorpost.installation import Installation
from events.schema import STREAM, CameraEvent
from records import event_queries
from records.accounts import Account
from records.database import integrity, tables, wiping
from records.database.backend import file_of
from records.database.index_walks import Tracks

EXPIRED_DAYS, EXPIRED_UNKNOWN_DAYS = 5, 20
TIMEOUT_S = 300
FILTERS = {
    "type": ("recognized", "spoof"),
    "camera": ("plant-in-1", "nowhere"),
    "site": ("depot",),
    "person_id": ("e0007",),
    "access": ("denied",),
}
LIMITS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "no limit": ((), ()),
    "one department": (("Sales",), ()),
    "one site": ((), ("plant",)),
    "three departments at a site": (("Sales", "Stores", "Office"), ("office",)),
}
AUDIT_FILTERS = {"q": ("worker 0007", "nothing"), "who": ("nobody",), "topic": ("models", "people")}


class Site:
    """The filled installation, from inside and as its commands and its API see it."""

    def __init__(self, host: Installation, folder: Path) -> None:
        self.host, self.folder, self._port = host, folder, free_port()
        own = (
            "DOORPOST_REDIS_URL",
            "DOORPOST_DATABASE_URL",
            "DOORPOST_CONFIG",
            "DOORPOST_DATA_DIR",
        )
        self.env = {name: value for name, value in os.environ.items() if name not in own}
        self.env["DOORPOST_HTTP__PORT"] = str(self._port)
        self.env["PYTHONPATH"] = str(Path(__file__).parents[1])

    def start(self, *arguments: str, **options: Any) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-m", "doorpost", *arguments]
        return subprocess.Popen(command, cwd=self.folder, env=self.env, **options)

    def client(
        self, departments: tuple[str, ...] = (), sites: tuple[str, ...] = ()
    ) -> httpx2.Client:
        role: Any = "viewer" if departments or sites else "admin"
        account = Account(f"bench-{uuid4().hex[:8]}", "key", role, departments, sites)
        headers = {"Authorization": f"Bearer {accounts.add_account(self.host, 'bench', account)}"}
        url = f"http://127.0.0.1:{self._port}/api/v1"
        return httpx2.Client(base_url=url, headers=headers, trust_env=False, timeout=TIMEOUT_S)

    def oldest_ms(self, event_type: str | None) -> int:
        with self.host.database.connect() as connection:
            kinds = Tracks.of_kinds(connection, event_type)
            first = sql.select(kinds.time_ms).select_from(tables.events).order_by(kinds.time_ms)
            return min(
                connection.scalar(first.where(kinds.key == k).limit(1)) or 0 for k in kinds.keys
            )


def seconds(job: Callable[[], object]) -> float:
    started_s = time.monotonic()
    job()
    return time.monotonic() - started_s


def wait_for(condition: Callable[[], object], pause_s: float) -> None:
    deadline_s = time.monotonic() + TIMEOUT_S
    while time.monotonic() < deadline_s:
        with suppress(httpx2.TransportError):
            if condition():
                return
        time.sleep(pause_s)
    raise TimeoutError("The service does not get on. See the file `log` in its folder.")


@contextmanager
def running(site: Site, api: httpx2.Client, command: str) -> Iterator[int]:
    """Yields the service's process id, once it is ready."""

    def is_ready() -> bool:
        if service.poll() is not None:
            raise RuntimeError(f"The service has ended: {(site.folder / 'log').read_text()}")
        return api.get(api.base_url.join("/readyz")).is_success and api.get("events").is_success

    with (site.folder / "log").open("w") as log, site.start(command, stderr=log) as service:
        try:
            wait_for(is_ready, 0.1)
            yield service.pid
        finally:
            service.terminate()


@contextmanager
def started_with_backlog(site: Site, api: httpx2.Client) -> Iterator[None]:
    """Starts the service with a retention that leaves it rows to delete, and times the recorder."""
    all_cut_ms = site.oldest_ms(None) + EXPIRED_DAYS * DAY_MS
    unknown_cut_ms = site.oldest_ms("unknown") + EXPIRED_UNKNOWN_DAYS * DAY_MS
    for name, cut_ms in (("", all_cut_ms), ("UNKNOWN_", unknown_cut_ms)):
        days = max((now_ms() - cut_ms) / DAY_MS, 7)
        site.env[f"DOORPOST_RECORDS__{name}RETENTION_DAYS"] = str(days)

    def has_backlog() -> bool:
        return site.oldest_ms("unknown") < min(unknown_cut_ms, now_ms() - 8 * DAY_MS)

    started_s = time.monotonic()
    with running(site, api, "run"):
        print(f"ready, with a page of events: {time.monotonic() - started_s:.1f} s (goal 10)")
        waits_s = [time_recorder(site)]
        while has_backlog() and time.monotonic() - started_s < TIMEOUT_S:
            waits_s.append(time_recorder(site))
        took_s, idle_s = time.monotonic() - started_s, [time_recorder(site) for _ in range(30)]
        print(f"retention of {EXPIRED_DAYS} days: done {took_s:.0f} s after the start")
        for when, each in (("meanwhile", waits_s), ("afterwards", idle_s)):
            print(f"  from the stream into SQL, {when}: {spread(each)}")
        yield


def time_recorder(site: Site) -> float:
    event = CameraEvent(
        type="camera_up", time=datetime.now(UTC), camera="office-in", site="office", reason="bench"
    )

    def is_recorded() -> bool:
        with site.host.database.connect() as connection:
            return event_queries.type_of(connection, str(event.id)) is not None

    time.sleep(0.05)
    site.host.redis.xadd(STREAM, {"type": event.type, "json": event.model_dump_json()})
    return seconds(lambda: wait_for(is_recorded, 0.005))


def spread(times_s: list[float]) -> str:
    return f"median {median(times_s):.3f} s, slowest of {len(times_s)} {max(times_s):.3f} s"


def time_pages(
    api: httpx2.Client, what: str, path: str, choices: dict[str, tuple[str, ...]], **fixed: int
) -> None:
    """Asks once for every combination of the choices, each of which may also be left out."""
    times_s = {}
    api.get(path)
    for values in product(*((None, *each) for each in choices.values())):
        query = {key: value for key, value in zip(choices, values, strict=True) if value} | fixed
        reply = api.get(path, params=query).raise_for_status()
        times_s[reply.url.query.decode()] = reply.elapsed.total_seconds()
    slowest = max(times_s, key=times_s.__getitem__)
    print(f"{what}: {spread([*times_s.values()])} (goal 0.2), for ?{slowest}")


def time_erasure(site: Site) -> None:
    def written_bytes() -> int:
        """To this machine's disks, by any process."""
        os.sync()
        return int(disks.write_bytes) if (disks := psutil.disk_io_counters()) else 0

    person_id, before = max(site.host.gallery.person_ids()), written_bytes()
    started_s, waits_s = time.monotonic(), []
    with site.start("people", "erase", person_id, "--yes", stdout=subprocess.DEVNULL) as erasure:
        while erasure.poll() is None:
            waits_s.append(time_recorder(site))
    if erasure.returncode:
        raise RuntimeError("The erasure has failed.")
    took_s, written_mb = time.monotonic() - started_s, (written_bytes() - before) / 1e6
    print(f"`people erase`: {took_s:.1f} s (goal 10), {written_mb:,.0f} MB written")
    print(f"  from the stream into SQL, meanwhile: {spread(waits_s)}")


def measure(site: Site, *, upgrade: bool, reports: bool) -> None:
    database = site.host.database
    with database.connect() as connection:
        count, size_mb = (
            event_queries.count_events(connection),
            integrity.size_bytes(database) / 1e6,
        )
    people = site.host.gallery.count_people()
    print(f"{database.dialect.name}: {people:,} people, {count:,} events, {size_mb:,.0f} MB")
    if upgrade:
        history.downgrade(database)
        print(f"migration from revision 5: {seconds(site.host.prepare_database):.0f} s")
    if file_of(database):
        wipe_s = seconds(lambda: wiping.wipe(database))
        print(f"the service's daily wipe, which is slower the first time: {wipe_s:.1f} s")
    with site.client() as api, started_with_backlog(site, api):
        long_ago = datetime.fromtimestamp((site.oldest_ms(None) + now_ms()) / 2000, UTC)
        filters = FILTERS | {"until": (iso_utc(long_ago),)}
        for name, limit in LIMITS.items():
            with site.client(*limit) as limited:
                time_pages(limited, f"events, {name}", "events", filters)
        time_pages(api, "events, 1,000 a page", "events", FILTERS, limit=1000)
        audit_filters = AUDIT_FILTERS | {"to": (str(long_ago.date()),)}
        time_pages(api, "audit log", "audit/entries", audit_filters)
        time_erasure(site)
    if reports:  # without a worker, whose models would count as the reports' memory
        with site.client() as api, running(site, api, "serve") as service_pid:
            years_reports.measure(site, service_pid)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--people", type=int, default=5000)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--keep", type=Path, help="the folder to fill, or to use again")
    parser.add_argument("--upgrade", action="store_true", help="also time the migration")
    parser.add_argument("--reports", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    print(hardware())
    days = round(options.events / options.people / history.EVENTS_A_DAY)
    with ExitStack() as stack:
        folder = (options.keep or Path(stack.enter_context(TemporaryDirectory()))).absolute()
        url = None
        if options.postgres:
            server = Postgres(folder / "postgres" if options.keep else None)
            url = f"{stack.enter_context(closing(server)).url}/postgres"
        host = stack.enter_context(history.installation(folder, options.people, days, url))
        measure(Site(host, folder), upgrade=options.upgrade, reports=options.reports)


if __name__ == "__main__":
    main()
