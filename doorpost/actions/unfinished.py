"""Finding the changes to several stores that were interrupted, and finishing them."""

from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from common.errors import DoorpostError, ServiceError, cause_of
from doorpost.installation import Installation
from doorpost.stores import joint_changes, shared_settings
from gallery import migrations

if TYPE_CHECKING:
    from records.database.pending import Kind

FINISHERS: dict["Kind", str] = {
    "restore": "doorpost.actions.restoring",
    "erase": "doorpost.actions.erasure",
    "import": "doorpost.actions.roster_steps",
    "scrub": "doorpost.stores.scrubbing",
    "swap": "doorpost.actions.models",
}
"""Each has a `finish(host)`. They are named as text, because few commands need to load them."""


def abandoned(host: Installation, *, ask_database: bool = False) -> list["Kind"]:
    """The kinds of change that have begun, and that no process is working on.

    With `ask_database`, it also finds those whose flag Redis has lost.
    """

    def begun() -> set[str]:
        found = joint_changes.flags(host)
        if ask_database:
            from records.database import pending
            from records.errors import DamagedDatabaseError

            with suppress(DamagedDatabaseError), host.database.connect() as connection:
                found |= pending.kinds(connection)
        head = None if "restore" in found else host.gallery.head()
        return found | ({"swap"} if head and head.candidate else set())

    found = begun()
    idle = [
        kind
        for kind in joint_changes.NAMES
        if kind in found and not joint_changes.is_under_way(host, kind)
    ]
    # A change may have ended, and freed its lock, since the first look.
    still = begun() if idle else set()
    return [kind for kind in idle if kind in still]


def alarm(kind: "Kind") -> str:
    return (
        f"{joint_changes.NAMES[kind]} was cut short. Repeat the command, or let `doorpost run` or "
        "`doorpost serve` finish it."
    )


def finish(host: Installation, kind: "Kind") -> None:
    import_module(FINISHERS[kind]).finish(host)


def prepare_stores(host: Installation, *, with_imports: bool = True) -> list[str]:
    """Finishes an interrupted restore, and brings the gallery and the settings up to date.

    `with_imports` makes the rosters' changes that are due, for which it must ask the database.
    Returns remarks.
    """
    remarks = []
    if joint_changes.is_restoring(host):
        if joint_changes.is_under_way(host, "restore"):
            raise ServiceError(joint_changes.busy_message("restore"))
        finish(host, "restore")
        remarks.append(
            "A restore was cut short, and has now been finished or undone. The audit log has an "
            "entry for it if it took effect. If in doubt, repeat it."
        )
    migrations.upgrade(host.redis)
    shared_settings.follow_copy(host)
    if with_imports:
        remarks += _catch_up_with_imports(host)
    return remarks + [alarm(kind) for kind in abandoned(host)]


def _catch_up_with_imports(host: Installation) -> list[str]:
    """There may be no service to do it. A failure stops no command, as some need no database."""
    if not host.database_marker.exists:
        return []
    from doorpost.actions import roster_steps
    from records.database.backend import DatabaseError

    remarks = []
    try:
        shared_settings.follow_database(host)
        if "import" in abandoned(host):
            roster_steps.finish(host)
            remarks.append(
                "An import was cut short. It has now been finished, unless it had changed nothing "
                "yet. If in doubt, repeat it."
            )
        roster_steps.apply_due(host)
    except (DatabaseError, DoorpostError) as error:
        remarks.append(f"A roster's changes may be due, and cannot be made: {cause_of(error)}.")
    return remarks
