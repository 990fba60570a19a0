"""Retiring a person, which deletes their face, and erasing them, which deletes everything."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from redis import RedisError

from common.errors import DoorpostError, ServiceError, cause_of
from doorpost.actions import stored_backups
from doorpost.installation import SERVICE, Installation
from doorpost.settings import NO_SINKS
from doorpost.stores import damaged_files, erased_ids, joint_changes
from doorpost.stores.scrubbing import scrub, scrubbing
from events.history import erase_events
from events.publishing import outbox
from events.publishing.outbox_file import damaged_outboxes
from gallery.errors import NoSuchPersonError
from gallery.people import Person, clean_id
from records import erased_people
from records.database import pending, wiping
from records.database.backend import DatabaseError, file_of
from records.database.pending import Step
from records.recorder import store_events
from stream.worker.status import absent_hosts, wait_for_workers

WORKERS_WAIT_S = 3


@dataclass(frozen=True)
class Receipt:
    person_id: str
    photos: int
    views: int
    stream_events: int
    rows: dict[str, int]
    not_reached: list[str]


def retire(host: Installation, actor: str, person_ids: Iterable[str]) -> list[Person]:
    """Deletes their photos, views and templates. Returns the people as they were."""
    people = [*map(host.gallery.require, person_ids)]
    with scrubbing(host):
        for person in people:
            with host.audited(actor, "retired a person", person.person_id):
                host.collected_views.withdraw(person.person_id)
                host.gallery.retire(person.person_id)
    return people


def require_erasable(host: Installation, person_id: str) -> str:
    """Returns the id as it is stored, if the person is enrolled or their erasure has begun."""
    begun = erased_ids.all_tombstones(host).of(clean_id(person_id))
    return clean_id(person_id) if begun else host.gallery.require(person_id).person_id


def erase(host: Installation, actor: str, person_id: str) -> Receipt:
    """Writes a tombstone first, so that nothing new is stored, and gives the receipt last."""
    person_id = require_erasable(host, person_id)
    with joint_changes.running(host, "erase"):
        try:
            with host.database.begin() as connection:
                tombstones = erased_people.all_tombstones(connection, host.redis)
                pending.add(connection, [Step("erase", person_id, {"actor": actor})])
                erased_people.sync_tombstones(
                    connection, host.redis, [tombstones.new(person_id, host.clock.now().likely_ms)]
                )
            return _run_pending_steps(host)[person_id]
        except (DatabaseError, DoorpostError, OSError, RedisError) as error:
            raise ServiceError(
                f"The erasure is not finished: {cause_of(error)}. Put that right, and erase "
                "them again. A running service also goes on trying."
            ) from None


def finish(host: Installation) -> None:
    """Finishes interrupted erasures. If a failover has brought someone back, erases them again."""
    with joint_changes.running(host, "erase"):
        steps = [Step("erase", who, {"actor": SERVICE}) for who in erased_but_stored(host)]
        with host.database.begin() as connection:
            begun = {step.person_id for step in pending.steps(connection, "erase")}
            pending.add(connection, [step for step in steps if step.person_id not in begun])
        _run_pending_steps(host)


def erased_but_stored(host: Installation) -> set[str]:
    """The ids that have a tombstone, and that the gallery or the database still holds."""
    tombstones = erased_ids.all_tombstones(host)
    if not any(tombstone.stands for tombstone in tombstones.all()):
        return set()
    with host.database.connect() as connection:
        stored = erased_people.stored_ids(connection) | host.gallery.person_ids()
    found = set(filter(tombstones.stands, stored))

    def was_enrolled_again(person_id: str) -> bool:
        """Whether their first photo is newer than the erasure, so someone meant them to return."""
        person = host.gallery.person(person_id)
        if person is None or not person.face_changes_s:
            return False
        first_photo_ms = 1000 * person.face_changes_s[0]
        return all(first_photo_ms > each.erased_ms for each in tombstones.of(person_id))

    enrolled_again = set(filter(was_enrolled_again, found))
    erased_ids.allow_again(host, enrolled_again)
    return found - enrolled_again


def clear_redis(host: Installation, person_id: str) -> Receipt:
    """Deletes the person from the gallery, its change log and the streams."""
    views, photos = host.collected_views.withdraw(person_id), 0
    with suppress(NoSuchPersonError):
        photos = len(host.gallery.erase(person_id).photo_ids)
    # A worker that has yet to read their log entries would have to reload the whole gallery.
    serial = head.serial if (head := host.gallery.head()) else 0
    behind = wait_for_workers(host.redis, lambda each: each.gallery_serial < serial, WORKERS_WAIT_S)
    host.gallery.delete_from_log(person_id)
    left = [f"Worker {name} is behind. It forgets them once it reaches Redis." for name in behind]

    def record(hinting: list[tuple[dict[str, Any], str]]) -> None:
        """The unknowns that hint at them leave the stream, maybe before the recorder reads them."""
        with host.database.begin() as connection:
            store_events(connection, host.redis, hinting)

    return Receipt(person_id, photos, views, erase_events(host.redis, person_id, record), {}, left)


def _run_pending_steps(host: Installation) -> dict[str, Receipt]:
    with host.database.begin() as connection:
        tombstones = erased_people.sync_tombstones(connection, host.redis)
        steps = pending.steps(connection, "erase")
    # Someone who has been enrolled anew meanwhile stays.
    actors = {
        who: s.detail["actor"] for s in steps if (who := s.person_id) and tombstones.stands(who)
    }
    receipts = {}
    for person_id in actors:
        receipt = clear_redis(host, person_id)
        outbox.forget(host.outbox_dir, person_id)
        with host.database.begin() as connection:
            rows = erased_people.delete_person(connection, person_id)
            # The person's step went with their rows. This one remains until the files are clean.
            pending.add(connection, [Step("erase")])
            host.audit(actors[person_id], "erased a person", connection=connection)
        counts = {table: count for table, count in rows.items() if count and table != "pending"}
        left = receipt.not_reached + _out_of_reach(host)
        receipts[person_id] = replace(receipt, rows=counts, not_reached=left)
    erased_ids.save_copy(host, tombstones)
    scrub(host)
    wiping.wipe(host.database)
    with host.database.begin() as connection:
        pending.clear(connection, "erase")
    return receipts


def _out_of_reach(host: Installation) -> list[str]:
    """The places that may still hold something of an erased person."""
    left = [
        f"The host {name} is offline. It deletes their events when Doorpost next runs there."
        for name in absent_hosts(host.redis)
    ]
    aside = [*damaged_outboxes(host.outbox_dir), *damaged_files.folders(host)]
    left += [f"{path} is damaged, and cannot be cleared. Delete it." for path in aside]
    if not host.embedded:
        left.append("Redis keeps deleted data in its files until it next rewrites them.")
    if not file_of(host.database):
        left.append("The database keeps deleted rows in its files until it next cleans them.")
    if any(getattr(host.settings, name) for name in NO_SINKS):
        left.append("What was sent to webhooks or MQTT is with their receivers.")
    if kept := stored_backups.stored(host):
        left.append(
            f"They stay in the daily backups from before ({len(kept)} here), until newer ones "
            "replace these, or an admin deletes them on the Settings page."
        )
    left.append("Backups, exports and trained packs stay as they are; `restore` erases them again.")
    return left
