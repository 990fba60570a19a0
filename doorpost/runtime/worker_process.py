"""One worker process. It gets its configuration from the supervisor, and ends if that does."""

import logging
import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection

from prometheus_client import Metric, disable_created_metrics
from redis import RedisError

from common.cores import cores
from common.errors import DoorpostError
from doorpost.installation import Installation
from doorpost.logs import log_to_stderr
from doorpost.redis.connection import WORKER_TIMEOUT_S
from doorpost.runtime.job_runner import catching_thread_errors
from doorpost.runtime.model_reloader import ModelReloader
from doorpost.settings import Settings
from events.cameras import register
from events.publishing.publisher import Publisher
from gallery.errors import NewerGalleryError
from stream.cameras import Camera
from stream.decide.impostor_scores import ImpostorScores
from stream.metrics import Metrics
from stream.worker import status
from stream.worker.leases import BEAT_S, Leases
from stream.worker.loop import Worker
from stream.worker.preview import Previews
from stream.worker.view_keeper import ViewKeeper

OUTDATED_STATUS = 3
"""The exit status when the gallery is newer than this program, so that a restart would not help."""

REPORT_S = 0.5
REGISTER_S = 10
IMPOSTOR_SYNC_S = 5
IMPOSTOR_POLL_S = 0.1
GIL_SWITCH_S = 0.001
"""Python's switch interval, shortened. A frame's analysis needs the GIL back dozens of times, and
waits this long each time while another thread reloads the gallery."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WorkerConfig:
    """What the supervisor sends a worker, at the start and whenever the settings change."""

    host: str
    number: int
    siblings: int
    settings: Settings
    cameras: list[Camera]
    """The cameras that the worker may watch. The leases say which of them it does."""

    @property
    def name(self) -> str:
        return f"{self.host}-{self.number}"


@dataclass(frozen=True)
class WorkerReport:
    """What a worker sends the supervisor every REPORT_S."""

    status: status.WorkerStatus
    metrics: list[Metric]
    stalled_s: float
    """How long ago the worker's loop last came round."""


class WorkerProcess:
    """Runs the worker's loop, with threads for the supervisor, leases, models and impostor
    scores."""

    def __init__(self, supervisor: Connection) -> None:
        self._supervisor = supervisor
        self._config: WorkerConfig = supervisor.recv()
        settings = self._config.settings
        own_engine = settings.engine.for_worker(self._config.number)
        self._host = Installation(
            settings.model_copy(update={"engine": own_engine}), WORKER_TIMEOUT_S
        )
        self._reloader = ModelReloader(self._host, Metrics())
        self._keeper = ViewKeeper(self._host.redis)
        self._worker = Worker(
            self._config.name,
            self._reloader.pipeline,
            Publisher(self._host.redis, self._host.outbox_dir, self._host.clock),
            self._keeper,
            Previews(self._host.redis),
            self._host.logins_dir,
            own_engine.gpus[0] if own_engine.nvdec else None,
            math.ceil(cores() / self._config.siblings),
        )
        self._apply(self._config)
        self._ended = threading.Event()
        self._registered: WorkerConfig | None = None
        self._register_by_s = 0.0

    def run(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: self._worker.stop())
        errors: list[BaseException] = []

        def on_error(error: BaseException) -> None:
            errors.append(error)
            self._worker.stop()

        with catching_thread_errors(on_error):
            self._in_background(self._talk_to_supervisor)
            self._in_background(lambda: self._reloader.run(self._worker.switch))
            self._in_background(self._sync_impostor_scores)
            renewing = self._in_background(self._renew_leases)
            try:
                self._worker.run()
            finally:
                self._ended.set()
                renewing.join(REPORT_S)
        if errors:
            raise errors[0]

    def _in_background(self, job: Callable[[], None]) -> threading.Thread:
        """Runs a job on its own thread. The worker stops if the job ends."""

        def run() -> None:
            job()
            self._worker.stop()

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread

    def _apply(self, config: WorkerConfig) -> None:
        self._config, self._digests = config, config.settings.digests()
        self._keeper.collection = config.settings.collection
        self._reloader.configure(
            {camera.site for camera in config.cameras}, config.settings.learning
        )
        self._worker.configure(config.cameras)

    def _talk_to_supervisor(self) -> None:
        worker = self._worker
        with suppress(OSError, EOFError):
            while True:
                metrics = list(worker.metrics.registry.collect())
                self._supervisor.send(WorkerReport(worker.status(), metrics, worker.stalled_s))
                if self._supervisor.poll(REPORT_S):
                    self._apply(self._supervisor.recv())

    def _sync_impostor_scores(self) -> None:
        synced_s: dict[ImpostorScores, float] = {}
        while not self._ended.wait(IMPOSTOR_POLL_S):
            synced_s = {scores: synced_s.get(scores, 0) for scores in self._worker.impostor_scores}
            with suppress(RedisError):
                for scores in synced_s:
                    if time.monotonic() - synced_s[scores] > IMPOSTOR_SYNC_S:
                        scores.sync(self._host.redis)
                        synced_s[scores] = time.monotonic()

    def _register_cameras(self) -> None:
        if self._registered is not self._config or time.monotonic() > self._register_by_s:
            config, now_ms = self._config, self._host.clock.now().likely_ms
            register(
                self._host.redis, [camera.as_record(now_ms, now_ms) for camera in config.cameras]
            )
            self._registered, self._register_by_s = config, time.monotonic() + REGISTER_S

    def _renew_leases(self) -> None:
        redis, worker = self._host.redis, self._worker
        leases = Leases(redis, worker.name, self._config.siblings)
        while not self._ended.is_set():
            started_s = time.monotonic()
            with suppress(RedisError):
                about_host = {
                    "host": self._config.host,
                    "settings": self._digests,
                    "clock_ahead_s": status.clock_ahead_s(redis),
                }
                self._register_cameras()
                now = worker.status().model_copy(update=about_host)
                worker.assign(leases.beat(now, self._config.cameras))
            self._ended.wait(started_s + BEAT_S - time.monotonic())
        with suppress(RedisError):
            status.withdraw(redis, worker.name)


def main() -> None:
    log_to_stderr()
    disable_created_metrics()  # type: ignore[no-untyped-call]
    sys.setswitchinterval(GIL_SWITCH_S)
    exit_status = 1
    try:
        WorkerProcess(Connection(int(sys.argv[1]))).run()
        exit_status = 0
    except NewerGalleryError as error:
        log.error("%s", error)
        exit_status = OUTDATED_STATUS
    except (DoorpostError, RedisError) as error:
        log.error("A worker stops: %s", error)
    except Exception:
        log.exception("A worker failed.")
    # Readers may be inside FFmpeg, waiting on a silent camera, and cannot be interrupted.
    os._exit(exit_status)
