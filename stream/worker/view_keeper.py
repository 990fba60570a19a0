"""What a worker keeps of a named passage besides its event: a lesson, and collected views."""

import queue
import threading
from contextlib import suppress

from redis import Redis, RedisError

from gallery.collected_views import CollectedViews, CollectionSettings
from gallery.errors import GalleryError
from gallery.learnt_store import LearntStore
from stream.decide.outcomes import Decision
from stream.pipeline import FrameResult

MAX_WAITING = 32


class ViewKeeper:
    """Stores on its own thread, so cameras never wait. What Redis lags or fails on is dropped."""

    def __init__(self, redis: Redis) -> None:
        self.collection = CollectionSettings()
        self._collected_views = CollectedViews(redis)
        self._learnt = LearntStore(redis)
        self._waiting: queue.Queue[tuple[Decision, str]] = queue.Queue(MAX_WAITING)
        threading.Thread(target=self._run, name="keeper", daemon=True).start()

    def offer(self, result: FrameResult) -> None:
        for decision in result.decisions:
            if decision.lesson or decision.collectable_views:
                with suppress(queue.Full):
                    self._waiting.put_nowait((decision, result.analysis.camera.name))

    def _run(self) -> None:
        while True:
            with suppress(GalleryError, RedisError):
                self._keep(*self._waiting.get())

    def _keep(self, decision: Decision, camera: str) -> None:
        if decision.lesson:
            self._learnt.learn(decision.lesson)
        person_id, views = decision.passage.person_id, decision.collectable_views
        if person_id and views and self.collection.enabled:
            self._collected_views.add(person_id, camera, views, self.collection)
