"""Rewriting the embedded Redis's files, in which deleted data would otherwise stay."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from redis import ResponseError

from common.errors import ServiceError
from doorpost.installation import Installation
from doorpost.stores import joint_changes
from gallery.errors import GalleryError

POLL_S = 0.05


@contextmanager
def scrubbing(host: Installation) -> Iterator[None]:
    """Scrubs after the block. If that is interrupted, a flag stays and the service does it."""
    host.require_database()  # for the audit entry, and before the flag says that a change began
    refusal = None
    with joint_changes.running(host, "scrub"):
        try:
            yield
        except GalleryError as error:  # a refusal must not leave the flag set
            refusal = error
        scrub(host)
    if refusal:
        raise refusal


def finish(host: Installation) -> None:
    """Repeats a scrub that was interrupted."""
    with joint_changes.running(host, "scrub"):
        scrub(host)


def scrub(host: Installation) -> None:
    """Has the embedded Redis rewrite its files. Raises ServiceError if an old one remains."""
    if (embedded := host.embedded) is None:
        return
    _await_rewrite(host)
    before = embedded.data_files()
    with suppress(ResponseError):  # the files tell whether it has worked
        host.redis.bgrewriteaof()
    _await_rewrite(host)
    if before.intersection(embedded.files_in_use()):
        raise ServiceError(
            "The embedded Redis could not rewrite its files, so what was deleted is still on the "
            f"disk. Free some space in {host.settings.data_dir}."
        )
    for path in before:
        path.unlink(missing_ok=True)


def _await_rewrite(host: Installation) -> None:
    while True:
        state = host.redis.info("persistence")
        if not (state["aof_rewrite_in_progress"] or state["aof_rewrite_scheduled"]):
            return
        time.sleep(POLL_S)
