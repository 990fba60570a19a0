"""One host's installation: its settings, and the way to its stores and packs.

Every command loads this module. So the libraries for models, video and SQL are imported only by the
methods that need them.
"""

import hashlib
from collections.abc import Iterator, Mapping, Set
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from redis import Redis, RedisError

from common.errors import ServiceError, UsageError
from common.files import private_folder
from common.secret_files import read_secret
from common.times import now_ms
from doorpost.redis.connection import COMMAND_TIMEOUT_S, connect, without_password
from doorpost.redis.embedded import EmbeddedRedis
from doorpost.settings import Settings, suggestion
from doorpost.site_settings.key_ring import KeyRing
from doorpost.store_marker import StoreMarker
from engine.errors import EngineError
from engine.packs.impostor_curve import ImpostorCurve
from engine.packs.manifest import Manifest
from engine.packs.store import DEFAULT_PACK, PackStore
from events.clock import Clock
from gallery.collected_views import CollectedViews
from gallery.errors import GalleryError
from gallery.head import Model
from gallery.learnt_store import LearntStore
from gallery.models.shared_packs import SharedPacks
from gallery.people import DEFAULT_SITE, Person
from gallery.store import GalleryStore
from gallery.thresholds import SiteShift
from records.scope import EVERYONE, Scope

if TYPE_CHECKING:
    from engine.faces.liveness import LivenessModels
    from engine.loading import Engine
    from gallery.models.swap import Swap
    from records.database.backend import Database, Transaction
    from records.recorder import Recorder
    from stream.metrics import Metrics
    from stream.pipeline import Pipeline

SERVICE = "Doorpost"
"""The actor in the audit log, when the service does something by itself."""


@dataclass
class Installation:
    """Every action takes one, as `host`. It opens each store when that is first used."""

    settings: Settings
    """They are replaced when the console changes them, and when a service gets SIGHUP."""
    timeout_s: float = COMMAND_TIMEOUT_S
    scope: Scope = EVERYONE
    """The limit of the account on whose behalf it acts."""
    settings_read_ms: int = field(default_factory=now_ms)
    _is_prepared: bool = False

    def limited_to(self, scope: Scope) -> "Installation":
        """This installation, acting for an account with that limit."""
        return _Limited(self, scope)

    @contextmanager
    def opened(self, *, wait: bool = True) -> Iterator["Installation"]:
        """Keeps the embedded Redis running, if this host uses it. `wait` waits for its start."""
        private_folder(self.settings.data_dir)
        if self.gallery_marker.is_empty and self.embedded and not self.settings.database_url:
            self.database_marker.write()  # the first release left a marker only for its gallery
        with ExitStack() as stack:
            if self.embedded:
                stack.enter_context(self.embedded.in_use(wait=wait))
            stack.callback(self.redis.close)
            stack.callback(self._close_database)
            try:
                yield self
            except RedisError as error:
                cause = str(error).rstrip(".")
                raise ServiceError(
                    f"Redis at {without_password(self.redis_url)} failed: {cause}. "
                    "Check that it runs, and the setting redis_url."
                ) from None

    def await_redis(self, *, patient: bool = True) -> None:
        """Raises RedisStartError if the embedded Redis does not start.

        With `patient` it tries to start it and waits. Without, it only reports an earlier failure.
        """
        if (embedded := self.embedded) and patient:
            embedded.await_server()
        elif embedded and embedded.gave_up_path.exists():
            raise embedded.failure()

    @cached_property
    def clock(self) -> Clock:
        return Clock(self.settings.data_dir / "clock.json")

    @property
    def embedded(self) -> EmbeddedRedis | None:
        return None if self.settings.redis_url else EmbeddedRedis(self.settings.data_dir / "redis")

    @property
    def redis_url(self) -> str:
        if url := self.settings.redis_url:
            return url.get_secret_value()
        return EmbeddedRedis(self.settings.data_dir / "redis").url

    @cached_property
    def redis(self) -> Redis:
        path = self.settings.redis_password_file
        try:
            password = None if self.embedded else read_secret(None, path)
        except ValueError as error:
            raise UsageError(f"redis_password_file: {error}.") from None
        return connect(self.redis_url, self.timeout_s, password)

    @property
    def database(self) -> "Database":
        self.require_database()
        return self.unprepared_database

    @cached_property
    def unprepared_database(self) -> "Database":
        """The database, not yet checked or migrated. Workers never load its libraries."""
        from records.database.backend import engine_for

        url = self.settings.database_url
        return engine_for(
            url.get_secret_value() if url else self.settings.data_dir / "records.sqlite"
        )

    def prepare_database(self) -> None:
        """Creates or migrates the database. Once it has existed, a missing one is an error."""
        from records.database.backend import prepare

        prepare(self.unprepared_database, must_exist=self.database_marker.exists)
        self.database_marker.write()
        self._is_prepared = True

    def _close_database(self) -> None:
        if "unprepared_database" in vars(self):
            self.unprepared_database.dispose()

    def recorder(self) -> "Recorder":
        from records.recorder import Recorder

        return Recorder(self.redis, self.database)

    def audit(
        self,
        actor: str,
        action: str,
        about: str | None = None,
        detail: str = "",
        connection: "Transaction | None" = None,
    ) -> None:
        """Adds to the audit log. With a connection, the entry commits together with the change."""
        from records import audit, retention

        with nullcontext(connection) if connection else self.database.begin() as writing:
            now = retention.check_and_store_time(writing, self.clock)
            audit.add(writing, now.likely_ms, actor, action, about, detail)

    def require_database(self) -> None:
        """Call it before a change outside SQL, so that none is made that cannot be logged."""
        if not self._is_prepared:
            self.prepare_database()

    @contextmanager
    def audited(
        self, actor: str, action: str, about: str | None = None, detail: str = ""
    ) -> Iterator[None]:
        """For a change outside SQL: the entry is written as soon as the block has succeeded."""
        self.require_database()
        yield
        self.audit(actor, action, about, detail)

    def site_names(self) -> list[str]:
        """The sites that are within the caller's limit."""
        of_cameras = (camera.site for camera in self.settings.cameras.values())
        names = {DEFAULT_SITE, *self.gallery.sites(), *self.settings.sites, *of_cameras}
        return sorted(filter(self.scope.reaches, names))

    def require_site(self, name: str | None) -> None:
        """Refuses a mistyped name."""
        if name is not None and name not in (known := self.site_names()):
            raise UsageError(f"There is no site {name!r}. {suggestion(name, known)}")

    def timezone_of(self, person: Person) -> ZoneInfo:
        return self.settings.site(person.sites[0]).timezone

    def needs_consent(self, site: str) -> bool:
        return self.settings.site(site).require_consent

    def name_of(self, person_id: str | None) -> str | None:
        person = self.gallery.person(person_id) if person_id else None
        return person.name if person else None

    @property
    def gallery(self) -> GalleryStore:
        return GalleryStore(self.redis)

    @property
    def pack_store(self) -> PackStore:
        return PackStore(self.settings.data_dir, self.settings.models_dir)

    @property
    def outbox_dir(self) -> Path:
        return self.settings.data_dir / "outbox"

    @property
    def backup_dir(self) -> Path:
        return self.settings.backup_dir or self.settings.data_dir / "backups"

    @property
    def settings_faults(self) -> Mapping[str, str]:
        """By name, why one of the console's settings cannot be used."""
        return self.settings.console.faults

    @property
    def key_ring(self) -> KeyRing:
        return KeyRing(self.settings.data_dir / "camera-keys", self.redis)

    @property
    def logins_dir(self) -> Path:
        return self.settings.data_dir / "logins"

    @property
    def shared_packs(self) -> SharedPacks:
        return SharedPacks(self.redis, self.pack_store)

    @property
    def collected_views(self) -> CollectedViews:
        return CollectedViews(self.redis)

    @property
    def learnt(self) -> LearntStore:
        return LearntStore(self.redis)

    @property
    def swap(self) -> "Swap":
        from gallery.models.swap import Swap

        return Swap(self.gallery, self.shared_packs, self.collected_views)

    def active_manifest(self) -> Manifest:
        head = self.gallery.head()
        return (
            self.shared_packs.manifest(head.active)
            if head
            else self.pack_store.manifest(DEFAULT_PACK)
        )

    def engine(self, pack: str | None = None) -> "Engine":
        """Loads the pack of that name or folder. Without one, it loads the gallery's."""
        from engine.loading import Engine

        head = self.gallery.head()
        if pack is None:
            return self.engine_of(head.active if head else None)
        on_this_host = pack in self.pack_store.names() or Path(pack).is_dir()
        for model in head.models if head and not on_this_host else ():
            if pack == model.pack:
                return self.engine_of(model)
        return Engine.load(self.pack_store.open(pack), self.settings.engine)

    def engine_of(self, model: Model | None) -> "Engine":
        """Loads one of the gallery's models. None gives the default pack, as for a new gallery."""
        from engine.loading import Engine

        pack = self.shared_packs.open(model) if model else self.pack_store.open(DEFAULT_PACK)
        return Engine.load(pack, self.settings.engine)

    def lowest_threshold(self, curve: ImpostorCurve, templates: int, shift: SiteShift) -> float:
        """The lowest among the default scene and the cameras' scenes. Mix-ups begin there."""
        scenes = self.settings.scenes_in_use()
        return min(scene.threshold_for(curve, templates, shift) for scene in scenes)

    def pipeline(self, engine: "Engine", sites: Set[str] | None, metrics: "Metrics") -> "Pipeline":
        """With a copy of the gallery that is yet to sync. Large shards go to the engine's GPUs."""
        from gallery.search import gpu
        from gallery.search.camera_replica import CameraReplica
        from stream.pipeline import Pipeline

        gpus = self.settings.engine.gpus if engine.on_gpu and gpu.usable() else ()
        model = Model.of(engine.pack.manifest)
        replica = CameraReplica(self.gallery, model, engine.pack.curve, sites, gpus)
        replica.is_learning = self.settings.learning
        pipeline = Pipeline(engine, replica, lambda: self.liveness_models, metrics)
        if engine.gpu and any(scene.liveness for scene in self.settings.scenes_in_use()):
            # Warm up before any camera waits for it. A camera that needs missing files says so.
            with suppress(EngineError):
                pipeline.live_scores  # noqa: B018
        return pipeline

    @cached_property
    def liveness_models(self) -> "LivenessModels":
        from engine.faces.liveness import LivenessModels

        return LivenessModels.load(self.pack_store)

    def mark_gallery(self) -> None:
        """Accepts the gallery as it is now, or its absence, so that neither raises an alarm."""
        if head := self.gallery.head():
            self.gallery_marker.write(head.serial)
        else:
            self.gallery_marker.delete()

    def update_gallery_marker(self) -> None:
        """Notes the embedded gallery's latest change, so that losing it raises an alarm."""
        with suppress(RedisError, GalleryError):
            head = self.gallery.head() if self.embedded else None
            if head and head.serial > self.gallery_marker.serial:
                self.gallery_marker.write(head.serial)

    def gallery_vanished(self) -> bool:
        """Whether Redis has lost a gallery that it had.

        A new host has no marker, so it asks the workers. It would otherwise start an empty gallery.
        """
        if self.gallery.head():
            return False
        from gallery.search.replica import ReplicaState
        from stream.worker.status import workers

        return self.gallery_marker.exists or any(
            worker.gallery is ReplicaState.VANISHED for worker in workers(self.redis)
        )

    @property
    def gallery_marker(self) -> StoreMarker:
        return StoreMarker(self.settings.data_dir / "gallery-seen")

    @property
    def database_marker(self) -> StoreMarker:
        """Each database address has its own, so that moving to another one raises no alarm."""
        name = "database-seen"
        if self.settings.database_url:
            url = self.unprepared_database.url
            address = repr((url.host, url.port, url.database))
            name += f"-{hashlib.sha256(address.encode()).hexdigest()[:8]}"
        return StoreMarker(self.settings.data_dir / name)


class _Limited(Installation):
    """Has only its scope to itself. So it opens no store again, and sees reloaded settings."""

    __slots__ = ("scope",)

    def __init__(self, host: Installation, scope: Scope) -> None:
        self.__dict__ = host.__dict__
        self.scope = scope
