"""Cameras: their health, a live preview, and the walk test."""

from collections.abc import AsyncIterator, Iterator
from typing import Annotated

from fastapi import APIRouter, Depends
from fastapi.sse import EventSourceResponse, ServerSentEvent

from doorpost.actions.camera_states import State, cameras_with_states
from doorpost.actions.previews import open_preview, open_walk_test
from doorpost.actions.status import alarms_in_sight, workers_in_sight
from doorpost.web.api.schemas import Reply, ShortText
from doorpost.web.api.sse import Poll, StreamSlot, polled
from doorpost.web.auth import Admin, Operator, Viewer
from stream.skip_reasons import SKIP_CURES
from stream.worker.status import CameraStatus

router = APIRouter(tags=["cameras"])


class CameraOut(Reply):
    name: str
    site: str
    worker: str | None
    """Null while nobody watches it."""
    status: CameraStatus | None
    state: State
    """Without a status it is `starting` if a worker is about to take it, `unclaimed` if none of the
    running workers has it in its settings, and `no_worker` if none runs."""


class Cameras(Reply):
    cameras: list[CameraOut]
    alarms: list[str]
    cures: dict[str, str]
    """What an installer can change, for each reason why faces are skipped."""


@router.get("/cameras")
def list_cameras(caller: Viewer) -> Cameras:
    host, running = caller.host, workers_in_sight(caller.host)
    cameras = [CameraOut(**row) for row in cameras_with_states(host, running)]
    return Cameras(cameras=cameras, alarms=alarms_in_sight(host, running), cures=SKIP_CURES)


def _frames(name: ShortText, caller: Operator, _: StreamSlot) -> Iterator[Poll]:
    with open_preview(caller.host, caller.name, name) as newest_frame:
        yield lambda: [ServerSentEvent(data=frame)] if (frame := newest_frame()) else []


@router.get("/cameras/{name}/preview", response_class=EventSourceResponse)
async def preview(
    caller: Operator, frames: Annotated[Poll, Depends(_frames)]
) -> AsyncIterator[ServerSentEvent]:
    """Server-sent events, each with a `jpeg` in base64, `time_s`, `faces` and the `zone`."""
    async for event in polled(caller, frames):
        yield event


def _walk_test_news(name: ShortText, caller: Admin, _: StreamSlot) -> Iterator[Poll]:
    with open_walk_test(caller.host, caller.name, name) as newest:
        yield lambda: [ServerSentEvent(data=news)] if (news := newest()) else []


@router.get("/cameras/{name}/walk-test", response_class=EventSourceResponse)
async def walk_test(
    caller: Admin, news: Annotated[Poll, Depends(_walk_test_news)]
) -> AsyncIterator[ServerSentEvent]:
    """Server-sent events, at least one a second.

    Each has the `camera` as `/cameras` lists it, or null while there is none of that name, and
    `has_picture`, which is false if previews are off. `frame` is as in a preview. `passers` are the
    faces in view and those that have just left, each with its figures, `verdict` and `advice`.
    Either is null if there is nothing new.
    """
    async for event in polled(caller, news):
        yield event
