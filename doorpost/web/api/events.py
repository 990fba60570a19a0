"""Events: those recorded, and those that come."""

import json
from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Header, Query
from pydantic import AwareDatetime, BeforeValidator, Field

from doorpost.installation import Installation
from doorpost.web.api.schemas import Reply, Word
from doorpost.web.api.sse import EventStream, streamed
from doorpost.web.auth import Viewer
from events.history import EventReader
from events.schema import CameraEvent, FaceEvent
from records import event_queries

router = APIRouter(tags=["events"])
Cursor = Annotated[str | None, Query(pattern=r"^[0-9]{1,15}~[A-Za-z0-9_.:-]{1,100}$")]
Moment = Annotated[AwareDatetime, BeforeValidator(datetime.fromisoformat)]
EventType = Literal["recognized", "unknown", "camera_up", "camera_down"]
ENTRY_ID = r"^[0-9]{1,15}-[0-9]{1,15}$"


class Passing(FaceEvent, frozen=True):
    """One passage of one face."""

    name: str | None


class Events(Reply):
    events: list[Annotated[Passing | CameraEvent, Field(discriminator="type")] | dict[str, Any]]
    """As in the stream, and with the person's `name`. Skip types that you do not know."""
    next: str | None
    """The `cursor` of the next page."""


def filters(
    kind: Annotated[EventType | None, Query(alias="type")] = None,
    camera: Word | None = None,
    site: Word | None = None,
    person_id: Word | None = None,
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
    with caller.host.database.connect() as connection:
        events, more = event_queries.page(connection, equal, span_ms, before, limit)
    # The console reads events all day long. What a key reads leaves it.
    if caller.kind == "key" and events:
        caller.audit("exported events", equal["person_id"], f"{len(events)} events")
    return Events(
        events=[_named(caller.host, each) for each in events], next=more and f"{more[0]}~{more[1]}"
    )


@router.get("/events/live", response_class=EventStream)
def follow_events(
    caller: Viewer,
    equal: Filters,
    last_event_id: Annotated[str | None, Header(pattern=ENTRY_ID)] = None,
) -> EventStream:
    """Server-sent events, as they are published. `Last-Event-ID` resumes after that `id:` line."""
    reader = EventReader(caller.host.redis)
    if caller.kind == "key":
        caller.audit("followed events", equal["person_id"])
    start = [f"id: {reader.skip_to(last_event_id)}\n\n"]

    def news() -> list[str]:
        found = [start.pop()] if start else []
        for entry_id, event in reader.read():
            if all(value in (None, event.get(key)) for key, value in equal.items()):
                found.append(
                    f"id: {entry_id.decode()}\ndata: {json.dumps(_named(caller.host, event))}\n\n"
                )
        return found

    return streamed(caller, news)


def _named(host: Installation, event: dict[str, Any]) -> dict[str, Any]:
    person = host.store.person(event["person_id"]) if event.get("person_id") else None
    return event | {"name": person.name if person else None}
