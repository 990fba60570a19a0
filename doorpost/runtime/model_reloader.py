"""Keeping a worker on the gallery's active model, off the cameras' thread."""

import itertools
import logging
import multiprocessing
import threading
import time
from collections.abc import Callable, Set
from contextlib import suppress

from redis import RedisError

from doorpost.installation import Installation
from engine.errors import EngineError
from engine.loading import Engine
from gallery.errors import DamagedGalleryError
from gallery.head import Model
from gallery.search.replica import State
from gallery.search.sync import ReplicaSync
from stream.metrics import Metrics
from stream.pipeline import Pipeline
from stream.worker.live_camera import HANDOVER_S

POLL_S = 0.2
TIDY_POLLS = 300
RETRY_S = 30

log = logging.getLogger(__name__)


class ModelReloader:
    def __init__(self, host: Installation, metrics: Metrics) -> None:
        self._host = host
        self._metrics = metrics
        self._sites: Set[str] = set()
        head = host.store.head()
        self._edition = head.active.edition if head else None
        self.pipeline, self._follower = self._follow(host.engine_of(head.active if head else None))
        metrics.show_model(self.pipeline.engine)

    def serve(self, sites: Set[str]) -> None:
        self._sites = self.pipeline.gallery.sites = sites

    def run(self, switch: Callable[[Pipeline], None]) -> None:
        """For ever. A model that cannot be loaded leaves the old one at work."""
        for number in itertools.count(1):
            time.sleep(POLL_S)
            # The follower reports these, and recognition goes on with the gallery as it was.
            with suppress(RedisError, DamagedGalleryError):
                if number % TIDY_POLLS == 0 and self._host.store.head():
                    self._host.shared_packs.drop_unused_copies()
                head = self._host.store.head()
                if head and head.active.edition != self._edition:
                    try:
                        self._move_to(head.active, switch)
                    except (EngineError, OSError) as error:
                        log.error("Cannot switch to %s: %s", head.active.model_id, error)
                        time.sleep(RETRY_S)

    def _move_to(self, model: Model, switch: Callable[[Pipeline], None]) -> None:
        pack, settings = self._host.shared_packs.open(model), self._host.settings.engine
        # Preparing graphs holds the GIL for seconds, so another process fills the cache.
        spawning = multiprocessing.get_context("spawn")
        warming = spawning.Process(target=Engine.load, args=(pack, settings), daemon=True)
        if not pack.is_prepared:
            warming.start()
            warming.join()
        pipeline, follower = self._follow(Engine.load(pack, settings))
        while pipeline.gallery.state is State.LOADING:
            time.sleep(POLL_S / 10)
        if pipeline.gallery.state is not State.CURRENT:
            follower.stop()
            return
        switch(pipeline)
        retirement = threading.Timer(HANDOVER_S, self._follower.stop)
        retirement.daemon = True
        retirement.start()
        self.pipeline, self._follower, self._edition = pipeline, follower, model.edition
        self.serve(self._sites)
        log.info("Switched to %s.", model.model_id)

    def _follow(self, engine: Engine) -> tuple[Pipeline, ReplicaSync]:
        replica = self._host.replica(engine, self._sites)
        follower = ReplicaSync(replica)
        follower.start()
        return Pipeline(engine, replica, self._metrics), follower
