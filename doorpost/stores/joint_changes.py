"""Marks for changes that write to several stores, so that one that is cut short gets finished.

A flag in Redis tells every command and host that such a change has begun. What is left to do is
in `records.database.pending`. Whoever works on it holds that kind's turn, so a mark whose turn is
free has been abandoned. `doorpost.actions.unfinished` finishes those.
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
"""Two who only look must not take each other for someone at work."""

NAMES: dict["Kind", str] = {
    "restore": "A restore",
    "erase": "An erasure",
    "import": "An import",
    "scrub": "A deletion of photos",
    "swap": "A swap of the model",
}
"""In the order in which they are finished."""


@contextmanager
def turn(host: Installation, kind: "Kind") -> Iterator[None]:
    from records.database import pending

    with pending.lock(host.unprepared_database, kind, WAIT_S) as ours:
        if not ours:
            raise ServiceError(refusal(kind))
        yield


def refusal(kind: "Kind") -> str:
    return f"{NAMES[kind]} is under way. Try again when it has ended."


def is_under_way(host: Installation, kind: "Kind") -> bool:
    from records.database import pending

    with pending.lock(host.unprepared_database, kind, PROBE_S) as ours:
        return not ours


@contextmanager
def marked(host: Installation, kind: "Kind") -> Iterator[None]:
    """The flag stays unless the block comes to its end. Hold the turn first."""
    host.redis.sadd(FLAGS, kind)
    yield
    host.redis.srem(FLAGS, kind)


def flags(host: Installation) -> set[str]:
    members: Any = host.redis.smembers(FLAGS)
    return {member.decode() for member in members}


def is_restoring(host: Installation) -> bool:
    """The stores may then not fit each other, so nothing else should change them."""
    return "restore" in flags(host)
