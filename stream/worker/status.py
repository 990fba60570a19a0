"""What each worker says of itself, to its supervisor and, through Redis, to everyone else."""

import socket
import time
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel
from redis import Redis

from common.times import DAY_S
from gallery.search.replica import ReplicaState
from stream.camera_analysis import LivenessState
from stream.capture.quiet_signs import QuietBy

WORKERS = "doorpost:workers"
HOSTS = "doorpost:workers:hosts"
HOSTS_KEPT_S = 30 * DAY_S
SILENT_MS = 4000
"""A worker that has not been heard from for this long no longer counts, and loses its leases."""

CONNECTING = "connecting"
"""A camera's `reason` until its first connection has succeeded or failed."""


# One camera, as the worker that watches it sees it. A docstring here would enter the HTTP API.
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
    """What an installer can try, while the camera is down."""
    keeping_up: bool
    fps: float
    """Analysed frames a second."""
    faces: dict[str, int]
    """Since this worker took the camera: `recognized`, `unknown`, `spoof`, each skip reason."""
    preview: bool
    templates: int
    threshold: float
    threshold_rise: float
    """How far the threshold is over the site's, because strangers look alike to this camera."""
    pairs: int
    """How many pairs of faces that rise was measured on."""
    extrapolated: bool
    """The threshold lies past the measured end of the pack's impostor curve."""
    site_rise: float = 0
    """How far the site's threshold is over the scene's own, because its people look alike."""
    liveness: LivenessState = "off"
    resting: bool = False
    """Whether nothing moves, so that hardly any of its video is decoded."""
    quiet_by: QuietBy | None = None
    """How it knows that nothing moves. None until that is known."""
    saving: str | None = None
    """Which setting of the camera would save processor time, if one would."""


class WorkerStatus(BaseModel, frozen=True):
    """One worker's state, as it is stored in Redis and sent to the supervisor."""

    name: str
    pid: int
    model: str
    provider: str
    precision: str
    gallery: ReplicaState
    gallery_serial: int
    gallery_lag_s: float
    outbox_backlog: int
    cameras: list[CameraStatus]
    offers: list[str]
    """The leases of the cameras that this worker could watch."""
    unreachable: list[str] = []
    """The leases of cameras that stayed down here. Another host may have a way to them."""
    alarms: dict[str, str] = {}
    """What is wrong with the worker's clock or outbox, by kind."""
    host: str = ""
    settings: dict[str, str] = {}
    """A digest of each setting that all hosts should share."""
    clock_ahead_s: float = 0
    """How far the host's clock is ahead of Redis's."""

    @property
    def ready(self) -> bool:
        return self.gallery is ReplicaState.CURRENT


def clock_ahead_s(redis: Redis) -> float:
    """How far our clock is ahead of Redis's at the least, or behind if negative.

    Redis read its clock at some moment during the request, so a slow answer is no offset.
    """
    before_s = time.time()
    seconds, microseconds = redis.time()
    theirs_s = seconds + microseconds / 1e6
    return round(min(max(theirs_s, before_s), time.time()) - theirs_s, 2)


def announce(redis: Redis, status: WorkerStatus) -> None:
    """Stores a worker's status, which expires unless it is announced again within SILENT_MS."""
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
    """Forgets the hosts on which no worker has run for HOSTS_KEPT_S."""
    redis.zremrangebyscore(HOSTS, "-inf", now_s - HOSTS_KEPT_S)


def withdraw(redis: Redis, name: str) -> None:
    """Removes a worker's status, so that others take its cameras without waiting for it to
    expire."""
    redis.delete(f"{WORKERS}:{name}")


def workers(redis: Redis) -> list[WorkerStatus]:
    """The status of every live worker, on all hosts."""
    members: set[Any] = redis.smembers(WORKERS)
    names = sorted(name.decode() for name in members)
    records = redis.mget([f"{WORKERS}:{name}" for name in names]) if names else []
    if gone := [name for name, record in zip(names, records, strict=True) if not record]:
        redis.srem(WORKERS, *gone)
    return [WorkerStatus.model_validate_json(record) for record in records if record]


def wait_for_workers(
    redis: Redis, is_behind: Callable[[WorkerStatus], bool], timeout_s: float
) -> list[str]:
    """Waits until no worker is behind. Returns the names of those that still are."""
    deadline_s = time.monotonic() + timeout_s
    while True:
        behind = [worker.name for worker in workers(redis) if is_behind(worker)]
        if not behind or time.monotonic() > deadline_s:
            return behind
        time.sleep(0.05)
