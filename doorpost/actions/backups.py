"""Making a backup. `restoring` loads one."""

from contextlib import closing
from pathlib import Path
from typing import IO

from common.errors import ServiceError
from common.files import private_file
from doorpost.actions import learning, unfinished
from doorpost.installation import Installation
from doorpost.stores import health, joint_changes
from records import erased_people
from records.backup import archive

ATTEMPTS = 5


def back_up(host: Installation, actor: str, path: Path) -> None:
    """Refuses a damaged store, so that a good backup is never replaced by a bad one."""
    for store in health.STORE_NAMES:
        if fault := health.find_damage(host, store):
            raise ServiceError(f"No backup was made. {fault}")
    for kind in unfinished.abandoned(host, ask_database=True):
        if kind != "swap":  # a swap keeps its progress in the gallery, so the backup has it
            unfinished.finish(host, kind)
    learning.forget_if_off(host)
    host.recorder().catch_up()
    head = host.gallery.head()
    # The backup must hold a pack that only this host has, or a new host could not restore it.
    if (
        head
        and host.pack_store.is_own(head.active.pack)
        and not host.shared_packs.holds(head.active)
    ):
        host.shared_packs.publish(host.shared_packs.open(head.active))
    with host.database.begin() as connection:
        erased_people.sync_tombstones(connection, host.redis)
    with (
        private_file(path) as file,
        joint_changes.lock(host, "import"),
        joint_changes.lock(host, "erase"),
    ):
        _write(host, file)
        file.flush()
        with closing(archive.Archive(Path(file.name))):
            pass  # opening it reads all of it back
    host.audit(actor, "made a backup")


def _write(host: Installation, file: IO[bytes]) -> None:
    with host.database.connect() as connection:
        for _ in range(ATTEMPTS):
            file.truncate(file.seek(0))
            if archive.write(file, host.redis, connection, host.clock.now().likely_ms):
                return
    raise ServiceError("The gallery keeps changing. Try again when enrolment has ended.")
