"""What a command works on: the settings, the packs on this host, and Redis."""

import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from redis import Redis, RedisError

from doorpost.connection import COMMAND_TIMEOUT_S, connect, without_password
from doorpost.embedded import EmbeddedRedis
from doorpost.errors import ServiceError, UsageError
from doorpost.settings import Settings
from engine.networks import Engine
from engine.packs import DEFAULT_PACK, Pack, PackShelf
from gallery import gpu
from gallery.replica import Replica
from gallery.store import GalleryStore, Model
from stream.cameras import read_secret


@dataclass(frozen=True)
class Installation:
    settings: Settings
    timeout_s: float = COMMAND_TIMEOUT_S

    @contextmanager
    def opened(self) -> Iterator["Installation"]:
        """Keeps the embedded Redis running, if that is the one in use."""
        self.settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        with ExitStack() as stack:
            if self.embedded:
                stack.enter_context(self.embedded.in_use())
            stack.callback(self.redis.close)
            try:
                yield self
            except RedisError as error:
                raise ServiceError(
                    f"Redis at {without_password(self.redis_url)} failed: {error} "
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
            password = read_secret(path) if path and not self.embedded else None
        except ValueError as error:
            raise UsageError(f"redis_password_file: {error}.") from None
        return connect(self.redis_url, self.timeout_s, password)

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

    def active_pack_name(self) -> str:
        head = self.store.head()
        return head.model.pack if head else DEFAULT_PACK

    def active_pack(self) -> Pack:
        """The pack that the gallery's templates were made with."""
        head = self.store.head()
        pack = self.shelf.open(head.model.pack if head else DEFAULT_PACK)
        if head and head.model != Model.of(pack.manifest):
            raise ServiceError(
                f"The gallery holds templates of {head.model.model_id}, but this host's pack "
                f"{head.model.pack} is {pack.manifest.model_id}. Add it from the same files."
            )
        return pack

    def engine(self, pack_name: str | None = None) -> Engine:
        pack = self.shelf.open(pack_name) if pack_name else self.active_pack()
        return Engine.load(pack, self.settings.engine)

    def replica(self, engine: Engine, sites: Collection[str] | None) -> Replica:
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
        return self._witness.exists() and self.store.head() is None

    @property
    def _witness(self) -> Path:
        return self.settings.data_dir / "gallery-seen"
