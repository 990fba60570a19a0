"""Damage to each store, and commands that are killed halfway, with what an operator then does."""

import json
import random
import re
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from bench.fleet import ENROLLED, Fleet
from bench.history import downgrade
from common.times import iso_utc
from doorpost.actions import backups, erasure, packs
from doorpost.actions.enrolment import make_enroller
from doorpost.demo.footage import orl_photo
from doorpost.stores import erased_ids
from engine.packs.store import DEFAULT_PACK, write_pack
from events.history import EventReader
from events.schema import STREAM
from gallery.enrolment.enroller import EnrolOptions
from gallery.store import HEAD, PHOTOS
from records.database import tables

LEAVER = 20
"""An ORL subject who never passes."""

# What the revisions after the first have added.
LATER_TABLES = (
    "pending",
    "clock",
    "rules",
    "closed_months",
    "closed_days",
    "changed_months",
    "settings",
)
LATER_COLUMNS = (
    ("events", "nearest_id"),
    ("events", "is_future"),
    ("accounts", "scope"),
    ("terms", "detail"),
    ("coverage", "scanned_ms"),
)


def add_leaver(fleet: Fleet) -> str:
    """Adds someone with a photo, an event and an entry in the audit log, to be erased later."""
    host, person_id = fleet.inside, f"leaver-{uuid4().hex[:8]}"
    make_enroller(host, EnrolOptions(allow_lookalike=True)).enrol(orl_photo(LEAVER, 1), person_id)
    event = {"id": str(uuid4()), "type": "recognized", "time": iso_utc(datetime.now(UTC))}
    event |= {"camera": "lobby", "person_id": person_id}
    fleet.redis.xadd(STREAM, {"type": "recognized", "json": json.dumps(event)})
    host.audit("campaign", "added a photo", person_id)
    return person_id


def stale_backup(fleet: Fleet) -> Path:
    """Makes a backup, and then erases someone whom it holds."""
    leaver, path = add_leaver(fleet), fleet.folder / "backup.zip"
    before = dict(EventReader(fleet.redis))
    backups.back_up(fleet.inside, "bench", path)
    fleet.may_repeat |= {e["id"] for key, e in EventReader(fleet.redis) if key not in before}
    erasure.erase(fleet.inside, "campaign", leaver)
    fleet.erased.add(leaver)
    return path


def kill(fleet: Fleet, rng: random.Random, command: Callable[[], tuple[object, ...]]) -> None:
    """Kills a command at a random write. If it ends first, its count of writes bounds the next
    try."""
    while True:
        arguments = command()
        kind = str(arguments[0])
        done = fleet.recorder_host.run(
            *arguments, dying_at=rng.randint(1, fleet.writes.get(kind, 200))
        )
        if done.returncode == -signal.SIGKILL:
            return
        if done.returncode:
            raise RuntimeError(f"`{kind}` failed: {done.stderr}")
        fleet.writes[kind] = int(re.findall(r"Writes: (\d+)", done.stderr)[-1])


@contextmanager
def erasure_killed(fleet: Fleet, rng: random.Random) -> Iterator[None]:
    leavers = []

    def command() -> tuple[object, ...]:
        leavers.append(add_leaver(fleet))
        return "people", "erase", leavers[-1], "--yes"

    kill(fleet, rng, command)
    # An erasure killed before its tombstone has not begun. After that, the service must finish it.
    if not erased_ids.erased_among(fleet.inside, leavers[-1:]):
        erasure.erase(fleet.inside, "campaign", leavers[-1])
    fleet.erased.update(leavers)
    yield


@contextmanager
def restore_killed(fleet: Fleet, rng: random.Random) -> Iterator[None]:
    backup = stale_backup(fleet)
    with fleet.stopped(fleet.hosts):
        kill(fleet, rng, lambda: ("restore", backup, "--yes"))
    yield


@contextmanager
def swap_killed(fleet: Fleet, rng: random.Random) -> Iterator[None]:
    def command() -> tuple[object, ...]:
        fleet.await_health()
        if (head := fleet.inside.gallery.head()) and head.previous:
            packs.remove_pack(fleet.inside, "bench", head.previous.model_id)
        # Under another name, the same weights are another model.
        pack, name = fleet.inside.pack_store.open(DEFAULT_PACK), f"twin{uuid4().hex[:6]}"
        files = {pack.manifest.detector.file: pack.detector_path}
        files |= {pack.manifest.embedder.file: pack.embedder_path}
        write_pack(fleet.folder / name, pack.manifest.model_copy(update={"name": name}), files)
        return "models", "swap", fleet.folder / name

    kill(fleet, rng, command)
    yield


@contextmanager
def migration_killed(fleet: Fleet, rng: random.Random) -> Iterator[None]:
    def command() -> tuple[object, ...]:
        downgrade(fleet.inside.database)
        with fleet.inside.database.begin() as connection:
            connection.exec_driver_sql("UPDATE alembic_version SET version_num = '1'")
            for name in LATER_TABLES:
                connection.exec_driver_sql(f"DROP TABLE {name}")
            connection.exec_driver_sql("DROP INDEX events_by_nearest")
            for name, column in LATER_COLUMNS:
                connection.exec_driver_sql(f"ALTER TABLE {name} DROP COLUMN {column}")
        return "calendar", "list"

    with fleet.stopped([fleet.recorder_host]):
        kill(fleet, rng, command)
    yield


@contextmanager
def damaged(
    fleet: Fleet, rng: random.Random, store: str, damage: Callable[[Fleet, random.Random], None]
) -> Iterator[None]:
    """Damages a store, expects an alarm, and restores a stale backup."""
    backup = stale_backup(fleet)
    with fleet.stopped(fleet.hosts):
        damage(fleet, rng)
        if not json.loads(fleet.recorder_host.run("status", "--json").stdout)["alarms"]:
            raise AssertionError(f"No alarm for the damaged store {store}.")
        fleet.recorder_host.run_checked(
            "restore", backup, "--yes", *rng.choice([(), ("--only", store)])
        )
    yield


def damage_redis(fleet: Fleet, rng: random.Random) -> None:
    if fleet.inside.embedded:
        files = sorted(fleet.inside.embedded.data_files(), key=lambda path: path.stat().st_size)
        damage_file(files[-1], rng)
    elif rng.random() < 0.5:
        fleet.redis.set(HEAD, rng.randbytes(50))
    else:
        fleet.redis.delete(PHOTOS.format(person_id=f"s{rng.choice(ENROLLED)}"))


def damage_database(fleet: Fleet, rng: random.Random) -> None:
    if fleet.layout == "single":
        fleet.inside.unprepared_database.dispose()
        damage_file(fleet.recorder_host.folder / "records.sqlite", rng)
        return
    everything = ", ".join(tables.metadata.tables)
    statement = rng.choice(
        ["DROP TABLE events", f"DROP TABLE {everything}", f"TRUNCATE {everything}"]
    )
    with fleet.inside.database.begin() as connection:
        connection.exec_driver_sql(statement)


def damage_file(path: Path, rng: random.Random) -> None:
    size, way = path.stat().st_size, rng.choice(("deleted", "cut", "head", "middle"))
    if way == "deleted":
        path.unlink()
        return
    with path.open("r+b") as file:
        if way == "cut":
            file.truncate(rng.randrange(size // 2))
        else:
            file.seek(0 if way == "head" else size // 4)
            file.write(rng.randbytes(100 if way == "head" else size // 2))
