"""What each worker says of itself, to its supervisor and, through Redis, to `doorpost status`."""

from typing import Any

from pydantic import BaseModel
from redis import Redis

from gallery.replica import State

WORKERS = "doorpost:workers"
SILENT_MS = 5000
"""A worker that has not been heard from for this long no longer counts."""


class CameraStatus(BaseModel, frozen=True):
    name: str
    address: str
    site: str
    scene: str
    up: bool
    reason: str
    threshold: float
    extrapolated: bool
    """The threshold lies past the measured end of the pack's impostor curve."""


class WorkerStatus(BaseModel, frozen=True):
    name: str
    pid: int
    model: str
    provider: str
    gallery: State
    gallery_serial: int
    gallery_lag_s: float
    outbox_backlog: int
    cameras: list[CameraStatus]

    @property
    def ready(self) -> bool:
        return self.gallery is State.CURRENT


def announce(redis: Redis, status: WorkerStatus) -> None:
    with redis.pipeline() as pipe:
        pipe.set(f"{WORKERS}:{status.name}", status.model_dump_json(), px=SILENT_MS)
        pipe.sadd(WORKERS, status.name)
        pipe.execute()


def withdraw(redis: Redis, name: str) -> None:
    redis.delete(f"{WORKERS}:{name}")


def workers(redis: Redis) -> list[WorkerStatus]:
    members: set[Any] = redis.smembers(WORKERS)
    names = sorted(name.decode() for name in members)
    records = redis.mget([f"{WORKERS}:{name}" for name in names]) if names else []
    if gone := [name for name, record in zip(names, records, strict=True) if not record]:
        redis.srem(WORKERS, *gone)
    return [WorkerStatus.model_validate_json(record) for record in records if record]
