"""What a command works on: the settings, the packs on this host, and Redis."""

import time
from collections.abc import Iterable, Iterator, Set
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from redis import Redis, RedisError

from doorpost.connection import COMMAND_TIMEOUT_S, connect, without_password
from doorpost.embedded import EmbeddedRedis
from doorpost.errors import ServiceError, UsageError
from doorpost.settings import Settings
from engine.manifest import Manifest
from engine.networks import Engine
from engine.packs import DEFAULT_PACK, PackShelf
from events import tombstones
from gallery import gpu
from gallery.collection import Collection
from gallery.enrolment import Enroller, Options
from gallery.head import Model
from gallery.library import Library
from gallery.people import Person
from gallery.photos import StoredPhoto
from gallery.replica import Replica, State
from gallery.store import GalleryStore, Outdated
from gallery.swap import Swap
from stream.cameras import secret_of
from stream.status import workers

if TYPE_CHECKING:
    from sqlalchemy import Engine as Database

    from records.recorder import Recorder


@dataclass
class Installation:
    settings: Settings
    """A running service replaces them on SIGHUP, except for those that say where things are."""
    timeout_s: float = COMMAND_TIMEOUT_S

    @contextmanager
    def opened(self) -> Iterator["Installation"]:
        """Keeps the embedded Redis running, if that is the one in use."""
        self.settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        with ExitStack() as stack:
            if self.embedded:
                stack.enter_context(self.embedded.in_use())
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
            password = None if self.embedded else secret_of(None, path)
        except ValueError as error:
            raise UsageError(f"redis_password_file: {error}.") from None
        return connect(self.redis_url, self.timeout_s, password)

    @cached_property
    def database(self) -> "Database":
        """Workers never open it, so its libraries load only here."""
        from records.database import open_database

        url = self.settings.database_url
        return open_database(
            url.get_secret_value() if url else self.settings.data_dir / "records.sqlite"
        )

    def _close_database(self) -> None:
        if "database" in vars(self):
            self.database.dispose()

    def recorder(self) -> "Recorder":
        from records.recorder import Recorder

        return Recorder(self.redis, self.database)

    def audit(self, actor: str, action: str, about: str | None = None, detail: str = "") -> None:
        from records import audit

        with self.database.begin() as connection:
            audit.note(connection, actor, action, about, detail)

    @property
    def store(self) -> GalleryStore:
        return GalleryStore(self.redis)

    @property
    def shelf(self) -> PackShelf:
        return PackShelf(self.settings.data_dir, self.settings.models_dir)

    @property
    def outbox_dir(self) -> Path:
        return self.settings.data_dir / "outbox"

    @property
    def logins_dir(self) -> Path:
        return self.settings.data_dir / "logins"

    @property
    def library(self) -> Library:
        return Library(self.redis, self.shelf)

    @property
    def collection(self) -> Collection:
        return Collection(self.redis)

    @property
    def swap(self) -> Swap:
        return Swap(self.store, self.library, self.collection)

    def active_manifest(self) -> Manifest:
        head = self.store.head()
        return self.library.manifest(head.active) if head else self.shelf.manifest(DEFAULT_PACK)

    def engine(self, pack: str | None = None) -> Engine:
        """Of a pack's name or folder, or else the gallery's."""
        head = self.store.head()
        if pack is None:
            return self.engine_of(head.active if head else None)
        on_this_host = pack in self.shelf.names() or Path(pack).is_dir()
        for model in head.models if head and not on_this_host else ():
            if pack == model.pack:
                return self.engine_of(model)
        return Engine.load(self.shelf.open(pack), self.settings.engine)

    def engine_of(self, model: Model | None) -> Engine:
        """For None, that of a new gallery."""
        pack = self.library.open(model) if model else self.shelf.open(DEFAULT_PACK)
        return Engine.load(pack, self.settings.engine)

    def enroller(self, options: Options) -> Enroller:
        enroller = Enroller(
            self.store, self.engine_of, options, partial(tombstones.lift, self.redis)
        )
        if not options.dry_run:
            self.witness_gallery()
        return enroller

    def stored_faces(self, people: Iterable[Person]) -> Iterator[tuple[StoredPhoto, str]]:
        """These people's enrolment photos and collected views, each with the person's id."""
        for person in people:
            with suppress(Outdated):
                views = [view.photo for view in self.collection.views(person.person_id)]
                photos = {each.photo_id: each for each in self.store.photos(person) + views}
                yield from ((photo, person.person_id) for photo in photos.values())

    def replica(self, engine: Engine, sites: Set[str] | None) -> Replica:
        """Large shards go to the GPUs if the engine has, and Faiss can."""
        gpus = self.settings.engine.gpus if engine.on_gpu and gpu.usable() else ()
        return Replica(self.store, Model.of(engine.pack.manifest), sites, gpus)

    def scrub(self) -> None:
        """Rewrites the embedded Redis's file, in which deleted data would otherwise stay."""
        if self.embedded:
            self._await_rewrite()
            self.redis.bgrewriteaof()
            self._await_rewrite()

    def _await_rewrite(self) -> None:
        while self.redis.info("persistence")["aof_rewrite_in_progress"]:
            time.sleep(0.05)

    def witness_gallery(self) -> None:
        """Notes on this host that Redis holds a gallery, so that its loss is an alarm."""
        self._witness.touch()

    def gallery_vanished(self) -> bool:
        """A new host learns it from the others. It would otherwise begin an empty gallery."""
        if self.store.head():
            return False
        return self._witness.exists() or any(
            worker.gallery is State.VANISHED for worker in workers(self.redis)
        )

    @property
    def _witness(self) -> Path:
        return self.settings.data_dir / "gallery-seen"
