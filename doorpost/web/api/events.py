"""Events: those recorded, and those that come."""

import json
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Query, Request
from pydantic import AwareDatetime, BaseModel, BeforeValidator

from doorpost.installation import Installation
from doorpost.web.access import Viewer
from doorpost.web.api.common import EventStream, Word, streamed
from events.history import EventReader
from records import lookup

router = APIRouter(tags=["events"])
Cursor = Annotated[str | None, Query(pattern=r"^[0-9]{1,15}~[A-Za-z0-9_.:-]{1,100}$")]
Moment = Annotated[AwareDatetime, BeforeValidator(datetime.fromisoformat)]
ENTRY_ID = r"^[0-9]{1,15}-[0-9]{1,15}$"


class Events(BaseModel):
    events: list[dict[str, Any]]
    """As in the stream, and with the person's `name`."""
    next: str | None
    """The `cursor` of the next page."""


def filters(
    kind: Annotated[Word | None, Query(alias="type")] = None,
    camera: Word | None = None,
    site: Word | None = None,
    person_id: Word | None = None,
    access: Word | None = None,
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
        events, more = lookup.page(connection, equal, span_ms, before, limit)
    return Events(
        events=[_named(caller.host, each) for each in events], next=more and f"{more[0]}~{more[1]}"
    )


@router.get("/events/live", response_class=EventStream)
def follow_events(
    caller: Viewer,
    equal: Filters,
    request: Request,
    last_event_id: Annotated[str | None, Header(pattern=ENTRY_ID)] = None,
) -> EventStream:
    """Server-sent events, as they are published. `Last-Event-ID` resumes after that one."""
    reader = EventReader(caller.host.redis)
    start = [f"id: {reader.skip_to(last_event_id)}\n\n"]

    def news() -> list[str]:
        found = [start.pop()] if start else []
        for entry_id, event in reader.read():
            if all(value in (None, event.get(key)) for key, value in equal.items()):
                found.append(
                    f"id: {entry_id.decode()}\ndata: {json.dumps(_named(caller.host, event))}\n\n"
                )
        return found

    return streamed(request, caller, news)


def _named(host: Installation, event: dict[str, Any]) -> dict[str, Any]:
    person = host.store.person(event["person_id"]) if event.get("person_id") else None
    return event | {"name": person.name if person else None}
