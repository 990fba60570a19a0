"""Adding a recording's events to the record, without repeating those that it already has."""

import json
from collections.abc import Sequence

import sqlalchemy as sql
from redis import Redis
from sqlalchemy import Connection

from events.schema import FaceEvent
from records.attendance.passages import SAME_PASSAGE_MS
from records.database import tables
from records.recorder import store_events


def store_missing_events(
    connection: Connection, redis: Redis, camera: str, events: Sequence[FaceEvent], gap_ms: int
) -> list[FaceEvent]:
    """Stores the new events and returns them. Sightings within `gap_ms` are the same passage."""
    # The clock of a video recorder is often a little off ours.
    gap_ms = max(gap_ms, SAME_PASSAGE_MS)
    stored, coverage = tables.events.c, tables.coverage.c
    query = sql.select(coverage.start_ms, coverage.end_ms).where(coverage.camera == camera)
    covered = connection.execute(query).all()

    def is_recorded(event: FaceEvent) -> bool:
        at_ms = round(event.time.timestamp() * 1000)
        if event.person_id is None:
            # Strangers cannot be compared, so they are added only where there is no coverage.
            return any(start_ms <= at_ms <= end_ms for start_ms, end_ms in covered)
        near = stored.time_ms.between(at_ms - gap_ms, at_ms + gap_ms)
        # A picture of someone does not stand for their passage, nor their passage for the picture.
        alike = stored.person_id == event.person_id, stored.type == event.type
        same = sql.exists().where(stored.camera == camera, *alike, near)
        return bool(connection.scalar(sql.select(same)))

    new = [event for event in events if not is_recorded(event)]
    texts = [event.model_dump_json() for event in new]
    store_events(connection, redis, [(json.loads(text), text) for text in texts])
    return new
