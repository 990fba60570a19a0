"""Checks that the disk, Redis and the database work, and will keep what we store."""

import shutil
from collections.abc import Generator, Iterator
from pathlib import Path

from redis import ResponseError

from common.errors import cause_of
from doorpost.actions import alarms
from doorpost.actions.worker_alarms import MAX_CLOCK_SKEW_S
from doorpost.doctor.finding import Finding
from doorpost.installation import Installation
from doorpost.redis.connection import without_password
from doorpost.stores import damaged_files, health
from gallery import migrations
from records.database.backend import DatabaseError
from records.errors import RecordsError
from records.event_queries import count_events
from stream.worker.status import clock_ahead_s

MIN_FREE_BYTES = 1_000_000_000
WRITE_TEST_KEY = "doorpost:doctor"
ALARM_SUBJECTS = {"backup": "Backups", "clock": "Clock", "outbox": "Outbox", "unfinished": "Stores"}


def disk(folder: Path) -> Finding:
    free = shutil.disk_usage(folder).free
    cure = (
        "On a full disk, nothing is recorded and events only wait. Free some."
        if free < MIN_FREE_BYTES
        else None
    )
    return Finding("Disk", f"{free / 1e9:.1f} GB are free in {folder}.", cure)


def redis(host: Installation) -> Generator[Finding, None, bool]:
    """Yields findings, and returns whether the gallery is undamaged."""
    off_s = abs(clock_ahead_s(host.redis))
    yield Finding("Redis", f"{without_password(host.redis_url)} answers.")
    if off_s > MAX_CLOCK_SKEW_S:
        yield Finding("Clock", f"it is {off_s:.1f} s off Redis's.", "Set up NTP on both hosts.")
    migrations.upgrade(host.redis)
    if fault := health.find_damage(host, "redis"):
        yield Finding("Redis", "its gallery is not whole.", fault)
    yield from _durability(host)
    return fault is None


def _durability(host: Installation) -> Iterator[Finding]:
    try:
        host.redis.set(WRITE_TEST_KEY, "", px=1)
    except ResponseError as error:
        cure = "Give it memory or disk, or repair its replication or this account's rights."
        yield Finding("Redis", f"it refuses writes: {str(error).rstrip('.')}.", cure)
    try:
        # INFO works on hosted servers, where CONFIG is barred.
        info = host.redis.info()
    except ResponseError:
        yield Finding("Redis", "this account may not read its settings.", "Allow it INFO.")
        return
    if not info.get("aof_enabled"):
        cure = "Set `appendonly yes`, or a restart loses the latest enrolments."
        yield Finding("Redis", "it keeps no append-only file.", cure)
    if info.get("aof_last_write_status", "ok") != "ok":
        yield Finding("Redis", "it cannot write its file.", "Free space on its disk.")
    if (policy := info.get("maxmemory_policy", "noeviction")) != "noeviction":
        cure = "Set `maxmemory-policy noeviction`, or it drops data when memory is short."
        yield Finding("Redis", f"it evicts by {policy}.", cure)


def database(host: Installation) -> Finding:
    try:
        if fault := health.find_damage(host, "database"):
            return Finding("Database", "it is not whole.", fault)
        with host.database.connect() as connection:
            count = count_events(connection)
    except (DatabaseError, RecordsError) as error:
        cure = "Check that it runs, and the setting database_url."
        return Finding("Database", f"{cause_of(error)}.", cure)
    return Finding("Database", f"{host.database.dialect.name}, with {count} events.")


def other_alarms(host: Installation) -> Iterator[Finding]:
    """The alarms that the other checks do not cover."""
    for alarm in alarms.host_alarms(host):
        if subject := ALARM_SUBJECTS.get(alarm.kind):
            yield Finding(subject, "it needs attention.", str(alarm))
    for folder in damaged_files.folders(host):
        yield Finding("Disk", f"{folder} holds damaged files, for {damaged_files.KEPT_DAYS} days.")
