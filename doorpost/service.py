"""Everything that `doorpost run` starts on one host."""

import gc
import logging
import math
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from redis import AuthenticationError, RedisError

from common.cores import cores
from common.errors import DamagedStoreError, DoorpostError, ServiceError
from doorpost.actions.accounts import invite_first_admin
from doorpost.installation import Installation
from doorpost.redis.embedded import RedisStartError
from doorpost.runtime.background_jobs import BackgroundJobs
from doorpost.runtime.job_runner import JobRunner, catching_thread_errors
from doorpost.runtime.supervisor import Supervisor, Waiting
from doorpost.runtime.worker_process import WorkerConfig
from doorpost.settings import Settings
from doorpost.site_settings.merging import merged
from doorpost.stores import joint_changes, shared_settings
from doorpost.web.app import make_app
from doorpost.web.server import WebServer
from gallery import migrations
from gallery.errors import DamagedGalleryError
from gallery.head import Model
from records.database.backend import DatabaseAwayError
from stream.cameras import Camera
from stream.capture.source import nvdec_fault

CAMERAS_PER_WORKER = 4
TICK_S = 0.1
REDIS_CHECK_S = 2
GAVE_UP_CHECK_S = 30
WAIT_S = 0.5
FOLLOW_S = 1
RETRY_S = 10
READ_AT_START = (
    "data_dir",
    "models_dir",
    "redis_url",
    "redis_password_file",
    "database_url",
    "http",
    "engine",
)

ChooseCameras = Callable[[Settings], list[Camera]]

log = logging.getLogger(__name__)


class Service:
    """The main process: it supervises the workers, and runs HTTP and the background jobs."""

    def __init__(
        self,
        host: Installation,
        choose: ChooseCameras | None,
        supervisor: Supervisor,
        jobs: BackgroundJobs | None,
        url: str,
        thread_errors: list[BaseException],
    ) -> None:
        self._host = host
        self._choose = choose
        self._applied: Settings | None = None
        self._retry_at_s = 0.0
        self._jobs = jobs
        # Containers may share a host name, and even a process id.
        self._name = f"{socket.gethostname()}-{secrets.token_hex(2)}"
        self._redis_checked_s = -math.inf
        self._thread_errors = thread_errors
        self.supervisor = supervisor
        self.url = url

    def reload(self, settings: Settings) -> None:
        """Puts the file's new settings into effect, or raises and leaves all as it was."""
        kept = {key: getattr(self._host.settings, key) for key in READ_AT_START}
        if changed := [key for key, value in kept.items() if getattr(settings, key) != value]:
            log.warning("The change to %s takes effect at the next start.", ", ".join(changed))
        settings = settings.model_copy(update=kept)
        whole = merged(settings, self._host.settings.console.stored, self._host.key_ring)
        self._cameras_of(whole)
        if self._jobs:
            self._jobs.sinks.apply(whole)
        shared_settings.replace_file(self._host, settings)
        self._configure_workers()

    def _cameras_of(self, settings: Settings) -> list[Camera]:
        cameras = self._choose(settings) if self._choose else []
        if any(camera.scene.liveness for camera in cameras):
            self._host.liveness_models  # noqa: B018 (missing files fail here, and not in each worker)
        return cameras

    def _configure_workers(self) -> None:
        """Gives the workers the host's settings. A camera whose own are the same keeps running."""
        settings = self._host.settings
        cameras = self._cameras_of(settings)
        with suppress(RedisError):
            with_people = {
                site for site, count in self._host.gallery.count_templates().items() if count
            }
            for site in sorted({camera.site for camera in cameras} - with_people):
                log.warning("Nobody is enrolled at the site %s, so every face is unknown.", site)

        needed = _workers_for(settings, len(cameras)) if self._choose else 0
        count = max(needed, len(self.supervisor.workers))
        self.supervisor.configure(
            [
                WorkerConfig(self._name, n, count, settings, _cameras_for(n, settings, cameras))
                for n in range(count)
            ]
        )
        self._applied = settings
        log.info("Cameras: %d. Workers: %d. Metrics: %s/metrics", len(cameras), count, self.url)

    def _follow_console(self) -> None:
        if self._host.settings is not self._applied and time.monotonic() > self._retry_at_s:
            try:
                self._configure_workers()
            except DoorpostError as error:
                log.error("The workers keep their earlier settings for now. %s", error)
                self._retry_at_s = time.monotonic() + RETRY_S

    def link(self, page: str) -> str:
        return f"{self._host.settings.http.public_url or self.url}/#/{page}"

    def log_console_link(self) -> None:
        """As long as nobody has a password, the link lets the admin choose one."""

        def once() -> float:
            if ticket := invite_first_admin(self._host):
                log.info("Choose the admin's password, once, at %s", self.link(f"welcome/{ticket}"))
            else:
                log.info("The console is at %s", self.link(""))
            return threading.TIMEOUT_MAX

        if self._jobs:
            self._jobs.repeat("The link to the console", once)

    def await_gallery(self) -> None:
        """Waits until workers can start. /readyz answers meanwhile, and says what is missing."""
        host, supervisor = self._host, self.supervisor
        while True:
            self._check_host()
            try:
                host.await_redis(patient=False)
                if not joint_changes.is_restoring(host):
                    migrations.upgrade(host.redis)
                    if supervisor.workers:
                        _check_model(host)
                    break
                waiting: Waiting = "a restore"
                cause = "It is under way."
            except AuthenticationError:
                raise
            except (RedisError, RedisStartError, DamagedGalleryError) as error:
                waiting, cause = "Redis", str(error)
            if supervisor.waiting != waiting:
                log.warning("Waiting for %s. %s", waiting, cause)
            supervisor.waiting = waiting
            time.sleep(WAIT_S)

    def tick(self) -> None:
        self._follow_console()
        self.supervisor.check()
        self._check_host()
        time.sleep(TICK_S)

    def _check_host(self) -> None:
        if self._thread_errors:
            log.error("A thread has died.", exc_info=self._thread_errors[0])
            raise ServiceError("The service stops, since it cannot go on without that thread.")
        if embedded := self._host.embedded:
            pause_s = GAVE_UP_CHECK_S if embedded.gave_up_path.exists() else REDIS_CHECK_S
            if time.monotonic() - self._redis_checked_s > pause_s:
                self._redis_checked_s = time.monotonic()
                embedded.ensure_runner()


def _check_model(host: Installation) -> None:
    """Loads the model once, so that a fault gives one clear error and not one from each worker."""
    engine, wanted = host.engine(), host.settings.engine
    engine.pack.require_calibration()
    if wanted.nvdec and (fault := nvdec_fault(wanted.gpus[0])):
        raise ServiceError(f"engine.nvdec is set, but {fault}. See `doorpost doctor`.")
    log.info("Model %s runs on %s in %s.", engine.model_id, engine.provider, engine.precision)
    if not host.gallery_vanished():
        host.gallery.create(Model.of(engine.pack.manifest))
        host.mark_gallery()


@contextmanager
def running(
    host: Installation, choose: ChooseCameras | None, *, with_jobs: bool = True
) -> Iterator[Service]:
    """Starts the service, which the caller keeps going with `tick`.

    `choose` gives this host's cameras whenever the settings change. Without it, no worker runs.
    On exit the workers stop first, so that the recorder gets their last events.
    """
    with suppress(ServiceError):  # the service must start, to raise the alarm
        host.await_redis()
    with ExitStack() as stack:
        thread_errors: list[BaseException] = []
        stack.enter_context(catching_thread_errors(thread_errors.append))
        jobs = stack.enter_context(closing(BackgroundJobs(host))) if with_jobs else None
        supervisor = stack.enter_context(closing(Supervisor()))
        app = make_app(host, supervisor, jobs)
        server = stack.enter_context(closing(WebServer(host.settings.http, app)))
        service = Service(host, choose, supervisor, jobs, server.url, thread_errors)
        with suppress(RedisError):
            shared_settings.follow_copy(host)
        service.reload(host.settings)
        if jobs:
            jobs.start()
            jobs.repeat("Clearing the server's memory", app.state.shared.forget)
        stack.enter_context(_following_settings(host, with_database=with_jobs))
        # Or each full collection would go through all the libraries, and stall every request.
        gc.freeze()
        yield service


@contextmanager
def _following_settings(host: Installation, *, with_database: bool) -> Iterator[None]:
    def follow() -> float:
        if with_database:
            with suppress(DatabaseAwayError, DamagedStoreError):
                shared_settings.follow_database(host)
                return FOLLOW_S
        shared_settings.follow_copy(host)
        return FOLLOW_S

    runner = JobRunner(unlogged=(RedisError,))
    runner.repeat("Following the console's settings", follow)
    try:
        yield
    finally:
        runner.stopping.set()


def _workers_for(settings: Settings, cameras: int) -> int:
    """Without a camera, one worker stands ready for the first."""
    enough = min(math.ceil(cameras / CAMERAS_PER_WORKER), cores())
    return max(min(settings.workers or enough, cameras), 1)


def _cameras_for(number: int, settings: Settings, cameras: list[Camera]) -> list[Camera]:
    """The cameras that a worker may take. A file or webcam cannot be handed on, so one has it.

    Which one does not depend on the console's cameras, so adding one there restarts none.
    """
    local = [camera for camera in cameras if camera.address.is_local]
    count = _workers_for(settings, len(local))
    own = local[number::count] if number < count else []
    return [camera for camera in cameras if not camera.address.is_local] + own
