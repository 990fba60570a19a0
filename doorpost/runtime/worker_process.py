"""One worker process. It takes its orders from the supervisor, and ends if that does."""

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

from common.errors import DoorpostError
from doorpost.installation import Installation
from doorpost.logs import log_to_stderr
from doorpost.redis.connection import WORKER_TIMEOUT_S
from doorpost.runtime.job_runner import catching_thread_errors
from doorpost.runtime.model_reloader import ModelReloader
from doorpost.settings import Settings
from events.cameras import register
from events.publishing.publisher import Publisher
from gallery.collected_views import ViewCollector
from gallery.errors import NewerGalleryError
from stream.cameras import Camera
from stream.decide.impostor_scores import ImpostorScores
from stream.metrics import Metrics
from stream.worker import status
from stream.worker.leases import BEAT_S, Leases
from stream.worker.loop import Worker
from stream.worker.preview import Previews

OUTDATED_STATUS = 3
"""The gallery is newer than this program, so a restart would not help."""

REPORT_S = 0.5
REGISTER_S = 10
CROWDS_S = 5
CROWDS_POLL_S = 0.1
GIL_TURN_S = 0.001
"""A frame needs the GIL back dozens of times, and waits this long each time during a reload."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WorkerConfig:
    host: str
    number: int
    siblings: int
    settings: Settings
    cameras: list[Camera]
    """Those that it may watch. The leases say which of them it does."""

    @property
    def name(self) -> str:
        return f"{self.host}-{self.number}"


@dataclass(frozen=True)
class WorkerReport:
    status: status.WorkerStatus
    metrics: list[Metric]
    stalled_s: float
    """Since the worker's loop last came round."""


class WorkerProcess:
    def __init__(self, supervisor: Connection) -> None:
        self._supervisor = supervisor
        self._orders: WorkerConfig = supervisor.recv()
        settings = self._orders.settings
        own_engine = settings.engine.for_worker(self._orders.number)
        self._host = Installation(
            settings.model_copy(update={"engine": own_engine}), WORKER_TIMEOUT_S
        )
        self._switcher = ModelReloader(self._host, Metrics())
        self._collector = ViewCollector(self._host.collected_views)
        self._worker = Worker(
            self._orders.name,
            self._switcher.pipeline,
            Publisher(self._host.redis, self._host.outbox_dir, self._host.clock),
            self._collector,
            Previews(self._host.redis),
            self._host.logins_dir,
            own_engine.gpus[0] if own_engine.nvdec else None,
            math.ceil(cores() / self._orders.siblings),
        )
        self._obey(self._orders)
        self._ended = threading.Event()
        self._registered: WorkerConfig | None = None
        self._register_by_s = 0.0

    def run(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: self._worker.stop())
        deaths: list[BaseException] = []

        def died(error: BaseException) -> None:
            deaths.append(error)
            self._worker.stop()

        with catching_thread_errors(died):
            self._in_background(self._report)
            self._in_background(lambda: self._switcher.run(self._worker.switch))
            self._in_background(self._share_crowds)
            beating = self._in_background(self._beat)
            try:
                self._worker.run()
            finally:
                self._ended.set()
                beating.join(REPORT_S)
        if deaths:
            raise deaths[0]

    def _in_background(self, job: Callable[[], None]) -> threading.Thread:
        def run() -> None:
            job()
            self._worker.stop()

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread

    def _obey(self, orders: WorkerConfig) -> None:
        self._orders, self._digests = orders, orders.settings.digests()
        self._collector.settings = orders.settings.collection
        self._switcher.serve({camera.site for camera in orders.cameras})
        self._worker.configure(orders.cameras)

    def _report(self) -> None:
        worker = self._worker
        with suppress(OSError, EOFError):
            while True:
                metrics = list(worker.metrics.registry.collect())
                self._supervisor.send(WorkerReport(worker.status(), metrics, worker.stalled_s))
                if self._supervisor.poll(REPORT_S):
                    self._obey(self._supervisor.recv())

    def _share_crowds(self) -> None:
        synced_s: dict[ImpostorScores, float] = {}
        while not self._ended.wait(CROWDS_POLL_S):
            synced_s = {
                impostor_scores: synced_s.get(impostor_scores, 0)
                for impostor_scores in self._worker.impostor_scores
            }
            with suppress(RedisError):
                for impostor_scores in synced_s:
                    if time.monotonic() - synced_s[impostor_scores] > CROWDS_S:
                        impostor_scores.sync(self._host.redis)
                        synced_s[impostor_scores] = time.monotonic()

    def _register_cameras(self) -> None:
        if self._registered is not self._orders or time.monotonic() > self._register_by_s:
            orders, now_ms = self._orders, self._host.clock.now().likely_ms
            register(
                self._host.redis, [camera.as_record(now_ms, now_ms) for camera in orders.cameras]
            )
            self._registered, self._register_by_s = orders, time.monotonic() + REGISTER_S

    def _beat(self) -> None:
        redis, worker = self._host.redis, self._worker
        leases = Leases(redis, worker.name, self._orders.siblings)
        while not self._ended.is_set():
            started_s = time.monotonic()
            with suppress(RedisError):
                about_host = {
                    "host": self._orders.host,
                    "settings": self._digests,
                    "clock_ahead_s": status.clock_ahead_s(redis),
                }
                self._register_cameras()
                now = worker.status().model_copy(update=about_host)
                worker.assign(leases.beat(now, self._orders.cameras))
            self._ended.wait(started_s + BEAT_S - time.monotonic())
        with suppress(RedisError):
            status.withdraw(redis, worker.name)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def main() -> None:
    log_to_stderr()
    disable_created_metrics()  # type: ignore[no-untyped-call]
    sys.setswitchinterval(GIL_TURN_S)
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
