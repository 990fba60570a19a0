"""The packs that the gallery uses, kept in Redis so that every host can fetch them by checksum."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from redis import Redis
from redis.client import Pipeline

from engine.errors import EngineError
from engine.packs.manifest import Manifest, Weights
from engine.packs.store import Pack, PackStore
from gallery.head import Head, Model
from gallery.people import parse_record
from gallery.store import HEAD

MANIFESTS = "doorpost:packs:manifests"
ARRIVING = "doorpost:packs:arriving"
"""The manifests of packs that are being published, and that the gallery does not name yet."""

FILE = "doorpost:packs:file:{sha256}"
CHUNK_BYTES = 1 << 20
UPLOAD_S = 3600


class SharedPacks:
    """Publishes packs to Redis, and opens them from there on any host."""

    def __init__(self, redis: Redis, pack_store: PackStore) -> None:
        self._redis = redis
        self._pack_store = pack_store

    def publish(self, pack: Pack) -> None:
        """Uploads a pack. It is marked as arriving first, so that `drop_unused` spares it."""
        manifest = pack.manifest
        with self._redis.pipeline() as pipe:
            pipe.hset(ARRIVING, manifest.edition, manifest.model_dump_json())
            pipe.expire(ARRIVING, UPLOAD_S)
            pipe.execute()
        self._upload(manifest.detector, pack.detector_path)
        self._upload(manifest.embedder, pack.embedder_path)
        self._redis.hset(MANIFESTS, manifest.edition, manifest.model_dump_json())

    def holds(self, model: Model) -> bool:
        """Whether this edition of the model has been published."""
        return self._redis.hexists(MANIFESTS, model.edition)

    def manifest(self, model: Model) -> Manifest:
        """The published manifest, or else this host's own, as for a gallery never swapped."""
        if stored := self._redis.hget(MANIFESTS, model.edition):
            return parse_record(Manifest, stored)
        manifest = self._pack_store.manifest(model.pack)
        if manifest.model_id != model.model_id:
            raise EngineError(
                f"The gallery holds templates of {model.model_id}, but this host's pack "
                f"{model.pack} is {manifest.model_id}. Add it from the same files."
            )
        return manifest

    def open(self, model: Model) -> Pack:
        manifest = self.manifest(model)
        if not self.holds(model):
            return self._pack_store.open(model.pack)
        detector, embedder = (
            self._pack_store.shared_copy(weights, partial(chunks_of, self._redis, weights))
            for weights in (manifest.detector, manifest.embedder)
        )
        return Pack(manifest, detector, embedder, self._pack_store.cache_dir)

    def drop_unused(self) -> None:
        """Deletes the packs in Redis that the gallery does not use, except those still arriving."""

        def drop(pipe: Pipeline) -> None:
            head = Head.parse(pipe.get(HEAD))
            stored: Any = pipe.hgetall(MANIFESTS)
            arriving: Any = pipe.hgetall(ARRIVING)
            used = {model.edition.encode() for model in head.models} if head else set(stored)
            kept = arriving | {edition: stored[edition] for edition in used & stored.keys()}
            pipe.multi()
            for sha256 in _checksums(stored.values()) - _checksums(kept.values()):
                pipe.unlink(FILE.format(sha256=sha256))
            for edition in stored.keys() - kept.keys():
                pipe.hdel(MANIFESTS, edition)
            for edition in arriving.keys() & used:
                pipe.hdel(ARRIVING, edition)

        self._redis.transaction(drop, HEAD, MANIFESTS, ARRIVING)

    def drop_unused_copies(self) -> None:
        """Deletes this host's copies of files that Redis no longer holds."""
        self._pack_store.drop_shared_copies(
            lambda sha256: not self._redis.exists(FILE.format(sha256=sha256))
        )

    def _upload(self, weights: Weights, path: Path) -> None:
        """Uploads in chunks, so that Redis goes on serving. The key appears only once whole."""
        key, draft = FILE.format(sha256=weights.sha256), FILE.format(sha256=f"draft-{uuid4()}")
        if self._redis.exists(key):
            return
        with path.open("rb") as file, self._redis.pipeline() as pipe:
            while chunk := file.read(CHUNK_BYTES):
                pipe.rpush(draft, chunk)
                pipe.expire(draft, UPLOAD_S)
                pipe.execute()
            pipe.rename(draft, key)
            pipe.persist(key)
            pipe.execute()


def chunks_of(redis: Redis, weights: Weights) -> Iterator[bytes]:
    key = FILE.format(sha256=weights.sha256)
    for number in range(redis.llen(key)):
        chunk: Any = redis.lindex(key, number)
        yield chunk or b""


def _checksums(records: Iterable[bytes]) -> set[str]:
    manifests = map(Manifest.model_validate_json, records)
    return {weights.sha256 for each in manifests for weights in (each.detector, each.embedder)}
