"""Everything that `doorpost run` starts on one host."""

import logging
import math
import os
import socket
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from doorpost.installation import Installation
from doorpost.monitoring import MonitoringServer
from doorpost.supervisor import Supervisor
from doorpost.worker_process import Orders
from gallery.store import Model
from stream.cameras import Camera

CAMERAS_PER_WORKER = 4
TICK_S = 0.1
KEEPER_CHECK_S = 2

log = logging.getLogger(__name__)


class Service:
    def __init__(self, host: Installation, supervisor: Supervisor, url: str) -> None:
        self._host = host
        self._keeper_checked_s = time.monotonic()
        self.supervisor = supervisor
        self.url = url

    def tick(self) -> None:
        self.supervisor.tend()
        if self._host.embedded and time.monotonic() - self._keeper_checked_s > KEEPER_CHECK_S:
            self._keeper_checked_s = time.monotonic()
            self._host.embedded.ensure_keeper()
        time.sleep(TICK_S)


def prepare(host: Installation) -> None:
    """Fails here, once and clearly, for what would fail in every worker."""
    pack = host.engine().pack
    pack.require_calibration()
    if not host.gallery_vanished():
        host.store.create(Model.of(pack.manifest))
        host.witness_gallery()
        if not host.store.count_people():
            log.warning("Nobody is enrolled yet. `doorpost enroll` works while this runs.")


@contextmanager
def running(host: Installation, cameras: list[Camera], workers: int | None) -> Iterator[Service]:
    """The caller keeps it going with `tick`."""
    enough = min(math.ceil(len(cameras) / CAMERAS_PER_WORKER), os.cpu_count() or 1)
    count = min(workers or enough, len(cameras))
    name = f"{socket.gethostname()}-{os.getpid()}"
    orders = [Orders(f"{name}-{n}", host.settings, cameras[n::count]) for n in range(count)]
    with (
        closing(Supervisor(orders)) as supervisor,
        closing(MonitoringServer(host.settings.http, supervisor)) as server,
    ):
        log.info("Cameras: %d. Workers: %d. Metrics: %s/metrics", len(cameras), count, server.url)
        yield Service(host, supervisor, server.url)
