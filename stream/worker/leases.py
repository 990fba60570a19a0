"""Sharing cameras among workers through Redis.

A lease names a worker, and counts for as long as that worker's status is alive. Leases only place
work: if two workers watch one camera, the publishing script merges their events. So a worker that
is in doubt keeps watching, and one that gives a camera up waits until its successor has it.
"""

import time
from collections.abc import Sequence
from typing import Any

from redis import Redis

from common.times import HOUR_S
from stream.cameras import Camera
from stream.worker.placement import plan
from stream.worker.status import SILENT_MS, WorkerStatus, announce, workers

LEASES = "doorpost:leases"
PLANNING = "doorpost:leases:planning"
BEAT_S = 0.5
GIVE_UP_S = 20
"""A camera that stays down for this long is offered to other hosts, which may be able to reach
it."""

AVOID_S = HOUR_S
"""How long a camera that was given up stays listed as unreachable from this worker."""

SIBLINGS_WAIT_S = 3
"""How long a new worker waits for the others of its host before it plans. The first would otherwise
take every camera, only to hand most of them on."""

OVERLAP_S = 4
"""In a handover both workers watch for this long, so that one of them sees all of a passage."""


class Leases:
    """One worker's part in the sharing. Call `beat` every BEAT_S."""

    def __init__(self, redis: Redis, name: str, siblings: int = 1) -> None:
        """`siblings` is the number of workers that this worker's host starts."""
        self._redis = redis
        self._name = name
        self._siblings = siblings
        self._started_s = self._beat_s = time.monotonic()
        self._plans_from_s = 0.0
        self._down_since_s: dict[str, float] = {}
        self._given_up_s: dict[str, float] = {}

    def beat(self, status: WorkerStatus, cameras: Sequence[Camera]) -> list[Camera]:
        """Announces the worker, and returns those of the cameras that it should watch now."""
        announce(self._redis, status.model_copy(update={"unreachable": self._unreachable(status)}))
        now_s = time.monotonic()
        silent_s = SILENT_MS / 1000
        if now_s - self._beat_s > silent_s / 2:
            # We missed beats. If Redis was down, the other workers only seem dead, so give them
            # time to announce themselves before we plan.
            self._plans_from_s = now_s + silent_s
        self._beat_s = now_s

        # One worker at a time plans for all. If each did, the cost would grow with their square.
        planning_ms = round(BEAT_S * 1000 / 2)
        if now_s >= self._plans_from_s and self._redis.set(PLANNING, "", nx=True, px=planning_ms):
            self._plan(status.host)
        holders = self._holders()
        watched = {camera.lease for camera in status.cameras}
        leaving = {lease for lease in watched if holders.get(lease) != self._name}
        wanted = {lease for lease, holder in holders.items() if holder == self._name}
        wanted |= leaving - self._taken_over(leaving, holders, status)
        return [camera for camera in cameras if camera.lease in wanted]

    def _unreachable(self, status: WorkerStatus) -> list[str]:
        now_s, down = time.monotonic(), [each.lease for each in status.cameras if not each.up]
        self._down_since_s = {lease: self._down_since_s.get(lease, now_s) for lease in down}
        for camera in status.cameras:
            if now_s - self._down_since_s.get(camera.lease, now_s) > GIVE_UP_S:
                self._given_up_s[camera.lease] = now_s
            elif camera.up:
                self._given_up_s.pop(camera.lease, None)
        return [lease for lease, at_s in self._given_up_s.items() if now_s - at_s < AVOID_S]

    def _holders(self) -> dict[str, str]:
        stored: Any = self._redis.hgetall(LEASES)
        return {lease.decode(): holder.decode() for lease, holder in stored.items()}

    def _plan(self, host: str) -> None:
        fleet = workers(self._redis)
        ready_here = sum(bool(worker.offers) for worker in fleet if worker.host == host)
        if ready_here < self._siblings and time.monotonic() - self._started_s < SIBLINGS_WAIT_S:
            return
        before = self._holders()
        after = plan(_offers(fleet), before)
        if after != before:
            with self._redis.pipeline() as pipe:
                pipe.delete(LEASES)
                for lease, holder in after.items():
                    pipe.hset(LEASES, lease, holder)
                pipe.execute()

    def _taken_over(
        self, leaving: set[str], holders: dict[str, str], own: WorkerStatus
    ) -> set[str]:
        """Which of the leaving cameras this worker may stop watching: the successor has had them
        for OVERLAP_S, or has started on one that is down here anyway."""
        down_here = {camera.lease for camera in own.cameras if not camera.up}
        return {
            camera.lease
            for worker in (workers(self._redis) if leaving else ())
            for camera in worker.cameras
            if camera.lease in leaving and holders.get(camera.lease) == worker.name
            if camera.up_s >= OVERLAP_S or camera.lease in down_here
        }


def _offers(fleet: Sequence[WorkerStatus]) -> dict[str, list[str]]:
    """The leases that each worker offers, less those that its host could not reach.

    A camera that no host could reach stays on offer, so that someone keeps trying.
    """
    failed = {(worker.host, lease) for worker in fleet for lease in worker.unreachable}
    reachable = {lease for w in fleet for lease in w.offers if (w.host, lease) not in failed}
    return {
        w.name: [
            lease for lease in w.offers if (w.host, lease) not in failed or lease not in reachable
        ]
        for w in fleet
    }
