"""The unfinished steps of changes that span several stores, such as an erasure or a restore.

The steps are committed with the first part of the change, so any process can finish it after a
crash.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal
from uuid import uuid4
from zlib import crc32

import sqlalchemy as sql
from filelock import FileLock, Timeout
from sqlalchemy import Connection, Engine

from records.database.backend import file_of, insert_new
from records.database.tables import pending

Kind = Literal["restore", "erase", "import", "swap", "scrub", "backup", "wipe"]
"""A backup and a wipe have only the lock, and no steps."""


@dataclass(frozen=True)
class Step:
    """One thing that is left to do."""

    kind: Kind
    person_id: str | None = None
    """Data about a person must go into a step with their id, so that erasure deletes it."""
    detail: dict[str, Any] = field(default_factory=dict)
    id: str = field(default_factory=lambda: uuid4().hex)


def add(connection: Connection, steps: Iterable[Step]) -> None:
    insert_new(connection, pending, [vars(s) | {"detail": json.dumps(s.detail)} for s in steps])


def steps(connection: Connection, kind: Kind) -> list[Step]:
    rows = connection.execute(pending.select().where(pending.c.kind == kind))
    return [Step(kind, row.person_id, json.loads(row.detail), row.id) for row in rows]


def kinds(connection: Connection) -> set[str]:
    """The kinds of change that have unfinished steps."""
    return set(connection.scalars(sql.select(pending.c.kind).distinct()))


def clear(connection: Connection, kind: Kind, *, named_only: bool = False) -> None:
    """Deletes the steps of a kind or, with `named_only`, just those that have a person id."""
    steps = pending.delete().where(pending.c.kind == kind)
    connection.execute(steps.where(pending.c.person_id.is_not(None)) if named_only else steps)


@contextmanager
def lock(database: Engine, kind: Kind, wait_s: float) -> Iterator[bool]:
    """Locks one kind of change. Yields False after `wait_s`. A crash releases the lock."""
    if path := file_of(database):
        try:
            held = FileLock(f"{path}.{kind}.lock", timeout=wait_s, mode=0o600).acquire()
        except Timeout:
            yield False
        else:
            with held:
                yield True
        return
    with database.connect() as connection:
        connection.detach()  # or waiting threads could use up the pool that the holder needs
        connection.exec_driver_sql(f"SET LOCAL lock_timeout = {max(round(1000 * wait_s), 1)}")
        try:
            connection.execute(sql.select(sql.func.pg_advisory_xact_lock(crc32(kind.encode()))))
        except sql.exc.OperationalError as error:
            if getattr(error.orig, "sqlstate", None) != "55P03":  # lock_not_available
                raise
            yield False
        else:
            yield True
