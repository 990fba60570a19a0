"""The disk, Redis and the database: whether they work, and whether they will keep what we store."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import sqlalchemy as sql
from redis import ResponseError
from sqlalchemy.exc import DBAPIError

from doorpost.alarms import MAX_CLOCK_SKEW_S, RESTORE_CURE
from doorpost.connection import without_password
from doorpost.doctor.finding import Finding
from doorpost.installation import Installation
from records import tables
from records.settings import RecordsError
from stream.status import clock_ahead_s

MIN_FREE_BYTES = 1_000_000_000
PROBE = "doorpost:doctor"


def disk(folder: Path) -> Finding:
    free = shutil.disk_usage(folder).free
    cure = (
        "On a full disk, events do not outlast a crash. Free some."
        if free < MIN_FREE_BYTES
        else None
    )
    return Finding("Disk", f"{free / 1e9:.1f} GB are free in {folder}.", cure)


def redis(host: Installation) -> Iterator[Finding]:
    off_s = abs(clock_ahead_s(host.redis))
    yield Finding("Redis", f"{without_password(host.redis_url)} answers.")
    if off_s > MAX_CLOCK_SKEW_S:
        yield Finding("Clock", f"it is {off_s:.1f} s off Redis's.", "Set up NTP on both hosts.")
    if host.gallery_vanished():
        yield Finding("Redis", "the gallery has vanished.", RESTORE_CURE)
    try:
        host.redis.set(PROBE, "", px=1)
    except ResponseError as error:
        cure = "Give it memory or disk, or mend its replication or this account's rights."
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
        with host.database.connect() as connection:
            count = connection.scalar(sql.select(sql.func.count()).select_from(tables.events))
    except (DBAPIError, RecordsError) as error:
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        return Finding("Database", f"{cause}.", "Check that it runs, and the setting database_url.")
    return Finding("Database", f"{host.database.dialect.name}, with {count} events.")
