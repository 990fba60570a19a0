"""Checking that the gallery and the database exist and are undamaged."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from common.errors import DamagedStoreError
from doorpost.installation import Installation
from gallery import integrity as gallery_integrity
from gallery.errors import RESTORE_CURE
from records.database import integrity
from records.database.backend import file_of
from records.errors import DamagedDatabaseError

Store = Literal["redis", "database"]
STORE_NAMES: dict[Store, str] = {"redis": "gallery", "database": "database"}
SMALL_GALLERY_PEOPLE = 1000
SMALL_DATABASE_BYTES = 50_000_000


def find_damage(host: Installation, store: Store, *, thorough: bool = True) -> str | None:
    """Returns the fault and its cure, or None. A store that is merely down raises its error.

    A thorough check reads everything. It leaves a file if it finds damage, so that later quick
    checks report that too.
    """
    quick, deep = CHECKS[store]
    try:
        if fault := quick(host):
            return fault
        if not thorough:
            return FOUND_EARLIER[store] if _damage_file(host, store).exists() else None
        fault = deep(host)
    except DamagedStoreError as error:
        fault = str(error)
    if thorough and fault:
        _damage_file(host, store).touch()
    elif thorough:
        _damage_file(host, store).unlink(missing_ok=True)
    return fault


def is_small(host: Installation, store: Store) -> bool:
    """Whether a thorough check would take under a second."""
    if store == "redis":
        return host.gallery.count_people() <= SMALL_GALLERY_PEOPLE
    return not _has_database(host) or integrity.size_bytes(host.database) <= SMALL_DATABASE_BYTES


def _gallery_is_there(host: Installation) -> str | None:
    host.await_redis(patient=False)
    known_serial = host.gallery_marker.serial
    if host.gallery_vanished():
        return f"The gallery has vanished from Redis. {RESTORE_CURE}"
    # An external Redis may lose its last second in a crash, and other hosts write to it.
    if host.embedded and (head := host.gallery.head()) and head.serial < known_serial:
        return (
            "The gallery has lost its latest changes, as when its file is cut short. Stop the "
            "workers and run `doorpost restore BACKUP --yes --only redis`, or enrol again."
        )
    return None


def _gallery_is_whole(host: Installation) -> str | None:
    fault = gallery_integrity.find_damage(host.redis)
    return fault and f"The gallery is damaged: {fault}. {RESTORE_CURE}"


def _database_is_there(host: Installation) -> None:
    if _has_database(host):
        host.prepare_database()


def _database_is_whole(host: Installation) -> None:
    if _has_database(host):
        integrity.check(host.database)


def _has_database(host: Installation) -> bool:
    """A host that only runs workers has no database, and needs none."""
    path = file_of(host.unprepared_database)
    return path is None or path.exists() or host.database_marker.exists


def _damage_file(host: Installation, store: Store) -> Path:
    return host.settings.data_dir / f"{STORE_NAMES[store]}-damaged"


Check = Callable[[Installation], str | None]
CHECKS: dict[Store, tuple[Check, Check]] = {
    "redis": (_gallery_is_there, _gallery_is_whole),
    "database": (_database_is_there, _database_is_whole),
}
"""Each store's quick check and its thorough one."""
FOUND_EARLIER: dict[Store, str] = {
    "redis": f"The gallery is damaged; `doorpost doctor` says where. {RESTORE_CURE}",
    "database": str(DamagedDatabaseError("is damaged")),
}
