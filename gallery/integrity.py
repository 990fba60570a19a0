"""Reading the whole gallery, to find what Redis has loaded wrongly or lost."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import ValidationError
from redis import Redis, ResponseError

from engine.errors import PhotoError
from engine.packs.manifest import Manifest
from gallery.errors import DamagedGalleryError
from gallery.head import Head, Model
from gallery.models.shared_packs import MANIFESTS, chunks_of
from gallery.people import Person
from gallery.store import (
    CHECKSUM,
    PHOTOS,
    GalleryStore,
    Outdated,
    checksum,
    photos_in,
    retry_if_outdated,
    templates_key,
    unpacked,
)

PEOPLE_AT_ONCE = 50


def find_damage(redis: Redis) -> str | None:
    """Reads the whole gallery, and describes the first fault that it finds. None if it is sound."""
    store = GalleryStore(redis)
    try:
        if (head := store.head()) is None:
            return None
        people, counts = store.people(), store.count_templates()
        store.permits()
        if store.head() == head:
            for site, count in counts.items():
                if count != sum(len(each.photo_ids) for each in people if site in each.sites):
                    return f"people of the site {site} are missing"
        if (fault := _pack_damage(redis, head)) and store.head() == head:
            return fault
        ids = [person.person_id for person in people]
        for start in range(0, len(ids), PEOPLE_AT_ONCE):
            if fault := _damage_among(store, ids[start : start + PEOPLE_AT_ONCE]):
                return f"{fault}. If nothing else is damaged, retire them and enrol them again"
    except (DamagedGalleryError, UnicodeDecodeError, ValidationError):
        return "a record cannot be read"
    except ResponseError as error:
        if str(error).startswith("WRONGTYPE"):
            return "a key has been overwritten"
        raise
    return None


def _pack_damage(redis: Redis, head: Head) -> str | None:
    records: Any = redis.hmget(MANIFESTS, [model.edition for model in head.models])
    for manifest in map(Manifest.model_validate_json, filter(None, records)):
        for weights in (manifest.detector, manifest.embedder):
            digest = hashlib.sha256()
            for chunk in chunks_of(redis, weights):
                digest.update(chunk)
            if digest.hexdigest() != weights.sha256:
                return f"a file of the pack {manifest.name} has changed"
    return None


@retry_if_outdated
def _damage_among(store: GalleryStore, person_ids: Sequence[str]) -> str | None:
    if (head := store.head()) is None:
        return None
    people = store.people(person_ids)
    with store.redis.pipeline(transaction=False) as pipe:
        for person in people:
            pipe.hgetall(PHOTOS.format(person_id=person.person_id))
            for site in person.sites:
                pipe.hget(templates_key(head.active, site), person.person_id)
        replies = iter(pipe.execute())
    for person in people:
        photo_fields, blobs = next(replies), [next(replies) for _ in person.sites]
        if fault := _person_damage(person, photo_fields, blobs, head.active):
            # What looks like a fault may be a change that was made while we read.
            if store.head() != head:
                raise Outdated
            return fault
    return None


def _person_damage(
    person: Person, photo_fields: Mapping[bytes, bytes], blobs: Sequence[bytes | None], model: Model
) -> str | None:
    try:
        for photo in photos_in(photo_fields, person):
            stored = photo_fields.get(f"{photo.photo_id}:{CHECKSUM}".encode())
            if stored is None:
                photo.aligned_bgr()
            elif int(stored) != checksum(photo):
                return f"a photo of {person.person_id} has changed"
        for blob in blobs:
            lengths = np.linalg.norm(unpacked(blob, model).astype(float), axis=1)
            if len(lengths) != len(person.photo_ids) or not (abs(lengths - 1) <= 0.01).all():
                return f"a template of {person.person_id} has changed, or is missing"
    except (PhotoError, ValueError):
        return f"a photo or a template of {person.person_id} cannot be read"
    return None
