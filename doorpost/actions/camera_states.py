"""What each camera is doing, in one word that a page can explain."""

from collections.abc import Sequence
from typing import Any, Literal

from doorpost.actions.status import describe_cameras
from doorpost.installation import Installation
from gallery.search.replica import ReplicaState
from stream.worker.status import CONNECTING, CameraStatus, WorkerStatus

State = Literal["up", "overloaded", "down", "connecting", "starting", "unclaimed", "no_worker"]


def cameras_with_states(
    host: Installation, running: Sequence[WorkerStatus]
) -> list[dict[str, Any]]:
    return [
        camera | {"state": state_of(camera["name"], camera["status"], running)}
        for camera in describe_cameras(host, running)
    ]


def state_of(name: str, status: CameraStatus | None, running: Sequence[WorkerStatus]) -> State:
    """`status` is None while no worker watches the camera."""
    if status and status.up:
        return "up" if status.keeping_up else "overloaded"
    if status:
        return "connecting" if status.reason == CONNECTING else "down"
    if not running:
        return "no_worker"
    offered = {lease.rpartition("@")[0] for worker in running for lease in worker.offers}
    # A worker offers a camera only once it has loaded the people of its site.
    is_loading = any(worker.gallery is ReplicaState.LOADING for worker in running)
    return "starting" if name in offered or is_loading else "unclaimed"
