"""Finding the changes that were cut short, and finishing them."""

from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from doorpost import marks
from doorpost.errors import ServiceError
from doorpost.installation import Installation
from gallery import migrations

if TYPE_CHECKING:
    from records.pending import Kind

FINISHERS: dict["Kind", str] = {
    "restore": "doorpost.restoring",
    "erase": "doorpost.erasure",
    "import": "doorpost.rostering",
    "scrub": "doorpost.scrubbing",
    "swap": "doorpost.swapping",
}
"""The modules with a `finish(host)`. Every command asks for marks, and few need to load these."""


def abandoned(host: Installation, *, ask_database: bool = False) -> list["Kind"]:
    """The database knows of those whose flag Redis has lost."""

    def begun() -> set[str]:
        found = marks.flags(host)
        if ask_database:
            from records import pending
            from records.errors import DamagedDatabaseError

            with suppress(DamagedDatabaseError), host.database.connect() as connection:
                found |= pending.kinds(connection)
        head = None if "restore" in found else host.store.head()
        return found | ({"swap"} if head and head.candidate else set())

    found = begun()
    idle = [kind for kind in marks.NAMES if kind in found and not marks.is_under_way(host, kind)]
    # One may have come to its end while we looked.
    still = begun() if idle else set()
    return [kind for kind in idle if kind in still]


def alarm(kind: "Kind") -> str:
    return (
        f"{marks.NAMES[kind]} was cut short. Repeat the command, or let `doorpost run` or "
        "`doorpost serve` finish it."
    )


def finish(host: Installation, kind: "Kind") -> None:
    import_module(FINISHERS[kind]).finish(host)


def settle(host: Installation) -> list[str]:
    """Makes the stores fit for a command. Returns what its user should know."""
    remarks = []
    if marks.is_restoring(host):
        if marks.is_under_way(host, "restore"):
            raise ServiceError(marks.refusal("restore"))
        finish(host, "restore")
        remarks.append(
            "A restore was cut short, and has now been finished or undone. The audit log has an "
            "entry for it if it took effect. If in doubt, repeat it."
        )
    migrations.upgrade(host.redis)
    return remarks + [alarm(kind) for kind in abandoned(host)]
