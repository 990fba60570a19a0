"""Keeps a worker on the gallery's active model, and loads a new one without pausing the cameras."""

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
from gallery.search.replica import ReplicaState
from gallery.search.sync import ReplicaSync
from stream.metrics import Metrics
from stream.pipeline import Pipeline
from stream.worker.live_camera import HANDOVER_S

POLL_S = 0.2
CLEANUP_POLLS = 300
RETRY_S = 30

log = logging.getLogger(__name__)


class ModelReloader:
    """Owns the worker's current pipeline, and the thread that keeps its gallery up to date."""

    def __init__(self, host: Installation, metrics: Metrics) -> None:
        self._host = host
        self._metrics = metrics
        self._sites: Set[str] = set()
        self._is_learning = host.settings.learning
        head = host.gallery.head()
        self._edition = head.active.edition if head else None
        self.pipeline, self._sync = self._start_pipeline(
            host.engine_of(head.active if head else None)
        )
        metrics.show_model(self.pipeline.engine)

    def configure(self, sites: Set[str], is_learning: bool) -> None:
        """Sets the sites whose templates the worker holds, and whether it learns."""
        self._sites = self.pipeline.gallery.sites = sites
        self._is_learning = self.pipeline.gallery.is_learning = is_learning

    def run(self, switch: Callable[[Pipeline], None]) -> None:
        """Calls `switch` with a new pipeline whenever the active model changes. It never returns.

        If the new model cannot be loaded, the old one keeps working.
        """
        for number in itertools.count(1):
            time.sleep(POLL_S)
            # ReplicaSync reports these, and recognition goes on with the gallery as it was.
            with suppress(RedisError, DamagedGalleryError):
                if number % CLEANUP_POLLS == 0 and self._host.gallery.head():
                    self._host.shared_packs.drop_unused_copies()
                head = self._host.gallery.head()
                if head and head.active.edition != self._edition:
                    try:
                        self._switch_to(head.active, switch)
                    except (EngineError, OSError) as error:
                        log.error("Cannot switch to %s: %s", head.active.model_id, error)
                        time.sleep(RETRY_S)

    def _switch_to(self, model: Model, switch: Callable[[Pipeline], None]) -> None:
        pack, settings = self._host.shared_packs.open(model), self._host.settings.engine
        # Preparing graphs holds the GIL for seconds, so another process fills the cache.
        if not pack.is_prepared:
            spawning = multiprocessing.get_context("spawn")
            preparing = spawning.Process(target=Engine.load, args=(pack, settings), daemon=True)
            preparing.start()
            preparing.join()
        pipeline, sync = self._start_pipeline(Engine.load(pack, settings))
        while pipeline.gallery.state is ReplicaState.LOADING:
            time.sleep(POLL_S / 10)
        if pipeline.gallery.state is not ReplicaState.CURRENT:
            sync.stop()
            return
        pipeline.gallery.is_learning = self._is_learning
        switch(pipeline)
        retirement = threading.Timer(HANDOVER_S, self._sync.stop)
        retirement.daemon = True
        retirement.start()
        self.pipeline, self._sync, self._edition = pipeline, sync, model.edition
        self.configure(self._sites, self._is_learning)
        log.info("Switched to %s.", model.model_id)

    def _start_pipeline(self, engine: Engine) -> tuple[Pipeline, ReplicaSync]:
        pipeline = self._host.pipeline(engine, self._sites, self._metrics)
        sync = ReplicaSync(pipeline.gallery)
        sync.start()
        return pipeline, sync
