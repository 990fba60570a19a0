"""The gallery in Redis. Every change commits together with its entry in the change log."""

import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar

import numpy as np
from redis import Redis, WatchError
from redis.client import Pipeline

from engine.arrays import Floats
from gallery.access import Permit
from gallery.errors import SWAP_ENDED, GalleryError, NoSuchPersonError
from gallery.head import Head, Model
from gallery.people import Person, clean_id, parse_record, with_newer_fields
from gallery.photos import StoredPhoto

HEAD = "doorpost:gallery:head"
LOG = "doorpost:gallery:log"
PEOPLE = "doorpost:gallery:people"
PERMITS = "doorpost:gallery:permits"
SITES = "doorpost:gallery:sites"
PHOTOS = "doorpost:gallery:photos:{person_id}"
TEMPLATES = "doorpost:gallery:templates:{model_id}:{site}"
LEARNT = "doorpost:gallery:learnt:{model_id}"
LESSONS = "doorpost:gallery:lessons"

EVERYONE = ""
PHOTO_PARTS = ("jpeg", "landmarks")
CHECKSUM = "crc32"
LOG_LENGTH = 100_000
SCAN_COUNT = 2000

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


class Outdated(Exception):  # noqa: N818
    """The gallery changed after it was read. Read it again."""


def retry_if_outdated(attempt: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Runs the decorated function again from its start whenever it raises Outdated.

    The function must read the head before anything else in the gallery. Every change replaces the
    head, so a commit then succeeds only if all that the function read is still current.
    """

    @wraps(attempt)
    def retrying(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        while True:
            with suppress(Outdated):
                return attempt(*args, **kwargs)

    return retrying


@dataclass(frozen=True)
class Change:
    """One entry of the change log. The tokens chain it to the entry before."""

    person_id: str
    """EVERYONE if the models changed, or all learnt templates went."""
    serial: int
    token: str
    previous_token: str


class _Entry(NamedTuple):
    """A person as they are to be stored, with all of their templates and their new photos."""

    person: Person
    templates: Mapping[Model, Floats]
    added: Iterable[StoredPhoto] = ()


class GalleryStore:
    """Reads and writes the people, photos and templates in Redis."""

    def __init__(self, redis: Redis) -> None:
        self.redis = redis

    def head(self) -> Head | None:
        """The gallery's head, or None if this Redis holds no gallery."""
        return Head.parse(self.redis.get(HEAD))

    def create(self, model: Model) -> Head:
        """Starts an empty gallery, unless there is one."""
        fresh = Head(model)
        return Head.parse(self.redis.set(HEAD, fresh.dump(), nx=True, get=True)) or fresh

    def person(self, person_id: str) -> Person | None:
        record = self.redis.hget(PEOPLE, person_id)
        return parse_record(Person, record) if record else None

    def require(self, person_id: str) -> Person:
        """The person with this id, in any spelling that `clean_id` accepts, or else an error."""
        if person := self.person(clean_id(person_id)):
            return person
        raise NoSuchPersonError.of(person_id)

    def people(self, person_ids: Iterable[str] | None = None) -> list[Person]:
        """Those of these people who exist, or everyone, in the order of their ids."""
        records: Any
        if person_ids is None:
            by_id = dict(self.redis.hscan_iter(PEOPLE, count=SCAN_COUNT))
            records = [by_id[key] for key in sorted(by_id)]
        else:
            ids = sorted(person_ids)
            records = self.redis.hmget(PEOPLE, ids) if ids else []
        return [parse_record(Person, record) for record in records if record is not None]

    def names(self, person_ids: Iterable[str]) -> dict[str, str | None]:
        """The name of each of these people who exists."""
        return {person.person_id: person.name for person in self.people(person_ids)}

    def permits(self, person_ids: Sequence[str] | None = None) -> dict[str, Permit]:
        """The permits of these people, or of everyone. Default permits are left out."""
        records: Any
        if person_ids is None:
            records = [
                (key.decode(), each)
                for key, each in self.redis.hscan_iter(PERMITS, count=SCAN_COUNT)
            ]
        else:
            records = zip(person_ids, self.redis.hmget(PERMITS, person_ids), strict=True)
        return {key: parse_record(Permit, each) for key, each in records if each}

    def person_ids(self) -> set[str]:
        keys: Any = self.redis.hkeys(PEOPLE)
        return {key.decode() for key in keys}

    def count_people(self) -> int:
        return self.redis.hlen(PEOPLE)

    def sites(self) -> list[str]:
        return sorted(self.count_templates())

    def count_templates(self) -> dict[str, int]:
        """The number of templates at each site that anyone has ever belonged to."""
        counts: Any = self.redis.hgetall(SITES)
        return {site.decode(): int(count) for site, count in counts.items()}

    def photos(self, person: Person) -> list[StoredPhoto]:
        """The person's stored photos. Raises Outdated if their record has changed meanwhile."""
        fields: Any = self.redis.hgetall(PHOTOS.format(person_id=person.person_id))
        if person.photo_ids and self.person(person.person_id) != person:
            raise Outdated
        return photos_in(fields, person)

    def templates(self, model: Model, site: str, person_ids: Sequence[str]) -> list[Floats]:
        """An array of (photos, dimensions) for each person, empty if they have none here."""
        blobs: Any = self.redis.hmget(templates_key(model, site), person_ids)
        return [unpacked(blob, model) for blob in blobs]

    def scan_templates(self, model: Model, site: str) -> Iterator[tuple[str, bytes]]:
        """Everyone's packed templates. Redis may repeat a person."""
        for person_id, blob in self.redis.hscan_iter(templates_key(model, site), count=SCAN_COUNT):
            yield person_id.decode(), blob

    def changes_after(self, serial: int, limit: int) -> list[Change]:
        entries: Any = self.redis.xrange(LOG, f"{serial + 1}-0", count=limit)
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
        self,
        head: Head,
        person: Person,
        templates: Mapping[Model, Floats],
        added: Iterable[StoredPhoto] = (),
    ) -> None:
        """Stores a person with all of their templates of each model, or raises Outdated."""
        self._put_all(head, [_Entry(person, templates, added)])

    def add_candidate_templates(self, model: Model, templates: Mapping[Person, Floats]) -> None:
        """Stores templates of the candidate model, except for people who have changed meanwhile.

        Nothing goes into the change log, because no replica follows a candidate.
        """

        def write(pipe: Pipeline) -> None:
            head = Head.parse(pipe.get(HEAD))
            if head is None or head.candidate != model:
                raise GalleryError(SWAP_ENDED)
            unchanged = [person for person in templates if self.person(person.person_id) == person]
            pipe.multi()
            for person in unchanged:
                _set_templates(pipe, model, person, templates[person])

        self.redis.transaction(write, HEAD)

    def is_complete(self, model: Model, like: Model) -> bool:
        """Whether at every site as many people have templates of `model` as of `like`."""
        return all(
            self.redis.hlen(templates_key(model, site))
            == self.redis.hlen(templates_key(like, site))
            for site in self.sites()
        )

    @retry_if_outdated
    def change_models(self, change: Callable[[Head], Head]) -> Head:
        """Changes the models' roles. A model left with none loses its templates in that commit."""
        head = self._required_head()
        after = change(head)
        dropped = set(head.models) - set(after.models)
        keys = [templates_key(model, site) for model in dropped for site in self.sites()]
        with self._committing(head, [EVERYONE], after) as pipe:
            if keys:
                pipe.unlink(*keys)
            if after.active != head.active:
                _drop_learnt(pipe, head, EVERYONE)
        return after

    @retry_if_outdated
    def forget_learnt(self, person_id: str) -> None:
        """Deletes the learnt template of one person, or of EVERYONE. They may learn another."""
        head = self.head()
        if head and (
            person_id == EVERYONE or self.redis.hexists(learnt_key(head.active), person_id)
        ):
            with self._committing(head, [person_id]) as pipe:
                _drop_learnt(pipe, head, person_id)

    def update(
        self, person_id: str, change: Callable[[Person], Person], *, create: bool = False
    ) -> Person:
        """Changes a person's record and returns the new one. `change` may drop photos but add none.

        With `create`, an unknown id starts from a blank record instead of raising an error.
        """
        return self.update_all({person_id: change}, create=create)[0]

    @retry_if_outdated
    def update_all(
        self, changes: Mapping[str, Callable[[Person], Person]], *, create: bool = False
    ) -> list[Person]:
        """As `update`, for several people in one commit."""
        head = self._required_head()
        known = {person.person_id: person for person in self.people(changes)}
        people = [
            known.get(who) or (Person(who) if create else self.require(who)) for who in changes
        ]
        stored = {model: self._own_templates(model, people) for model in head.models}
        entries = []
        for number, (before, change) in enumerate(zip(people, changes.values(), strict=True)):
            after = change(before)
            kept_rows = [before.photo_ids.index(photo_id) for photo_id in after.photo_ids]
            templates = {
                model: vectors[number][kept_rows]
                for model, vectors in stored.items()
                if len(vectors[number]) == len(before.photo_ids)  # or a swap has yet to reach them
            }
            entries.append(_Entry(after, templates))
        self._put_all(head, entries)
        return [entry.person for entry in entries]

    @retry_if_outdated
    def retire(self, person_id: str) -> Person:
        """Deletes the face and keeps the record. Returns the person as they were."""
        head, person = self._head_and_person(person_id)
        retired = replace(person.with_photos(()), retired_s=person.retired_s or time.time())
        self.put(head, retired, {})
        return person

    @retry_if_outdated
    def erase(self, person_id: str) -> Person:
        """Deletes the face and the record. Returns the person as they were."""
        head, person = self._head_and_person(person_id)
        with self._committing(head, [person.person_id]) as pipe:
            _drop_templates_and_permit(pipe, head, person)
            _drop_learnt(pipe, head, person.person_id)
            pipe.delete(PHOTOS.format(person_id=person.person_id))
            pipe.hdel(PEOPLE, person.person_id)
        return person

    def delete_from_log(self, person_id: str) -> None:
        """Deletes the log entries that name someone. A replica that still needs them reloads."""
        changes = self.changes_after(0, limit=2 * LOG_LENGTH)
        if theirs := [f"{each.serial}-0" for each in changes if each.person_id == person_id]:
            self.redis.xdel(LOG, *theirs)

    def _required_head(self) -> Head:
        if head := self.head():
            return head
        raise GalleryError("Redis holds no gallery. Enrol someone, or restore Redis's data.")

    def _head_and_person(self, person_id: str) -> tuple[Head, Person]:
        """Where there is no gallery at all, the error still says that nobody has the id."""
        head, person = self.head(), self.require(person_id)
        return head or self._required_head(), person

    def _own_templates(self, model: Model, people: Sequence[Person]) -> list[Floats]:
        with self.redis.pipeline(transaction=False) as pipe:
            for person in people:
                pipe.hget(templates_key(model, person.sites[0]), person.person_id)
            return [unpacked(blob, model) for blob in pipe.execute()]

    def _put_all(self, head: Head, entries: Sequence[_Entry]) -> None:
        ids = [entry.person.person_id for entry in entries]
        records: Any = self.redis.hmget(PEOPLE, ids)
        permits: Any = self.redis.hmget(PERMITS, ids)
        with self._committing(head, ids) as pipe:
            for entry, record, permit in zip(entries, records, permits, strict=True):
                _replace_person(pipe, head, entry, record, permit)

    @contextmanager
    def _committing(
        self, head: Head, person_ids: Sequence[str], changed: Head | None = None
    ) -> Iterator[Pipeline]:
        """Applies the block's commands, logs a change for each id and moves the head, atomically.

        Raises Outdated if `head` is no longer current. `changed` is the head with new models.
        """
        with self.redis.pipeline() as pipe:
            pipe.watch(HEAD)  # type: ignore[no-untyped-call]
            if Head.parse(stored := pipe.get(HEAD)) != head:
                raise Outdated
            pipe.multi()
            yield pipe
            after, previous = changed or head, head.token
            for person_id in person_ids:
                after = after.next()
                entry: Any = {"person_id": person_id, "token": after.token, "previous": previous}
                pipe.xadd(LOG, entry, id=f"{after.serial}-0", maxlen=LOG_LENGTH)
                previous = after.token
            pipe.set(HEAD, with_newer_fields(stored, after.dump()))
            try:
                pipe.execute()
            except WatchError:
                raise Outdated from None


def checksum(photo: StoredPhoto) -> int:
    """A CRC of the photo, since Redis would load a damaged append-only file unnoticed."""
    return zlib.crc32(photo.cutout_jpeg + photo.landmarks)


def photos_in(fields: Mapping[bytes, bytes], person: Person) -> list[StoredPhoto]:
    """From the fields of the person's hash of photos."""
    return [
        StoredPhoto(key, *(fields.get(f"{key}:{part}".encode(), b"") for part in PHOTO_PARTS))
        for key in person.photo_ids
    ]


def learnt_key(model: Model) -> str:
    return LEARNT.format(model_id=model.model_id)


def templates_key(model: Model, site: str) -> str:
    return TEMPLATES.format(model_id=model.model_id, site=site)


def unpacked(blob: bytes | None, model: Model) -> Floats:
    return np.frombuffer(blob or b"", "<f4").reshape(-1, model.dimensions)


def _replace_person(
    pipe: Pipeline, head: Head, entry: _Entry, old_record: Any, old_permit: Any
) -> None:
    person, photos_key = entry.person, PHOTOS.format(person_id=entry.person.person_id)
    if old_record:
        before = parse_record(Person, old_record)
        _drop_templates_and_permit(pipe, head, before)
        if not person.keeps_learnt_template(before):
            _drop_learnt(pipe, head, person.person_id)
        for photo_id in set(before.photo_ids) - set(person.photo_ids):
            pipe.hdel(photos_key, *(f"{photo_id}:{part}" for part in (*PHOTO_PARTS, CHECKSUM)))
    for photo in entry.added:
        pipe.hset(photos_key, f"{photo.photo_id}:jpeg", photo.cutout_jpeg)
        pipe.hset(photos_key, f"{photo.photo_id}:landmarks", photo.landmarks)
        pipe.hset(photos_key, f"{photo.photo_id}:{CHECKSUM}", checksum(photo))
    for model, vectors in entry.templates.items():
        _set_templates(pipe, model, person, vectors)
    for site in person.sites:
        pipe.hincrby(SITES, site, len(person.photo_ids))
    pipe.hset(PEOPLE, person.person_id, with_newer_fields(old_record, person.dump(), "permit"))
    if (permit := with_newer_fields(old_permit, person.permit.dump())) != Permit().dump():
        pipe.hset(PERMITS, person.person_id, permit)


def _set_templates(pipe: Pipeline, model: Model, person: Person, vectors: Floats) -> None:
    for site in person.sites if len(vectors) else ():
        pipe.hset(templates_key(model, site), person.person_id, vectors.astype("<f4").tobytes())


def _drop_templates_and_permit(pipe: Pipeline, head: Head, person: Person) -> None:
    """Deletes all that workers load of a person, and lowers their sites' counts."""
    pipe.hdel(PERMITS, person.person_id)
    for site in person.sites:
        pipe.hincrby(SITES, site, -len(person.photo_ids))
        for model in head.models:
            pipe.hdel(templates_key(model, site), person.person_id)


def _drop_learnt(pipe: Pipeline, head: Head, person_id: str) -> None:
    key = learnt_key(head.active)
    if person_id == EVERYONE:
        pipe.unlink(key, LESSONS)
    else:
        pipe.hdel(key, person_id)
        pipe.zrem(LESSONS, person_id)
