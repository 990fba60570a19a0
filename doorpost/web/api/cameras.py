"""Cameras: their health, and a live preview."""

from collections.abc import AsyncIterator, Iterator
from typing import Annotated

from fastapi import APIRouter, Depends
from fastapi.sse import EventSourceResponse, ServerSentEvent

from doorpost.actions.previews import open_preview
from doorpost.actions.status import alarms_in_sight, describe_cameras, workers_in_sight
from doorpost.web.api.schemas import Reply, ShortText
from doorpost.web.api.sse import Poll, StreamSlot, polled
from doorpost.web.auth import Operator, Viewer
from stream.skip_reasons import SKIP_CURES
from stream.worker.status import CameraStatus

router = APIRouter(tags=["cameras"])


class CameraOut(Reply):
    name: str
    site: str
    worker: str | None
    """Null while nobody watches it."""
    status: CameraStatus | None


class Cameras(Reply):
    cameras: list[CameraOut]
    alarms: list[str]
    cures: dict[str, str]
    """What an installer can change, for each reason why faces are skipped."""


@router.get("/cameras")
def list_cameras(caller: Viewer) -> Cameras:
    host, running = caller.host, workers_in_sight(caller.host)
    cameras = [CameraOut(**row) for row in describe_cameras(host, running)]
    return Cameras(cameras=cameras, alarms=alarms_in_sight(host, running), cures=SKIP_CURES)


def _frames(name: ShortText, caller: Operator, _: StreamSlot) -> Iterator[Poll]:
    with open_preview(caller.host, caller.name, name) as newest_frame:
        yield lambda: [ServerSentEvent(data=frame)] if (frame := newest_frame()) else []


@router.get("/cameras/{name}/preview", response_class=EventSourceResponse)
async def preview(
    caller: Operator, frames: Annotated[Poll, Depends(_frames)]
) -> AsyncIterator[ServerSentEvent]:
    """Server-sent events, each with a `jpeg` in base64, its `faces`, and the camera's `zone`."""
    async for event in polled(caller, frames):
        yield event
