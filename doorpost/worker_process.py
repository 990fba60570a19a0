"""One worker process. It takes its orders from the supervisor, and ends if that does."""

import logging
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection

from prometheus_client import Metric, disable_created_metrics
from redis import Redis, RedisError

from doorpost.connection import WORKER_TIMEOUT_S
from doorpost.errors import ServiceError
from doorpost.installation import Installation
from doorpost.logs import log_to_stderr
from doorpost.settings import Settings
from engine.errors import EngineError
from events.outbox import Outbox, OutboxError
from events.publisher import Publisher
from gallery.people import GalleryError
from gallery.replica import Replica
from gallery.store import Model
from stream import status
from stream.cameras import Camera
from stream.worker import Worker

REPORT_S = 0.5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Orders:
    name: str
    settings: Settings
    cameras: list[Camera]


@dataclass(frozen=True)
class Report:
    status: status.WorkerStatus
    metrics: list[Metric]
    stalled_s: float
    """Since the worker's loop last came round."""


def serve(supervisor: Connection) -> None:
    orders: Orders = supervisor.recv()
    host = Installation(orders.settings, WORKER_TIMEOUT_S)
    engine = host.engine()
    sites = {camera.site for camera in orders.cameras}
    gallery = Replica(host.store, Model.of(engine.pack.manifest), sites)
    publisher = Publisher(host.redis, Outbox.claim(host.outbox_dir))
    worker = Worker(orders.name, engine, gallery, publisher, host.logins_dir)
    worker.assign(orders.cameras)

    signal.signal(signal.SIGTERM, lambda *_: worker.stop())
    ended = threading.Event()
    announcer = threading.Thread(target=_announce, args=(worker, host.redis, ended), daemon=True)
    announcer.start()
    threading.Thread(target=_report, args=(worker, supervisor), daemon=True).start()
    try:
        worker.run()
    finally:
        ended.set()
        announcer.join(REPORT_S)


def _report(worker: Worker, supervisor: Connection) -> None:
    with suppress(OSError):
        while True:
            now, stalled_s = worker.status(), time.monotonic() - worker.looped_s
            supervisor.send(Report(now, list(worker.metrics.registry.collect()), stalled_s))
            if supervisor.poll(REPORT_S):  # it has hung up
                break
    worker.stop()


def _announce(worker: Worker, redis: Redis, ended: threading.Event) -> None:
    while not ended.is_set():
        with suppress(RedisError):
            status.announce(redis, worker.status())
        ended.wait(REPORT_S)
    with suppress(RedisError):
        status.withdraw(redis, worker.name)


def main() -> None:
    log_to_stderr()
    disable_created_metrics()  # type: ignore[no-untyped-call]
    exit_status = 1
    try:
        serve(Connection(int(sys.argv[1])))
        exit_status = 0
    except (EngineError, GalleryError, OutboxError, RedisError, ServiceError) as error:
        log.error("A worker cannot start: %s", error)
    except Exception:
        log.exception("A worker failed.")
    # Readers may be inside FFmpeg, waiting on a silent camera, and cannot be interrupted.
    os._exit(exit_status)
