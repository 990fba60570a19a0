"""Taking erased people out of an outbox's messages."""

import json
import math
import sqlite3
from collections.abc import Callable

from events.hints import hinted_id, without_hint
from events.history import parsed
from events.publishing.outbox_file import SET_EVENT

IsErased = Callable[[str | None, float], bool]
"""Takes a person's id, and when the message was written, in ms."""


def erase_messages(db: sqlite3.Connection, is_erased: IsErased, after: int = 0) -> bool:
    """Deletes their messages past a position, and the hints at them. Returns whether any were.

    A hint is read from the body, since a merge may have put another worker's event there.
    """
    with db:
        db.execute("BEGIN IMMEDIATE")
        rows = db.execute(
            "SELECT position, person_id, CASE WHEN boot IS NULL THEN 1000 * written_s ELSE ? END, "
            "CASE WHEN instr(body, 'nearest') THEN CAST(body AS BLOB) END "
            "FROM messages WHERE position > ?",
            (math.inf, after),
        )
        deleted, rewritten = [], []
        for position, person_id, at_ms, body in rows:
            if is_erased(person_id, at_ms):
                deleted.append((position,))
            elif body:
                event_json, hinted = _event_and_hint(body)
                if is_erased(hinted, at_ms):
                    rewritten.append((without_hint(event_json), position))
        db.executemany("DELETE FROM messages WHERE position = ?", deleted)
        db.executemany(SET_EVENT, rewritten)
    return bool(deleted or rewritten)


def _event_and_hint(body: bytes) -> tuple[bytes, str | None]:
    """A message's event, and whom it hints at. One that the disk has garbled hints at nobody."""
    try:
        event_json = json.loads(body)["json"].encode()
    except (KeyError, ValueError):
        return b"", None
    return event_json, hinted_id(parsed({b"json": event_json}) or {})
