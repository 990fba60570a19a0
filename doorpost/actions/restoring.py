"""Replacing Redis's keys, the database or both with those of a backup, or with nothing.

The keys are loaded beside the live ones first. One SQL transaction then replaces the tables and
notes what is left to do. A restore that is interrupted before that has changed nothing. After it,
the next command or the service finishes the restore.
"""

from collections.abc import Set
from contextlib import closing, suppress
from pathlib import Path

from redis import ResponseError

from common.errors import ServiceError
from doorpost.actions import alarms, erasure
from doorpost.installation import Installation
from doorpost.redis.embedded import RedisStartError
from doorpost.stores import damaged_files, erased_ids, health, joint_changes
from doorpost.stores.health import Store
from doorpost.stores.scrubbing import scrub
from events.consumer_groups import RECORDER
from events.publishing.publisher import REPLACING
from events.schema import STREAM
from events.tombstones import Tombstone, Tombstones
from gallery import migrations
from gallery.errors import GalleryError
from gallery.store import EVERYONE, PEOPLE
from records import erased_people, retention
from records.backup import staging
from records.backup.archive import Archive
from records.database import backend, integrity, pending, wiping
from records.database.backend import Transaction
from records.database.pending import Step
from records.errors import DamagedDatabaseError
from records.event_queries import has_records
from stream.worker.status import workers

BOTH: Set[Store] = {"redis", "database"}


def restore(
    host: Installation, actor: str, path: Path, *, replace: bool, stores: Set[Store] = BOTH
) -> int:
    """Erases again everyone who was erased after the backup was made, and returns their number."""
    with closing(Archive(path)) as archive:
        if not replace and _holds_data(host, stores):
            raise ServiceError("This installation holds data. Add --yes to replace it.")
        return _replace(host, archive, stores, actor)


def reset(host: Installation, actor: str, store: Store) -> None:
    """Empties a damaged or vanished store, for those who have no backup."""
    with suppress(RedisStartError):
        host.await_redis()
    if not health.find_damage(host, store):
        raise ServiceError(
            f"Nothing is wrong with the {health.STORE_NAMES[store]}, so it stays as it is."
        )
    _replace(host, None, {store}, actor)


def finish(host: Installation) -> None:
    """Finishes a restore that was interrupted, or undoes it if it had not committed."""
    with joint_changes.running(host, "restore"):
        _run_pending_steps(host)


def _holds_data(host: Installation, stores: Set[Store]) -> bool:
    try:
        host.await_redis()
        with host.database.connect() as connection:
            recorded = has_records(connection)
        return ("database" in stores and recorded) or (
            "redis" in stores and host.gallery.count_people() > 0
        )
    except (DamagedDatabaseError, RedisStartError, GalleryError, ResponseError):
        return True


def _replace(host: Installation, archive: Archive | None, stores: Set[Store], actor: str) -> int:
    _start_redis(host, stores)
    if workers(host.redis):
        raise ServiceError("Workers are running. Stop them first.")
    if "database" not in stores and (fault := health.find_damage(host, "database")):
        raise ServiceError(f"{fault} To restore both stores, leave out --only.")
    with joint_changes.running(host, "restore"):
        with suppress(DamagedDatabaseError):
            _run_pending_steps(host)  # of an earlier restore
        try:
            tombstones = _set_damaged_database_aside(host, stores)
            if "redis" in stores:
                _copy_damaged_gallery(host)
                staging.load(host.redis, archive.commands() if archive else ())
            with backend.changing_tables(host.unprepared_database) as connection:
                gone = _commit(host, connection, archive, stores, tombstones)
                action = "restored a backup" if archive else "reset a store"
                host.audit(actor, action, None, ", ".join(sorted(stores)), connection)
        except Exception:
            with suppress(Exception):
                _run_pending_steps(host)
                host.redis.srem(joint_changes.FLAGS, "restore")
            raise
        _run_pending_steps(host)
    if stores == {"redis"}:
        # The database may hold later voids, which had reset some of the backup's learnt templates.
        with suppress(GalleryError, ResponseError):  # damage is reported below
            host.gallery.forget_learnt(EVERYONE)
    if faults := [fault for store in stores if (fault := health.find_damage(host, store))]:
        raise ServiceError(f"The backup is loaded, and is damaged itself. {faults[0]}")
    return gone


def _start_redis(host: Installation, stores: Set[Store]) -> None:
    try:
        host.await_redis()
    except RedisStartError:
        # Its log does not name every kind of damage. Setting its files aside destroys nothing.
        if "redis" not in stores or host.embedded is None or alarms.full_disk(host):
            raise
        host.gallery_marker.write()
        host.embedded.set_aside(damaged_files.new_folder(host) / "redis")
        host.await_redis()


def _copy_damaged_gallery(host: Installation) -> None:
    """Keeps a copy of a damaged gallery, since most of it may still be good."""
    if host.embedded and health.find_damage(host, "redis") and host.redis.exists(PEOPLE):
        host.embedded.copy_files(damaged_files.new_folder(host) / "redis")


def _set_damaged_database_aside(host: Installation, stores: Set[Store]) -> list[Tombstone]:
    """Returns the tombstones that can still be read, from the database and from their copy."""
    tombstones, engine = erased_ids.load_copy(host), host.unprepared_database
    with suppress(DamagedDatabaseError), host.database.connect() as connection:
        tombstones += erased_people.stored_tombstones(connection).all()
    if "database" in stores and health.find_damage(host, "database"):
        host.database_marker.write()
        if path := backend.file_of(engine):
            engine.dispose()
            if integrity.files_of(path):
                integrity.set_aside(path, damaged_files.new_folder(host))
            backend.create_file(engine)
    return tombstones


def _commit(
    host: Installation,
    connection: Transaction,
    archive: Archive | None,
    stores: Set[Store],
    known: list[Tombstone],
) -> int:
    """Replaces the tables and notes the steps that are left. Returns how many it erased again."""
    if "database" in stores and archive:
        archive.replace_tables(connection)
        retention.set_time(connection, archive.made_ms)
    elif "database" in stores:
        backend.drop_tables(connection)
        backend.migrate(connection, "head")
    in_backup = archive.tombstones() if archive else Tombstones()
    tombstones = erased_people.sync_tombstones(connection, host.redis, [*known, *in_backup.all()])

    in_rows = erased_people.stored_ids(connection) if "database" in stores else set()
    in_keys = {key.decode() for key in host.redis.hkeys(staging.STAGED + PEOPLE)}  # type: ignore[union-attr]
    gone = {who for who in in_rows | in_keys if tombstones.erased_since(in_backup, who)}
    for person_id in gone & in_rows:
        erased_people.delete_person(connection, person_id)
    steps = [Step("restore", person_id) for person_id in gone & in_keys]
    pending.add(connection, [*steps, Step("restore", None, {"stores": sorted(stores)})])
    return len(gone)


def _run_pending_steps(host: Installation) -> None:
    steps = []
    # Even if the database was set aside and not replaced, Redis must be made fit for workers.
    with suppress(DamagedDatabaseError):
        host.prepare_database()
        with host.database.connect() as connection:
            steps = pending.steps(connection, "restore")
    stores = {store for step in steps for store in step.detail.get("stores", ())}
    if "redis" in stores or host.redis.exists(REPLACING):
        staging.move_in(host.redis)
        migrations.upgrade(host.redis)
        host.mark_gallery()
    if not steps:
        if staging.discard(host.redis):
            scrub(host)
        return
    for person_id in filter(None, (step.person_id for step in steps)):
        erasure.clear_redis(host, person_id)
    if stores == {"database"}:
        with suppress(ResponseError):  # there is no stream, or no recorder has run
            host.redis.xgroup_setid(STREAM, RECORDER, "0")
    host.recorder().catch_up()
    with host.database.begin() as connection:
        pending.clear(connection, "restore", named_only=True)
    wiping.wipe(host.database)
    scrub(host)
    with host.database.begin() as connection:
        pending.clear(connection, "restore")
