"""Changes that write to several stores, and how an interrupted one is noticed.

Redis and SQL share no transaction. Such a change therefore takes a lock, sets a flag in Redis, and
keeps the steps that are left in `records.database.pending`. The lock ends with its process, and the
flag only with the change. A flag whose lock is free thus shows an interrupted change, which
`doorpost.actions.unfinished` finishes.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from common.errors import ServiceError
from doorpost.installation import Installation

if TYPE_CHECKING:
    from records.database.pending import Kind

FLAGS = "doorpost:unfinished"
WAIT_S = 600
PROBE_S = 0.05
"""`is_under_way` holds the lock for a moment too, so another caller of it waits this long."""

NAMES: dict["Kind", str] = {
    "restore": "A restore",
    "erase": "An erasure",
    "import": "An import",
    "scrub": "A deletion of photos",
    "swap": "A swap of the model",
}
"""How messages name each kind. Interrupted changes are finished in this order."""


@contextmanager
def lock(host: Installation, kind: "Kind") -> Iterator[None]:
    """Lets one process at a time make this kind of change."""
    from records.database import pending

    with pending.lock(host.unprepared_database, kind, WAIT_S) as ours:
        if not ours:
            raise ServiceError(busy_message(kind))
        yield


def busy_message(kind: "Kind") -> str:
    return f"{NAMES[kind]} is under way. Try again when it has ended."


def is_under_way(host: Installation, kind: "Kind") -> bool:
    from records.database import pending

    with pending.lock(host.unprepared_database, kind, PROBE_S) as ours:
        return not ours


@contextmanager
def flagged(host: Installation, kind: "Kind") -> Iterator[None]:
    """Sets the flag, and clears it only if the block succeeds. The caller holds the lock."""
    host.redis.sadd(FLAGS, kind)
    yield
    host.redis.srem(FLAGS, kind)


@contextmanager
def running(host: Installation, kind: "Kind") -> Iterator[None]:
    with lock(host, kind), flagged(host, kind):
        yield


def flags(host: Installation) -> set[str]:
    members: Any = host.redis.smembers(FLAGS)
    return {member.decode() for member in members}


def is_restoring(host: Installation) -> bool:
    """During a restore the stores may not match, so nothing else may change them."""
    return "restore" in flags(host)
