"""Everything that `doorpost run` starts on one host."""

import logging
import math
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from redis import AuthenticationError, RedisError

from common.errors import ServiceError
from doorpost.installation import Installation
from doorpost.redis.embedded import RedisStartError
from doorpost.runtime.background_jobs import BackgroundJobs
from doorpost.runtime.job_runner import catching_thread_errors
from doorpost.runtime.supervisor import Supervisor
from doorpost.runtime.worker_process import WorkerConfig, cores
from doorpost.settings import Settings
from doorpost.stores import joint_changes
from doorpost.web.app import make_app
from doorpost.web.server import WebServer
from gallery import migrations
from gallery.errors import DamagedGalleryError
from gallery.head import Model
from records.accounts import Accounts
from stream.cameras import Camera
from stream.capture.source import nvdec_fault

CAMERAS_PER_WORKER = 4
TICK_S = 0.1
KEEPER_CHECK_S = 2
GAVE_UP_CHECK_S = 30
WAIT_S = 0.5
READ_AT_START = (
    "data_dir",
    "models_dir",
    "redis_url",
    "redis_password_file",
    "database_url",
    "http",
    "engine",
)

log = logging.getLogger(__name__)


class Service:
    def __init__(
        self,
        host: Installation,
        supervisor: Supervisor,
        office: BackgroundJobs | None,
        url: str,
        deaths: list[BaseException],
    ) -> None:
        self._host = host
        self._office = office
        # Containers may share a host name, and even a process id.
        self._name = f"{socket.gethostname()}-{secrets.token_hex(2)}"
        self._keeper_checked_s = -math.inf
        self._deaths = deaths
        self.supervisor = supervisor
        self.url = url

    def apply(self, settings: Settings, cameras: list[Camera]) -> None:
        """Cameras whose settings are the same as before are not disturbed."""
        kept = {key: getattr(self._host.settings, key) for key in READ_AT_START}
        if changed := [key for key, value in kept.items() if getattr(settings, key) != value]:
            log.warning("The change to %s takes effect at the next start.", ", ".join(changed))
        settings = settings.model_copy(update=kept)
        if self._office:
            self._office.sinks.apply(settings)
        self._host.settings = settings

        with suppress(RedisError):
            staffed = {site for site, count in self._host.store.count_templates().items() if count}
            for site in sorted({camera.site for camera in cameras} - staffed):
                log.warning("Nobody is enrolled at the site %s, so every face is unknown.", site)

        enough = min(math.ceil(len(cameras) / CAMERAS_PER_WORKER), cores())
        count = max(min(settings.workers or enough, len(cameras)), len(self.supervisor.children))
        self.supervisor.order(
            [
                WorkerConfig(self._name, n, count, settings, _open_to(n, count, cameras))
                for n in range(count)
            ]
        )
        log.info("Cameras: %d. Workers: %d. Metrics: %s/metrics", len(cameras), count, self.url)

    def link(self, page: str) -> str:
        return f"{self._host.settings.http.public_url or self.url}/#/{page}"

    def greet(self) -> None:
        """Gives the admin a way in, for as long as nobody has a password."""

        def once() -> float:
            with self._host.database.begin() as connection:
                ticket = Accounts(connection).first_invitation()
            if ticket:
                log.info("Choose the admin's password, once, at %s", self.link(f"welcome/{ticket}"))
            else:
                log.info("The console is at %s", self.link("today"))
            return threading.TIMEOUT_MAX

        if self._office:
            self._office.repeat("The link to the console", once)

    def await_gallery(self) -> None:
        """For as long as it takes. HTTP answers meanwhile, and says what the host waits for."""
        host, supervisor = self._host, self.supervisor
        while True:
            self._tend_host()
            try:
                host.await_redis(patient=False)
                if not joint_changes.is_restoring(host):
                    migrations.upgrade(host.redis)
                    if supervisor.children:
                        prepare(host)
                    break
                waiting, cause = "a restore", "It is under way."
            except AuthenticationError:
                raise
            except (RedisError, RedisStartError, DamagedGalleryError) as error:
                waiting, cause = "Redis", str(error)
            if supervisor.waiting != waiting:
                log.warning("Waiting for %s. %s", waiting, cause)
            supervisor.waiting = waiting
            time.sleep(WAIT_S)

    def tick(self) -> None:
        self.supervisor.tend()
        self._tend_host()
        time.sleep(TICK_S)

    def _tend_host(self) -> None:
        if self._deaths:
            log.error("A thread has died.", exc_info=self._deaths[0])
            raise ServiceError("The service stops, since it cannot go on without that thread.")
        if embedded := self._host.embedded:
            pause_s = GAVE_UP_CHECK_S if embedded.gave_up_path.exists() else KEEPER_CHECK_S
            if time.monotonic() - self._keeper_checked_s > pause_s:
                self._keeper_checked_s = time.monotonic()
                embedded.ensure_keeper()


def prepare(host: Installation) -> None:
    """Fails here, once and clearly, for what would fail in every worker."""
    engine, wanted = host.engine(), host.settings.engine
    engine.pack.require_calibration()
    if wanted.nvdec and (fault := nvdec_fault(wanted.gpus[0])):
        raise ServiceError(f"engine.nvdec is set, but {fault}. See `doorpost doctor`.")
    log.info("Model %s runs on %s in %s.", engine.model_id, engine.provider, engine.precision)
    if not host.gallery_vanished():
        host.store.create(Model.of(engine.pack.manifest))
        host.mark_gallery()


@contextmanager
def running(
    host: Installation, cameras: list[Camera], *, with_office: bool = True
) -> Iterator[Service]:
    """The caller keeps it going with `tick`. The workers stop before the recorder does."""
    with suppress(ServiceError):  # the service must be there to tell of it
        host.await_redis()
    with ExitStack() as stack:
        deaths: list[BaseException] = []
        stack.enter_context(catching_thread_errors(deaths.append))
        office = stack.enter_context(closing(BackgroundJobs(host))) if with_office else None
        supervisor = stack.enter_context(closing(Supervisor()))
        server = stack.enter_context(
            closing(WebServer(host.settings.http, make_app(host, supervisor, office)))
        )
        service = Service(host, supervisor, office, server.url, deaths)
        service.apply(host.settings, cameras)
        if office:
            office.start()
        yield service


def _open_to(number: int, count: int, cameras: list[Camera]) -> list[Camera]:
    """A file or a webcam cannot be handed from one worker to another, so only one may have it."""
    local = [camera for camera in cameras if camera.address.is_local]
    return [camera for camera in cameras if not camera.address.is_local] + local[number::count]
