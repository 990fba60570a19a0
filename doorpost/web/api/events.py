"""Events: those recorded, and those that come."""

from collections.abc import AsyncIterator
from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Header, Query
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import AwareDatetime, BeforeValidator, Field

from doorpost.actions import event_log
from doorpost.web.api.schemas import Reply, ShortText
from doorpost.web.api.sse import Poll, StreamSlot, polled
from doorpost.web.auth import Viewer
from events.schema import CameraEvent, FaceEvent
from records.punch_events import PunchEvent

router = APIRouter(tags=["events"])
Cursor = Annotated[str | None, Query(pattern=r"^[0-9]{1,15}~[A-Za-z0-9_.:-]{1,100}$")]
Moment = Annotated[AwareDatetime, BeforeValidator(datetime.fromisoformat)]
EventType = Literal["recognized", "unknown", "spoof", "punch", "camera_up", "camera_down"]
ENTRY_ID = r"^[0-9]{1,15}-[0-9]{1,15}$"


class Passing(FaceEvent, frozen=True):
    """One passage of one face. A `spoof` is a face that was judged to be a picture."""

    name: str | None


class NamedPunch(PunchEvent, frozen=True):
    """Someone has used a badge reader or a kiosk. A punch is listed here, but is never live."""

    name: str | None


KnownEvent = Annotated[Passing | NamedPunch | CameraEvent, Field(discriminator="type")]


class Events(Reply):
    events: list[KnownEvent | dict[str, Any]]
    """As in the stream, and with the person's `name`. Skip types that you do not know."""
    next: str | None
    """The `cursor` of the next page. A limited account may get one after a short or empty page."""


def filters(
    kind: Annotated[EventType | None, Query(alias="type")] = None,
    camera: ShortText | None = None,
    site: ShortText | None = None,
    person_id: ShortText | None = None,
    access: Literal["allowed", "denied"] | None = None,
) -> dict[str, str | None]:
    return {"type": kind, "camera": camera, "site": site, "person_id": person_id, "access": access}


Filters = Annotated[dict[str, str | None], Depends(filters)]


@router.get("/events")
def list_events(
    caller: Viewer,
    equal: Filters,
    since: Moment | None = None,
    until: Moment | None = None,
    cursor: Cursor = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Events:
    """Newest first, by capture time."""
    span_ms = (
        round(since.timestamp() * 1000) if since else 0,
        round(until.timestamp() * 1000) if until else 2**60,
    )
    before = (int(cursor.partition("~")[0]), cursor.partition("~")[2]) if cursor else None
    events, more = event_log.page_of_events(
        caller.host, caller.name_if_key, equal, span_ms, before, limit
    )
    return Events(events=list(events), next=more and f"{more[0]}~{more[1]}")


def _new_events(
    caller: Viewer,
    equal: Filters,
    _: StreamSlot,
    last_event_id: Annotated[str | None, Header(pattern=ENTRY_ID)] = None,
) -> tuple[str, Poll]:
    start, read = event_log.follow_events(caller.host, caller.name_if_key, equal, last_event_id)
    return start, lambda: [ServerSentEvent(id=key, data=event) for key, event in read()]


@router.get("/events/live", response_class=EventSourceResponse)
async def follow_events(
    caller: Viewer, source: Annotated[tuple[str, Poll], Depends(_new_events)]
) -> AsyncIterator[ServerSentEvent]:
    """Server-sent events, as they are published. `Last-Event-ID` resumes after that `id:` line."""
    start, poll = source
    yield ServerSentEvent(id=start)  # so that a client that got no event yet can resume too
    async for event in polled(caller, poll):
        yield event
