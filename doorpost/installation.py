"""What a command works on: the settings, the packs on this host, and Redis."""

import hashlib
from collections.abc import Iterable, Iterator, Set
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from redis import Redis, RedisError

from common.errors import ServiceError, UsageError
from common.files import private_folder
from common.secret_files import read_secret
from doorpost.redis.connection import COMMAND_TIMEOUT_S, connect, without_password
from doorpost.redis.embedded import EmbeddedRedis
from doorpost.settings import Settings
from doorpost.store_marker import StoreMarker
from engine.loading import Engine
from engine.packs.impostor_curve import ImpostorCurve
from engine.packs.manifest import Manifest
from engine.packs.store import DEFAULT_PACK, PackStore
from events.clock import Clock
from gallery.collected_views import CollectedViews
from gallery.enrolment.enroller import Enroller, EnrolOptions
from gallery.errors import GalleryError
from gallery.head import Model
from gallery.models.shared_packs import SharedPacks
from gallery.models.swap import Swap
from gallery.people import Person
from gallery.photos import StoredPhoto
from gallery.search import gpu
from gallery.search.replica import Replica, State
from gallery.store import GalleryStore, Outdated
from stream.scenes import DEFAULT_SCENE
from stream.worker.status import workers

if TYPE_CHECKING:
    from records.database.backend import Database, Transaction
    from records.recorder import Recorder

SERVICE = "Doorpost"
"""In the audit log, for what the service does by itself."""


@dataclass
class Installation:
    settings: Settings
    """A running service replaces them on SIGHUP, except for those that say where things are."""
    timeout_s: float = COMMAND_TIMEOUT_S
    _is_prepared: bool = False

    @contextmanager
    def opened(self, *, wait: bool = True) -> Iterator["Installation"]:
        """Keeps the embedded Redis running, if that is the one in use, and may wait for it."""
        private_folder(self.settings.data_dir)
        if self.gallery_marker.is_blank and self.embedded and not self.settings.database_url:
            self.database_marker.note()  # the first release noted only its gallery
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
        """Raises what keeps the embedded Redis from starting. Only the patient try again."""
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
        if not self._is_prepared:
            self.prepare_database()
        return self.unprepared_database

    @cached_property
    def unprepared_database(self) -> "Database":
        """Workers never open it, so its libraries load only here."""
        from records.database.backend import engine_for

        url = self.settings.database_url
        return engine_for(
            url.get_secret_value() if url else self.settings.data_dir / "records.sqlite"
        )

    def prepare_database(self) -> None:
        """Makes it the first time. After that, one that is missing is an error."""
        from records.database.backend import prepare

        prepare(self.unprepared_database, must_exist=self.database_marker.seen)
        self.database_marker.note()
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
        """With a connection, the entry commits together with the change."""
        from records import audit, retention

        with nullcontext(connection) if connection else self.database.begin() as writing:
            now = retention.keep_time(writing, self.clock)
            audit.add(writing, now.likely_ms, actor, action, about, detail)

    @property
    def store(self) -> GalleryStore:
        return GalleryStore(self.redis)

    @property
    def pack_store(self) -> PackStore:
        return PackStore(self.settings.data_dir, self.settings.models_dir)

    @property
    def outbox_dir(self) -> Path:
        return self.settings.data_dir / "outbox"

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
    def swap(self) -> Swap:
        return Swap(self.store, self.shared_packs, self.collected_views)

    def active_manifest(self) -> Manifest:
        head = self.store.head()
        return (
            self.shared_packs.manifest(head.active)
            if head
            else self.pack_store.manifest(DEFAULT_PACK)
        )

    def engine(self, pack: str | None = None) -> Engine:
        """Of a pack's name or folder, or else the gallery's."""
        head = self.store.head()
        if pack is None:
            return self.engine_of(head.active if head else None)
        on_this_host = pack in self.pack_store.names() or Path(pack).is_dir()
        for model in head.models if head and not on_this_host else ():
            if pack == model.pack:
                return self.engine_of(model)
        return Engine.load(self.pack_store.open(pack), self.settings.engine)

    def engine_of(self, model: Model | None) -> Engine:
        """For None, that of a new gallery."""
        pack = self.shared_packs.open(model) if model else self.pack_store.open(DEFAULT_PACK)
        return Engine.load(pack, self.settings.engine)

    def lowest_threshold(self, curve: ImpostorCurve, templates: int) -> float:
        """Among the default scene and the cameras' scenes, as a mix-up happens there first."""
        scenes = self.settings.all_scenes()
        in_use = {DEFAULT_SCENE, *(camera.scene for camera in self.settings.cameras.values())}
        return min(scenes[name].threshold_for(curve, templates) for name in in_use & scenes.keys())

    def enroller(self, options: EnrolOptions) -> Enroller:
        from doorpost.stores.erased_ids import barred, readmit

        enroller = Enroller(
            self.store,
            self.engine_of,
            self.lowest_threshold,
            options,
            partial(barred, self),
            partial(readmit, self),
        )
        if not options.dry_run:
            self.mark_gallery()
        return enroller

    def stored_faces(self, people: Iterable[Person]) -> Iterator[tuple[StoredPhoto, str]]:
        """These people's enrolment photos and collected views, each with the person's id."""
        for person in people:
            with suppress(Outdated):
                views = [view.photo for view in self.collected_views.views(person.person_id)]
                photos = {each.photo_id: each for each in self.store.photos(person) + views}
                yield from ((photo, person.person_id) for photo in photos.values())

    def replica(self, engine: Engine, sites: Set[str] | None) -> Replica:
        """Large shards go to the GPUs if the engine has, and Faiss can."""
        gpus = self.settings.engine.gpus if engine.on_gpu and gpu.usable() else ()
        return Replica(self.store, Model.of(engine.pack.manifest), sites, gpus)

    def mark_gallery(self) -> None:
        """Takes the gallery as it is now, or its absence, for the right one."""
        if head := self.store.head():
            self.gallery_marker.note(head.serial)
        else:
            self.gallery_marker.forget()

    def follow_gallery(self) -> None:
        """Notes how far the embedded Redis's gallery has come, so that a step back shows."""
        with suppress(RedisError, GalleryError):
            head = self.store.head() if self.embedded else None
            if head and head.serial > self.gallery_marker.serial:
                self.gallery_marker.note(head.serial)

    def gallery_vanished(self) -> bool:
        """A new host learns it from the others. It would otherwise begin an empty gallery."""
        if self.store.head():
            return False
        return self.gallery_marker.seen or any(
            worker.gallery is State.VANISHED for worker in workers(self.redis)
        )

    @property
    def gallery_marker(self) -> StoreMarker:
        return StoreMarker(self.settings.data_dir / "gallery-seen")

    @property
    def database_marker(self) -> StoreMarker:
        """One for each address, so that moving to another database is no alarm."""
        name = "database-seen"
        if self.settings.database_url:
            url = self.unprepared_database.url
            address = repr((url.host, url.port, url.database))
            name += f"-{hashlib.sha256(address.encode()).hexdigest()[:8]}"
        return StoreMarker(self.settings.data_dir / name)
