"""Finding a camera's streams, and trying one before it is saved."""

from collections.abc import AsyncIterator, Iterator
from contextlib import closing
from typing import Annotated, Any

from fastapi import APIRouter, Depends
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import Field

from doorpost.actions import camera_trials
from doorpost.actions.camera_trials import FoundStreams, Trial
from doorpost.web.api.schemas import Body, ShortText, Text
from doorpost.web.api.sse import StreamSlot, polled
from doorpost.web.auth import Admin

router = APIRouter(tags=["cameras"])


class DeviceIn(Body):
    host: ShortText
    """A name or an IP address, perhaps with the port of its ONVIF service."""
    username: Text = ""
    password: Text = Field("", json_schema_extra={"writeOnly": True})


class TrialIn(Body):
    value: dict[str, Any]
    """As for the setting `cameras.NAME`."""
    name: ShortText | None = None
    """A saved camera, whose password is used if `value` has none and leads to the same device."""
    substream: bool = False
    """Try the `substream` in `value`, and not its `url`."""


@router.post("/camera-streams")
def find_streams(device: DeviceIn, caller: Admin) -> FoundStreams:
    """Asks that one host by ONVIF. If it lists no stream, `fault` says why."""
    return camera_trials.find_streams(
        caller.host, caller.name, device.host, device.username.strip(), device.password
    )


def _trial(wanted: TrialIn, caller: Admin, _: StreamSlot) -> Iterator[Trial]:
    trial = Trial(caller.host, caller.name, wanted.name, wanted.value, substream=wanted.substream)
    with closing(trial):
        yield trial


@router.post("/camera-trials", response_class=EventSourceResponse)
async def try_camera(
    caller: Admin, trial: Annotated[Trial, Depends(_trial)]
) -> AsyncIterator[ServerSentEvent]:
    """Server-sent events, each with a `sight`: a picture, and the stream's figures.

    The last has a `fault` instead, which is null if only the trial's five minutes are up.
    """

    def poll() -> list[ServerSentEvent]:
        if trial.is_over:
            return [ServerSentEvent(event="end", data={"fault": trial.fault})]
        return [ServerSentEvent(data={"sight": sight})] if (sight := trial.take_newest()) else []

    async for event in polled(caller, poll):
        yield event
        if event.event == "end":
            return
