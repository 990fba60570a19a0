"""Backups: a fresh one to download, and the daily ones."""

import os
import socket
from collections.abc import Iterator
from datetime import UTC, datetime, time
from functools import partial
from typing import IO, Annotated, Any

from fastapi import APIRouter, Depends
from fastapi.responses import StreamingResponse

from common.times import local_time
from doorpost.actions import backup_schedule, backups, stored_backups
from doorpost.web.api.schemas import FILE, Reply, ShortText
from doorpost.web.auth import Admin

CHUNK_BYTES = 1 << 20
ZIP = "application/zip"
AS_ZIP: dict[str, Any] = {
    "response_class": StreamingResponse,
    "responses": {200: {"content": {ZIP: FILE}}},
}

router = APIRouter(tags=["backups"])


class BackupOut(Reply):
    name: str
    made: datetime
    size_bytes: int


class Backups(Reply):
    daily_at: time | None
    """On the installation's clock, or null if they are off. It is part of the setting `backups`."""
    keep: int
    folder: str
    stored: list[BackupOut]
    """Those in the folder of the host that answers, newest first."""
    under_way: bool
    """One is being made, or is about to be."""
    next: datetime | None
    last_made: datetime | None
    last_made_on: str | None
    """The host that made it, if that is not the one that answers."""
    failed: datetime | None
    """When the last attempt failed. Null after a success."""
    failure: str | None


@router.get("/backups")
def list_backups(caller: Admin) -> Backups:
    host, now_ms = caller.host, caller.host.clock.now().likely_ms
    schedule, progress = backup_schedule.schedule_of(host), backup_schedule.read_progress(host)
    next_ms = schedule.next_ms(progress, now_ms) if schedule else None
    return Backups(
        daily_at=host.settings.backups.daily_at,
        keep=host.settings.backups.keep,
        folder=str(host.backup_dir),
        stored=[
            BackupOut(name=each.path.name, made=each.made, size_bytes=each.size_bytes)
            for each in stored_backups.stored(host)
        ],
        under_way=bool(progress.begun_ms or (next_ms and next_ms <= now_ms)),
        next=_moment(next_ms),
        last_made=_moment(progress.made_ms),
        last_made_on=None if progress.made_on == socket.gethostname() else progress.made_on,
        failed=_moment(progress.failed_ms),
        failure=progress.failure,
    )


@router.post("/backups", status_code=204)
def ask_for_backup(caller: Admin) -> None:
    """Has a daily backup made now, out of turn. `GET /backups` shows how it goes."""
    stored_backups.ask_for_one(caller.host, caller.name)


# As dependencies, these close their file also if the client leaves in the middle.
def _fresh(caller: Admin) -> Iterator[IO[bytes]]:
    with backups.open_fresh(caller.host, caller.name) as file:
        yield file


def _stored(name: ShortText, caller: Admin) -> Iterator[IO[bytes]]:
    with stored_backups.open_stored(caller.host, caller.name, name) as file:
        yield file


@router.get("/backup", **AS_ZIP)
def download_fresh_backup(
    caller: Admin, file: Annotated[IO[bytes], Depends(_fresh)]
) -> StreamingResponse:
    """The answer begins only once the backup is written and checked. No copy is kept."""
    now = local_time(caller.host.clock.now().likely_ms, caller.host.settings.site(None).timezone)
    return _attachment(file, f"doorpost-{now:%Y-%m-%d-%H%M}.zip")


@router.get("/backups/{name}", **AS_ZIP)
def download_stored_backup(
    name: ShortText, file: Annotated[IO[bytes], Depends(_stored)]
) -> StreamingResponse:
    return _attachment(file, name)


@router.delete("/backups/{name}", status_code=204)
def delete_backup(name: ShortText, caller: Admin) -> None:
    stored_backups.delete_stored(caller.host, caller.name, name)


def _attachment(file: IO[bytes], name: str) -> StreamingResponse:
    """By the length, a client knows a transfer that broke off from a whole one."""
    headers = {
        "Content-Disposition": f'attachment; filename="{name}"',
        "Content-Length": str(file.seek(0, os.SEEK_END)),
    }
    file.seek(0)
    return StreamingResponse(iter(partial(file.read, CHUNK_BYTES), b""), 200, headers, ZIP)


def _moment(time_ms: int | None) -> datetime | None:
    return None if time_ms is None else local_time(time_ms, UTC)
