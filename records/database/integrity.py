"""Checking the database for damage, and moving a damaged one out of the way."""

import shutil
from collections import deque
from pathlib import Path

import sqlalchemy as sql
from sqlalchemy import Connection, Engine

from records.database import tables
from records.database.backend import SIDE_FILES, file_of
from records.database.wiping import read_giving_way
from records.errors import DamagedDatabaseError


def check(database: Engine) -> None:
    """Reads the whole database, and raises DamagedDatabaseError if any of it is damaged."""
    if file_of(database):
        read_giving_way(database, _check_sqlite)
        return
    with database.connect() as connection:
        for table in tables.metadata.sorted_tables:
            connection.execute(sql.select(*map(sql.func.count, table.c)))


def _check_sqlite(connection: Connection) -> None:
    # A connection that has the pages in its cache would not read them from the file.
    connection.exec_driver_sql("PRAGMA shrink_memory")
    if connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar() != "ok":
        raise DamagedDatabaseError("is damaged: it fails SQLite's integrity check")
    for table in tables.metadata.sorted_tables:
        try:
            deque(connection.execute(table.select()), maxlen=0)
        except (TypeError, ValueError):
            raise DamagedDatabaseError(f"is damaged: a row of {table.name} is garbled") from None
    connection.execute(tables.clock.delete().where(sql.false()))  # fails if it is read-only


def size_bytes(database: Engine) -> int:
    if path := file_of(database):
        return path.stat().st_size
    with database.connect() as connection:
        size = sql.func.pg_database_size(sql.func.current_database())
        return int(connection.scalar(sql.select(size)) or 0)


def files_of(path: Path) -> list[Path]:
    """An SQLite database's files. Its logs come first, so a new database never finds old ones."""
    return [side for suffix in reversed(SIDE_FILES) if (side := Path(f"{path}{suffix}")).exists()]


def set_aside(path: Path, folder: Path) -> None:
    for each in files_of(path):
        shutil.move(each, folder)
