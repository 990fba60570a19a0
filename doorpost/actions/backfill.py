"""Filling an outage in the record from a video recorder's footage. Repeating it changes nothing."""

from dataclasses import replace
from uuid import UUID

from common.errors import ServiceError
from doorpost.actions import learning
from doorpost.installation import Installation
from events.messages import Coverage
from events.schema import FaceEvent
from gallery.learning import Lesson
from records.backfill import store_missing_events
from records.recorder import store_cameras, store_coverage
from stream.cameras import Camera
from stream.offline.scan import Step
from stream.worker.message_builder import MAX_BLIND_S


class Backfill:
    def __init__(self, host: Installation, camera: Camera, start: str) -> None:
        """`start` is when the recording began, as the user gave it."""
        if not host.gallery.count_templates().get(camera.site):
            raise ServiceError(f"Nobody is enrolled at the site {camera.site}.")
        self._camera, self._start = camera, start
        self._events: list[FaceEvent] = []
        self._lessons: dict[UUID, Lesson] = {}
        self._covered: list[Coverage] = []

    def add(self, step: Step) -> None:
        self._events += step.events
        self._lessons |= step.lessons
        now_ms, name = round(step.frame.captured_s * 1000), self._camera.name
        if self._covered and now_ms - self._covered[-1].end_ms <= 1000 * MAX_BLIND_S:
            self._covered[-1] = replace(self._covered[-1], end_ms=now_ms)
        else:
            self._covered.append(Coverage(name, f"scan:{name}:{now_ms}", now_ms, now_ms))

    def record(self, host: Installation, actor: str, *, undamaged: bool) -> int:
        """Stores the new events, learns from their passages, and returns their number.

        Damaged footage may hide a passage, so it adds no coverage and makes nobody absent.
        """
        host.recorder().catch_up()
        camera, covered = self._camera, self._covered
        gap_ms = round(1000 * camera.scene.passage_gap_s)
        with host.database.begin() as connection:
            new = store_missing_events(connection, host.redis, camera.name, self._events, gap_ms)
            if undamaged and covered:
                store_coverage(connection, covered, rescanned=True)
                store_cameras(
                    connection, [camera.as_record(covered[0].start_ms, covered[-1].end_ms)]
                )
            detail = f"{camera.name}, from {self._start}"
            host.audit(actor, "recorded a scan", None, detail, connection)
        learning.learn(host, [self._lessons[each.id] for each in new if each.id in self._lessons])
        return len(new)
