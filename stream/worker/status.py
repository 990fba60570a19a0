"""What each worker says of itself, to its supervisor and, through Redis, to everyone else."""

import socket
import time
from typing import Any

from pydantic import BaseModel
from redis import Redis

from gallery.search.replica import State

WORKERS = "doorpost:workers"
HOSTS = "doorpost:workers:hosts"
HOSTS_KEPT_S = 30 * 86_400
SILENT_MS = 4000
"""A worker that has not been heard from for this long no longer counts, and loses its leases."""


class CameraStatus(BaseModel, frozen=True):
    name: str
    lease: str
    address: str
    site: str
    scene: str
    up: bool
    up_s: float
    reason: str
    cure: str | None
    """What to try, while it is down."""
    keeping_up: bool
    fps: float
    """Of the frames that are analysed."""
    faces: dict[str, int]
    """Since this worker took it: `recognized`, `unknown`, and those skipped, by reason."""
    preview: bool
    templates: int
    threshold: float
    threshold_rise: float
    """Over the scene's own, because strangers look alike to this camera."""
    pairs: int
    """Of faces in one frame, which that was learnt from."""
    extrapolated: bool
    """The threshold lies past the measured end of the pack's impostor curve."""


class WorkerStatus(BaseModel, frozen=True):
    name: str
    pid: int
    model: str
    provider: str
    precision: str
    gallery: State
    gallery_serial: int
    gallery_lag_s: float
    outbox_backlog: int
    cameras: list[CameraStatus]
    offers: list[str]
    """The leases of the cameras that it could watch."""
    unreachable: list[str] = []
    """The leases of cameras that stayed down here. Another host may have a way to them."""
    alarms: dict[str, str] = {}
    """What is amiss with its clock or its outbox, by kind."""
    host: str = ""
    settings: dict[str, str] = {}
    """A digest of each setting that all hosts should share."""
    clock_ahead_s: float = 0
    """Of Redis's clock."""

    @property
    def ready(self) -> bool:
        return self.gallery is State.CURRENT


def clock_ahead_s(redis: Redis) -> float:
    """How far our clock is certainly off Redis's. A slow answer proves nothing."""
    before_s = time.time()
    seconds, microseconds = redis.time()
    theirs_s = seconds + microseconds / 1e6
    return round(min(max(theirs_s, before_s), time.time()) - theirs_s, 2)


def announce(redis: Redis, status: WorkerStatus) -> None:
    with redis.pipeline() as pipe:
        pipe.set(f"{WORKERS}:{status.name}", status.model_dump_json(), px=SILENT_MS)
        pipe.sadd(WORKERS, status.name)
        pipe.zadd(HOSTS, {socket.gethostname(): time.time()})
        pipe.execute()


def absent_hosts(redis: Redis) -> list[str]:
    """Other hosts on which a worker has run lately, and none does now."""
    now_s = time.time()
    names: Any = redis.zrangebyscore(HOSTS, now_s - HOSTS_KEPT_S, now_s - SILENT_MS / 1000)
    return sorted({name.decode() for name in names} - {socket.gethostname()})


def forget_hosts(redis: Redis, now_s: float) -> None:
    redis.zremrangebyscore(HOSTS, "-inf", now_s - HOSTS_KEPT_S)


def withdraw(redis: Redis, name: str) -> None:
    redis.delete(f"{WORKERS}:{name}")


def workers(redis: Redis) -> list[WorkerStatus]:
    members: set[Any] = redis.smembers(WORKERS)
    names = sorted(name.decode() for name in members)
    records = redis.mget([f"{WORKERS}:{name}" for name in names]) if names else []
    if gone := [name for name, record in zip(names, records, strict=True) if not record]:
        redis.srem(WORKERS, *gone)
    return [WorkerStatus.model_validate_json(record) for record in records if record]
