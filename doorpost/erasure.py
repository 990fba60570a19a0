"""Erasing a person from every place that holds something of them."""

import time
from dataclasses import dataclass

from doorpost.installation import Installation
from events import outbox
from events.history import erase_events
from gallery.people import GalleryError, Person, clean_id
from records import erased
from records.database import compact, now_ms
from stream.status import absent_hosts, workers

WORKERS_WAIT_S = 3


@dataclass(frozen=True)
class Receipt:
    person_id: str
    photos: int
    views: int
    stream_events: int
    rows: dict[str, int]
    not_reached: list[str]


def retire(host: Installation, person_id: str) -> Person:
    """Deletes all of the face. Returns the person as they were."""
    host.collection.withdraw(person_id)
    return host.store.retire(person_id)


def require_erasable(host: Installation, person_id: str) -> str:
    """Someone who is enrolled, or whose erasure has begun."""
    with host.database.connect() as connection:
        begun = erased.everywhere(connection, host.redis).of(clean_id(person_id))
    return clean_id(person_id) if begun else host.store.require(person_id).person_id


def erase(host: Installation, person_id: str) -> Receipt:
    """The tombstone comes first, so nothing new is stored, and a repeat finishes what was begun."""
    with host.database.begin() as connection:
        stone = erased.everywhere(connection, host.redis).new(person_id, now_ms())
        erased.spread(connection, host.redis, [stone])
    views = host.collection.withdraw(person_id)
    try:
        photos = len(host.store.erase(person_id).photo_ids)
    except GalleryError:
        photos = 0
    behind = _await_workers(host)
    host.store.strike_from_log(person_id)
    stream_events = erase_events(host.redis, person_id)
    with host.database.begin() as connection:
        rows = erased.delete_person(connection, person_id)
    outbox.forget(host.outbox_dir, person_id)
    host.scrub()
    compacted = compact(host.database)

    left = [f"Worker {name} is behind. It forgets them once it reaches Redis." for name in behind]
    left += [
        f"The host {name} is offline. Its outbox is cleared when a worker next runs there."
        for name in absent_hosts(host.redis)
    ]
    left += [
        f"{path} is damaged, and cannot be cleared."
        for path in host.outbox_dir.glob(f"*{outbox.DAMAGED}")
    ]
    if not host.embedded:
        left.append("Redis keeps deleted data in its files until it next rewrites them.")
    if not compacted:
        left.append("The database keeps deleted rows in its files until it next cleans them.")
    if host.settings.webhooks or host.settings.mqtt:
        left.append("What was sent to webhooks or MQTT is with their receivers.")
    left.append("Backups, exports and trained packs stay as they are; `restore` erases them again.")
    return Receipt(
        person_id, photos, views, stream_events, {k: n for k, n in rows.items() if n}, left
    )


def _await_workers(host: Installation) -> list[str]:
    """One that is behind goes on naming the person, and must reload once their entries are gone."""
    head, deadline_s = host.store.head(), time.monotonic() + WORKERS_WAIT_S
    while True:
        behind = [w.name for w in workers(host.redis) if head and w.gallery_serial < head.serial]
        if not behind or time.monotonic() > deadline_s:
            return behind
        time.sleep(0.05)
