"""Erasing a person from every place that holds something of them."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from redis import RedisError

from common.errors import DoorpostError, ServiceError, cause_of
from doorpost.installation import SERVICE, Installation
from doorpost.stores import damaged_files, erased_ids, joint_changes
from doorpost.stores.scrubbing import scrub, scrubbing
from events.history import erase_events
from events.publishing import outbox
from events.publishing.outbox_file import damaged_outboxes
from gallery.errors import NoSuchPersonError
from gallery.people import Person, clean_id
from records import erased_people
from records.database import pending
from records.database.backend import DatabaseError, compact, file_of
from records.database.pending import Step
from stream.worker.status import absent_hosts, workers

WORKERS_WAIT_S = 3


@dataclass(frozen=True)
class Receipt:
    person_id: str
    photos: int
    views: int
    stream_events: int
    rows: dict[str, int]
    not_reached: list[str]


def retire(host: Installation, person_ids: Iterable[str], actor: str) -> list[Person]:
    """Deletes all of their faces. Returns the people as they were."""
    people = [*map(host.store.require, person_ids)]
    with scrubbing(host):
        for person in people:
            host.collected_views.withdraw(person.person_id)
            host.store.retire(person.person_id)
            host.audit(actor, "retired a person", person.person_id)
    return people


def require_erasable(host: Installation, person_id: str) -> str:
    """Someone who is enrolled, or whose erasure has begun."""
    begun = erased_ids.tombstones(host).of(clean_id(person_id))
    return clean_id(person_id) if begun else host.store.require(person_id).person_id


def erase(host: Installation, person_id: str, actor: str) -> Receipt:
    """The tombstone comes first, so nothing new is stored. The receipt comes only at the end."""
    database = host.database
    with joint_changes.turn(host, "erase"), joint_changes.marked(host, "erase"):
        try:
            with database.begin() as connection:
                stones = erased_people.all_tombstones(connection, host.redis)
                pending.add(connection, [Step("erase", person_id, {"actor": actor})])
                erased_people.sync_tombstones(
                    connection, host.redis, [stones.new(person_id, host.clock.now().likely_ms)]
                )
            return _work_off(host)[person_id]
        except (DatabaseError, DoorpostError, OSError, RedisError) as error:
            raise ServiceError(
                f"The erasure is not finished: {cause_of(error)}. Mend that and repeat it. "
                "A running service also goes on trying."
            ) from None


def finish(host: Installation) -> None:
    """Also for those whom a tombstone bars, and whom a failover or a race has brought back."""
    with joint_changes.turn(host, "erase"), joint_changes.marked(host, "erase"):
        steps = [Step("erase", who, {"actor": SERVICE}) for who in strays(host)]
        with host.database.begin() as connection:
            begun = {step.person_id for step in pending.steps(connection, "erase")}
            pending.add(connection, [step for step in steps if step.person_id not in begun])
        _work_off(host)


def strays(host: Installation) -> set[str]:
    """Those who are erased, and whom the gallery or the database still holds."""
    stones = erased_ids.tombstones(host)
    if not any(stone.stands for stone in stones.all()):
        return set()
    with host.database.connect() as connection:
        found = set(
            filter(stones.stands, erased_people.stored_ids(connection) | host.store.person_ids())
        )
    # Someone who was enrolled anew, while Redis had lost their tombstone, is no stray.
    anew = {
        who
        for who in found
        if (person := host.store.person(who)) and person.face_changes_s
        if all(1000 * person.face_changes_s[0] > stone.erased_ms for stone in stones.of(who))
    }
    erased_ids.readmit(host, anew)
    return found - anew


def clear_redis(host: Installation, person_id: str) -> Receipt:
    views, photos = host.collected_views.withdraw(person_id), 0
    with suppress(NoSuchPersonError):
        photos = len(host.store.erase(person_id).photo_ids)
    behind = _await_workers(host)
    host.store.strike_from_log(person_id)
    left = [f"Worker {name} is behind. It forgets them once it reaches Redis." for name in behind]
    return Receipt(person_id, photos, views, erase_events(host.redis, person_id), {}, left)


def _work_off(host: Installation) -> dict[str, Receipt]:
    with host.database.begin() as connection:
        stones, steps = (
            erased_people.sync_tombstones(connection, host.redis),
            pending.steps(connection, "erase"),
        )
    # Someone who has been enrolled anew meanwhile stays.
    actors = {who: s.detail["actor"] for s in steps if (who := s.person_id) and stones.stands(who)}
    receipts = {}
    for person_id in actors:
        receipt = clear_redis(host, person_id)
        outbox.forget(host.outbox_dir, person_id)
        with host.database.begin() as connection:
            rows = erased_people.delete_person(connection, person_id)
            # Their own step has gone with their rows. This one stands for the files.
            pending.add(connection, [Step("erase")])
            host.audit(actors[person_id], "erased a person", connection=connection)
        counts = {table: count for table, count in rows.items() if count and table != "pending"}
        left = receipt.not_reached + _out_of_reach(host)
        receipts[person_id] = replace(receipt, rows=counts, not_reached=left)
    erased_ids.keep_copy(host, stones)
    scrub(host)
    compact(host.database)
    with host.database.begin() as connection:
        pending.clear(connection, "erase")
    return receipts


def _out_of_reach(host: Installation) -> list[str]:
    left = [
        f"The host {name} is offline. Its outbox is cleared when Doorpost next runs there."
        for name in absent_hosts(host.redis)
    ]
    aside = [*damaged_outboxes(host.outbox_dir), *damaged_files.folders(host)]
    left += [f"{path} is damaged, and cannot be cleared. Delete it." for path in aside]
    if not host.embedded:
        left.append("Redis keeps deleted data in its files until it next rewrites them.")
    if not file_of(host.database):
        left.append("The database keeps deleted rows in its files until it next cleans them.")
    if host.settings.webhooks or host.settings.mqtt:
        left.append("What was sent to webhooks or MQTT is with their receivers.")
    left.append("Backups, exports and trained packs stay as they are; `restore` erases them again.")
    return left


def _await_workers(host: Installation) -> list[str]:
    """One that is behind goes on naming the person, and must reload once their entries are gone."""
    head, deadline_s = host.store.head(), time.monotonic() + WORKERS_WAIT_S
    while True:
        behind = [w.name for w in workers(host.redis) if head and w.gallery_serial < head.serial]
        if not behind or time.monotonic() > deadline_s:
            return behind
        time.sleep(0.05)
