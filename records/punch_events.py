"""Punches from badge readers and kiosks. Each is a recorded event, though never in the stream."""

from typing import Literal
from uuid import UUID, uuid5

import sqlalchemy as sql
from redis import Redis
from sqlalchemy import Connection

from events.schema import BaseEvent
from records.database import tables
from records.recorder import store_events

EVENT_IDS = UUID("6f0c2a54-8d0b-4c3e-9a57-d00190570010")


class PunchEvent(BaseEvent, frozen=True):
    """Someone has used a badge reader or a kiosk. `camera` is the name of that device."""

    type: Literal["punch"]
    person_id: str
    direction: Literal["in", "out"] | None
    punch_id: str
    """The device's own id for the punch."""
    timed_by: Literal["device", "server"]
    """`server` if the device sent no time, so that `time` is when the punch arrived."""


def event_id(device: str, punch_id: str) -> UUID:
    """The same for every retry. Two devices may use the same id for different punches."""
    return uuid5(EVENT_IDS, f"{device}\n{punch_id}")


def wait_for_turn(connection: Connection) -> None:
    """Keeps other punches waiting until this transaction ends, so that a retry finds the first."""
    # Writing the one row of this table takes a lock in SQLite and in PostgreSQL alike.
    connection.execute(tables.clock.update().values(time_ms=tables.clock.c.time_ms))


def find(connection: Connection, wanted: UUID) -> PunchEvent | None:
    events = tables.events.c
    text = connection.scalar(sql.select(events.json).where(events.id == str(wanted)))
    return PunchEvent.model_validate_json(text) if text else None


def store(connection: Connection, redis: Redis, punch: PunchEvent) -> PunchEvent | None:
    """Returns the punch as it is stored, or None if an erasure blocks it."""
    store_events(connection, redis, [(punch.model_dump(mode="json"), punch.model_dump_json())])
    return find(connection, punch.id)
