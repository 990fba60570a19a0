"""Punches from badge readers and kiosks."""

from typing import Annotated, Literal
from uuid import UUID

from fastapi import APIRouter
from pydantic import Field

from doorpost.actions import punches
from doorpost.web.api.schemas import Body, Reply, ShortText
from doorpost.web.auth import Puncher
from events.schema import Time

router = APIRouter(tags=["attendance"])


class PunchIn(Body):
    id: ShortText
    """The device's own id for this punch. A retry has the same one."""
    person_id: ShortText
    time: Annotated[str, Field(max_length=40, examples=["2026-03-02T08:00"])] | None = None
    """ISO 8601. Without an offset, the site's clock counts. Default: now."""
    direction: Literal["in", "out"] | None = None
    device: ShortText | None = None
    """Default: the name of the key or user."""
    site: ShortText | None = None
    """Default: the person's first site."""


class Punched(Reply):
    event_id: UUID
    """The id by which `GET /events` lists it, and a correction can void it."""
    time: Time


@router.post("/punches", status_code=201)
def punch(sent: PunchIn, caller: Puncher) -> Punched:
    """A retry is stored once, and gets the same answer. The same id with other content gets 409."""
    device = sent.device or caller.name
    wanted = punches.Punch(sent.id, sent.person_id, device, sent.time, sent.direction, sent.site)
    event = punches.record(caller.host, caller.name, wanted)
    return Punched(event_id=event.id, time=event.time)
