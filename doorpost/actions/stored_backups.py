"""The daily backups: making the one that is due, and listing, opening and deleting them."""

import logging
import socket
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

from redis import RedisError

from common.errors import DoorpostError, NotFoundError, ServiceError
from common.times import local_time
from doorpost.actions import backups
from doorpost.actions.backup_schedule import note, read_progress, schedule_of
from doorpost.installation import SERVICE, Installation
from doorpost.stores.joint_changes import PROBE_S
from records.database import pending
from records.database.backend import DatabaseError

PREFIX = "doorpost-daily-"
NAME = f"{PREFIX}%Y-%m-%dT%H%M%SZ.zip"
"""Only files with such a name are ours. The time is UTC, so no name occurs twice."""

CUT_SHORT = "It was cut short, as when Doorpost is stopped or loses Redis."

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StoredBackup:
    path: Path
    made: datetime
    size_bytes: int


def stored(host: Installation) -> list[StoredBackup]:
    """Those in this host's folder, newest first."""
    found = []
    for path in host.backup_dir.glob(f"{PREFIX}*"):
        with suppress(ValueError, FileNotFoundError):  # someone else's, or just deleted
            made = datetime.strptime(path.name, NAME).replace(tzinfo=UTC)
            if path.is_file():
                found.append(StoredBackup(path, made, path.stat().st_size))
    return sorted(found, key=lambda each: each.made, reverse=True)


def open_stored(host: Installation, actor: str, name: str) -> IO[bytes]:
    """The caller closes it. It stays whole even if it is deleted meanwhile."""
    path = _require(host, name)
    host.audit(actor, "downloaded a backup", None, name)
    with backups.explaining_failure("The backup cannot be read", host.backup_dir):
        return path.open("rb")


def delete_stored(host: Installation, actor: str, name: str) -> None:
    path = _require(host, name)
    with (
        backups.explaining_failure("The backup cannot be deleted", host.backup_dir),
        host.audited(actor, "deleted a backup", None, name),
    ):
        path.unlink()


def ask_for_one(host: Installation, actor: str) -> None:
    """Has the service make a daily backup now, out of turn."""
    if schedule_of(host) is None:
        raise ServiceError("Daily backups are off. Switch them on, or download a fresh backup.")
    with host.audited(actor, "asked for a backup"):
        note(host, asked=1)


def make_if_due(host: Installation) -> None:
    """Any number of hosts may call this. One of them makes the backup."""
    if not (read_progress(host).begun_ms or _is_due(host)):
        return
    with pending.lock(host.unprepared_database, "backup", PROBE_S) as ours:
        if ours and read_progress(host).begun_ms:
            # Trying again at once could kill the service over and over, as for lack of memory.
            _note_failure(host, CUT_SHORT)
        elif ours and _is_due(host):
            _attempt(host)


def _is_due(host: Installation) -> bool:
    schedule, now_ms = schedule_of(host), host.clock.now().likely_ms
    return schedule is not None and schedule.next_ms(read_progress(host), now_ms) <= now_ms


def _attempt(host: Installation) -> None:
    now_ms = host.clock.now().likely_ms
    first_ms = read_progress(host).first_begun_ms or now_ms
    note(host, begun_ms=now_ms, first_begun_ms=first_ms, asked=None)
    path = host.backup_dir / local_time(now_ms, UTC).strftime(NAME)
    try:
        with backups.explaining_failure("It cannot be written", host.backup_dir):
            host.backup_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            for draft in host.backup_dir.glob(f".{PREFIX}*.zip.*"):  # of one that was cut short
                draft.unlink()
            backups.back_up(host, SERVICE, path)
        note(host, made_ms=now_ms, made_on=socket.gethostname())
        undeleted = _prune(host, path)
    except DoorpostError as error:
        _note_failure(host, str(error))
    except (DatabaseError, RedisError):
        _note_failure(host, "Redis or the database failed meanwhile.")
    else:
        note(host, begun_ms=None, failed_ms=None, failure=None, undeleted=undeleted)
        log.info("Made the daily backup %s.", path)


def _note_failure(host: Installation, failure: str) -> None:
    note(host, begun_ms=None, failed_ms=host.clock.now().likely_ms, failure=failure)


def _prune(host: Installation, newest: Path) -> str | None:
    """Returns a file that cannot be deleted. Spares the new one, whatever a wrong clock has named.

    An installation without people may be about to be restored from one, so it deletes none.
    """
    older = [each.path for each in stored(host) if each.path != newest]
    undeleted = None
    for path in older[host.settings.backups.keep - 1 :] if host.gallery.count_people() else ():
        try:
            path.unlink(missing_ok=True)
        except OSError:
            undeleted = str(path)
    return undeleted


def _require(host: Installation, name: str) -> Path:
    for each in stored(host):
        if each.path.name == name:
            return each.path
    raise NotFoundError("There is no such backup. It may have made room for a newer one.")
