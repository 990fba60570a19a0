"""The audit log of who changed, exported or saw what.

Only `about` may hold a person's id, and only an entry about them may hold anything else of theirs,
since those are the entries that an erasure clears.
"""

import time
from collections.abc import Iterable
from typing import Any, NamedTuple
from uuid import uuid4

from sqlalchemy import Connection

from records.database.tables import audit

Cursor = tuple[int, str]
"""The time and id of the last entry that was read."""


class Entry(NamedTuple):
    id: str
    time_ms: int
    actor: str
    action: str
    about: str | None
    """A person's id, or the name of a setting."""
    detail: str


def add(
    connection: Connection, time_ms: int, actor: str, action: str, about: str | None, detail: str
) -> None:
    add_all(connection, time_ms, actor, [(action, about, detail)])


def add_all(
    connection: Connection, time_ms: int, actor: str, deeds: Iterable[tuple[str, str | None, str]]
) -> None:
    """Each deed is an action, whom it is about, and a detail."""
    if rows := [Entry(_new_id(), time_ms, actor, *deed)._asdict() for deed in deeds]:
        connection.execute(audit.insert(), rows)


def newest(connection: Connection, before_ms: int, limit: int) -> list[dict[str, Any]]:
    return [entry._asdict() for entry in older(connection, (before_ms, ""), 0, limit)]


def older(connection: Connection, before: Cursor, since_ms: int, limit: int) -> list[Entry]:
    """Newest first. It follows the index from the cursor, so the log's size does not matter."""
    time_ms, entry_id = before
    query = audit.select().where(
        audit.c.time_ms.between(since_ms, time_ms),
        (audit.c.time_ms < time_ms) | (audit.c.id < entry_id),
    )
    query = query.order_by(audit.c.time_ms.desc(), audit.c.id.desc()).limit(limit)
    return [Entry(*row) for row in connection.execute(query)]


def _new_id() -> str:
    """It sorts the entries of one millisecond in the order in which they were made."""
    return f"{time.time_ns():016x}{uuid4().hex[:16]}"
