"""Reading the whole gallery, to find what Redis has loaded wrongly or lost."""

import hashlib
from typing import Any

import numpy as np
from pydantic import ValidationError
from redis import Redis, ResponseError

from engine.errors import PhotoError
from engine.packs.manifest import Manifest
from gallery.errors import DamagedGalleryError
from gallery.head import Head
from gallery.models.shared_packs import MANIFESTS, chunks_of
from gallery.people import Person
from gallery.store import CHECKSUM, PHOTOS, GalleryStore, Outdated, checksum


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
        for person in people:
            # What looks like a fault may be a change that was made while we read.
            while fault := _person_damage(redis, head, person):
                if (again := store.head()) is None:
                    return None
                if again == head:
                    return f"{fault}. If nothing else is damaged, retire them and enrol them again"
                head, person = again, store.person(person.person_id) or Person("")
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


def _person_damage(redis: Redis, head: Head, person: Person) -> str | None:
    store, key = GalleryStore(redis), PHOTOS.format(person_id=person.person_id)
    try:
        for photo in store.photos(person):
            stored: Any = redis.hget(key, f"{photo.photo_id}:{CHECKSUM}")
            if stored is None:
                photo.aligned_bgr()
            elif int(stored) != checksum(photo):
                return f"a photo of {person.person_id} has changed"
        for site in person.sites:
            [rows] = store.templates(head.active, site, [person.person_id])
            lengths = np.linalg.norm(rows.astype(float), axis=1)
            if len(rows) != len(person.photo_ids) or not np.allclose(lengths, 1, atol=0.01):
                return f"a template of {person.person_id} has changed, or is missing"
    except (PhotoError, Outdated, ValueError):
        return f"a photo or a template of {person.person_id} cannot be read"
    return None
