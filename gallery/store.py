"""The gallery in Redis. Every change commits together with its entry in the change log."""

import json
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
from redis import Redis, WatchError
from redis.client import Pipeline

from engine.arrays import Floats
from engine.manifest import Manifest
from gallery.people import GalleryError, Person

FORMAT = 1
HEAD = "doorpost:gallery:head"
LOG = "doorpost:gallery:log"
PEOPLE = "doorpost:gallery:people"
SITES = "doorpost:gallery:sites"
PHOTOS = "doorpost:gallery:photos:{person_id}"
TEMPLATES = "doorpost:gallery:templates:{model_id}:{site}"

LOG_LENGTH = 100_000
SCAN_COUNT = 2000


class Outdated(Exception):  # noqa: N818
    """The gallery changed after it was read. Read it again."""


@dataclass(frozen=True)
class Model:
    pack: str
    model_id: str
    dimensions: int

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        return cls(manifest.name, manifest.model_id, manifest.embedder.dimensions)


@dataclass(frozen=True)
class Head:
    """The version of the gallery. The token tells apart histories that share a serial."""

    model: Model
    serial: int
    token: str


@dataclass(frozen=True)
class Change:
    person_id: str
    serial: int
    token: str
    previous_token: str


@dataclass(frozen=True)
class StoredPhoto:
    photo_id: str
    cutout_jpeg: bytes
    landmarks_xy: Floats


class GalleryStore:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    def head(self) -> Head | None:
        """None if this Redis holds no gallery."""
        return _parse_head(self._redis.get(HEAD))

    def create(self, model: Model) -> Head:
        """Starts an empty gallery, unless there is one."""
        fresh = Head(model, 0, secrets.token_hex(8))
        return _parse_head(self._redis.set(HEAD, _dump_head(fresh), nx=True, get=True)) or fresh

    def person(self, person_id: str) -> Person | None:
        record = self._redis.hget(PEOPLE, person_id)
        return _parse_person(record) if record else None

    def require(self, person_id: str) -> Person:
        if person := self.person(person_id):
            return person
        raise GalleryError(f"Nobody has the id {person_id!r}. See `doorpost people list`.")

    def people(self) -> list[Person]:
        records = dict(self._redis.hscan_iter(PEOPLE, count=SCAN_COUNT))
        return [_parse_person(records[key]) for key in sorted(records)]

    def count_people(self) -> int:
        return self._redis.hlen(PEOPLE)

    def sites(self) -> list[str]:
        return sorted(self.count_templates())

    def count_templates(self) -> dict[str, int]:
        """For each site that anyone has ever belonged to."""
        counts: Any = self._redis.hgetall(SITES)
        return {site.decode(): int(count) for site, count in counts.items()}

    def photos(self, person: Person) -> list[StoredPhoto]:
        fields: Any = self._redis.hgetall(PHOTOS.format(person_id=person.person_id))
        return [
            StoredPhoto(
                photo_id,
                fields[f"{photo_id}:jpeg".encode()],
                np.frombuffer(fields[f"{photo_id}:landmarks".encode()], "<f4").reshape(5, 2),
            )
            for photo_id in person.photo_ids
        ]

    def templates(self, model: Model, site: str, person_ids: Sequence[str]) -> list[Floats]:
        """For each person (photos, dimensions), with no rows if they have no face at the site."""
        blobs: Any = self._redis.hmget(_templates_key(model, site), person_ids)
        return [np.frombuffer(blob or b"", "<f4").reshape(-1, model.dimensions) for blob in blobs]

    def scan_templates(self, model: Model, site: str) -> Iterator[tuple[str, bytes]]:
        """Everyone's packed templates. Redis may repeat a person."""
        for person_id, blob in self._redis.hscan_iter(
            _templates_key(model, site), count=SCAN_COUNT
        ):
            yield person_id.decode(), blob

    def changes_after(self, serial: int, limit: int) -> list[Change]:
        entries: Any = self._redis.xrange(LOG, f"{serial + 1}-0", count=limit)
        return [
            Change(
                fields[b"person_id"].decode(),
                int(entry_id.partition(b"-")[0]),
                fields[b"token"].decode(),
                fields[b"previous"].decode(),
            )
            for entry_id, fields in entries
        ]

    def put(
        self, head: Head, person: Person, templates: Floats, added: Iterable[StoredPhoto] = ()
    ) -> None:
        """Stores a person with all of their templates, or raises Outdated."""
        before = self.person(person.person_id)
        photos_key = PHOTOS.format(person_id=person.person_id)

        def write(pipe: Pipeline) -> None:
            if before:
                _drop_templates(pipe, head.model, before)
                for photo_id in set(before.photo_ids) - set(person.photo_ids):
                    pipe.hdel(photos_key, f"{photo_id}:jpeg", f"{photo_id}:landmarks")
            for photo in added:
                pipe.hset(photos_key, f"{photo.photo_id}:jpeg", photo.cutout_jpeg)
                pipe.hset(photos_key, f"{photo.photo_id}:landmarks", _packed(photo.landmarks_xy))
            for site in person.sites if len(templates) else ():
                pipe.hset(_templates_key(head.model, site), person.person_id, _packed(templates))
            for site in person.sites:
                pipe.hincrby(SITES, site, len(templates))
            pipe.hset(PEOPLE, person.person_id, json.dumps(asdict(person)))

        self._commit(head, person.person_id, write)

    def retire(self, person_id: str) -> Person:
        """Deletes the face and keeps the record. Returns the person as they were."""

        def attempt(head: Head, person: Person) -> None:
            self.put(head, replace(person, photo_ids=()), np.empty(0, np.float32))

        return self._change(person_id, attempt)

    def erase(self, person_id: str) -> Person:
        """Deletes the face and the record. Returns the person as they were."""

        def attempt(head: Head, person: Person) -> None:
            def write(pipe: Pipeline) -> None:
                _drop_templates(pipe, head.model, person)
                pipe.delete(PHOTOS.format(person_id=person_id))
                pipe.hdel(PEOPLE, person_id)

            self._commit(head, person_id, write)

        return self._change(person_id, attempt)

    def strike_from_log(self, person_id: str) -> None:
        """Deletes the entries that name someone. A copy that still needs them reloads."""
        changes = self.changes_after(0, limit=2 * LOG_LENGTH)
        if theirs := [f"{each.serial}-0" for each in changes if each.person_id == person_id]:
            self._redis.xdel(LOG, *theirs)

    def start_on(self, model: Model) -> None:
        """Chooses the model of a gallery that holds no face."""
        while (head := self.create(model)).model != model:
            if any(self.count_templates().values()):
                raise GalleryError(
                    f"People are enrolled with the pack {head.model.pack}, and their templates "
                    "fit no other. Retire them first, or use a new data folder."
                )
            try:
                self._commit(head, "", lambda pipe: None, model)
            except Outdated:
                continue

    def _change(self, person_id: str, attempt: Callable[[Head, Person], None]) -> Person:
        while True:
            head, person = self.head(), self.require(person_id)
            if head is None:
                raise GalleryError(f"The key {HEAD} is missing from Redis. Restore Redis's data.")
            try:
                attempt(head, person)
            except Outdated:
                continue
            return person

    def _commit(
        self,
        head: Head,
        person_id: str,
        write: Callable[[Pipeline], None],
        model: Model | None = None,
    ) -> None:
        after = Head(model or head.model, head.serial + 1, secrets.token_hex(8))
        entry: Any = {"person_id": person_id, "token": after.token, "previous": head.token}
        with self._redis.pipeline() as pipe:
            pipe.watch(HEAD)  # type: ignore[no-untyped-call]
            if _parse_head(pipe.get(HEAD)) != head:
                raise Outdated
            pipe.multi()
            write(pipe)
            pipe.xadd(LOG, entry, id=f"{after.serial}-0", maxlen=LOG_LENGTH)
            pipe.set(HEAD, _dump_head(after))
            try:
                pipe.execute()
            except WatchError:
                raise Outdated from None


def _templates_key(model: Model, site: str) -> str:
    return TEMPLATES.format(model_id=model.model_id, site=site)


def _drop_templates(pipe: Pipeline, model: Model, person: Person) -> None:
    for site in person.sites:
        pipe.hdel(_templates_key(model, site), person.person_id)
        pipe.hincrby(SITES, site, -len(person.photo_ids))


def _packed(array: Floats) -> bytes:
    return array.astype("<f4").tobytes()


def _dump_head(head: Head) -> str:
    return json.dumps({"format": FORMAT, **asdict(head)})


def _parse_head(record: Any) -> Head | None:
    if record is None:
        return None
    fields = json.loads(record)
    if fields["format"] != FORMAT:
        raise GalleryError(
            f"The gallery has format {fields['format']}, and this Doorpost reads {FORMAT}. "
            "Upgrade Doorpost."
        )
    return Head(Model(**fields["model"]), fields["serial"], fields["token"])


def _parse_person(record: Any) -> Person:
    fields = json.loads(record)
    return Person(
        fields["person_id"], fields["name"], tuple(fields["sites"]), tuple(fields["photo_ids"])
    )
