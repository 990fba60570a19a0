"""Filling an outage in the record from a recorder's footage. Doing it twice changes nothing."""

import json
from dataclasses import replace

import sqlalchemy as sql

from doorpost.installation import Installation
from events.history import time_ms
from events.messages import Coverage
from events.schema import FaceEvent
from records.attendance.pairing import SAME_PASSAGE_MS
from records.database import tables
from records.recorder import store_cameras, store_coverage, store_events
from stream.cameras import Camera
from stream.worker.message_builder import MAX_BLIND_S


class Backfill:
    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._events: list[FaceEvent] = []
        self._covered: list[Coverage] = []

    def note(self, captured_s: float, events: list[FaceEvent]) -> None:
        """Takes each analysed frame."""
        self._events += events
        now_ms, name = round(captured_s * 1000), self._camera.name
        if self._covered and now_ms - self._covered[-1].end_ms <= 1000 * MAX_BLIND_S:
            self._covered[-1] = replace(self._covered[-1], end_ms=now_ms)
        else:
            self._covered.append(Coverage(name, f"scan:{name}:{now_ms}", now_ms, now_ms))

    def record(self, host: Installation, *, whole: bool) -> int:
        """Returns the number of new events. Footage that is not `whole` vouches for no absence."""
        host.recorder().catch_up()
        camera, columns = self._camera, tables.events.c
        # A recorder's clock is often a little off ours.
        gap_ms = max(round(1000 * camera.scene.passage_gap_s), SAME_PASSAGE_MS)
        with host.database.begin() as connection:
            query = sql.select(tables.coverage.c.start_ms, tables.coverage.c.end_ms)
            watched = connection.execute(query.where(tables.coverage.c.camera == camera.name)).all()
            new = []
            for text in [event.model_dump_json() for event in self._events]:
                event = json.loads(text)
                at_ms, who = time_ms(event), event["person_id"]
                near = columns.time_ms.between(at_ms - gap_ms, at_ms + gap_ms)
                same = sql.exists().where(
                    columns.camera == camera.name, columns.person_id == who, near
                )
                # Strangers cannot be compared, so they count only where nobody has looked before.
                if not (
                    connection.scalar(sql.select(same))
                    if who
                    else any(start <= at_ms <= end for start, end in watched)
                ):
                    new.append((event, text))
            store_events(connection, host.redis, new)
            if whole and self._covered:
                store_coverage(connection, self._covered, rescanned=True)
                store_cameras(
                    connection, [camera.post(self._covered[0].start_ms, self._covered[-1].end_ms)]
                )
        return len(new)
