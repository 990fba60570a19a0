"""Making a backup. `restoring` loads one."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from common.errors import ServiceError, cause_of
from common.files import private_file
from doorpost.actions import learning, unfinished
from doorpost.installation import Installation
from doorpost.stores import health, joint_changes
from records import erased_people
from records.backup import archive

ATTEMPTS = 5


def back_up(host: Installation, actor: str, path: Path) -> None:
    """Refuses a damaged store, so that a good backup is never replaced by a bad one."""
    _prepare(host)
    with private_file(path) as file:
        _write_checked(host, file, Path(file.name))
    host.audit(actor, "made a backup")


def open_fresh(host: Installation, actor: str) -> IO[bytes]:
    """A new backup, whole and checked. Its file has no name, so it is gone once it is closed."""
    _prepare(host)
    folder = host.settings.data_dir  # the system's folder for such files may be in memory
    with explaining_failure("No backup was made", folder), ExitStack() as on_failure:
        file = on_failure.enter_context(TemporaryFile(dir=folder))
        _write_checked(host, file, Path(f"/dev/fd/{file.fileno()}"))
        host.audit(actor, "downloaded a backup")
        on_failure.pop_all()
    return file


@contextmanager
def explaining_failure(outcome: str, folder: Path) -> Iterator[None]:
    """Turns an error of the disk into one for someone who has only the browser."""
    try:
        yield
    except OSError as error:
        raise ServiceError(
            f"{outcome}: {(error.strerror or cause_of(error)).lower()}. Check that {folder} is a "
            "folder that Doorpost may use, and that its disk has room."
        ) from None


def _prepare(host: Installation) -> None:
    if joint_changes.is_restoring(host):
        raise ServiceError(joint_changes.busy_message("restore"))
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


def _write_checked(host: Installation, file: IO[bytes], path: Path) -> None:
    """`path` leads to the same file."""
    with (
        joint_changes.lock(host, "restore"),
        joint_changes.lock(host, "import"),
        joint_changes.lock(host, "erase"),
    ):
        _write(host, file)
        file.flush()
        with closing(archive.Archive(path)):
            pass  # opening it reads all of it back


def _write(host: Installation, file: IO[bytes]) -> None:
    with host.database.connect() as connection:
        for _ in range(ATTEMPTS):
            file.truncate(file.seek(0))
            if archive.write(file, host.redis, connection, host.clock.now().likely_ms):
                return
    raise ServiceError("The gallery keeps changing. Try again when enrolment has ended.")
