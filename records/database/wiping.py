"""Wiping what deleted rows have left in the database, and making long reads give way to that."""

import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection, Engine
from sqlalchemy.exc import OperationalError

from records.database import pending, tables, unused_space
from records.database.backend import BUSY_S, file_of
from records.errors import RecordsError

WAIT_S = 600
WATCH_S = 0.2
SAMPLES = "sqlite_stat4"
"""Some builds of SQLite copy keys into this table, if someone runs ANALYZE."""


def wipe(database: Engine) -> None:
    """Leaves nothing of deleted rows in SQLite's files. It reads them, and writes few pages.

    PostgreSQL's files are left to its own vacuuming. Its statistics quote rows, and are renewed.
    """
    if (path := file_of(database)) is None:
        with database.begin() as connection:
            names = ", ".join(f'"{name}"' for name in tables.metadata.tables)
            connection.exec_driver_sql(f"ANALYZE {names}")
        return
    with database.begin() as connection:
        if sql.inspect(connection).has_table(SAMPLES):
            connection.execute(sql.table(SAMPLES).delete())
    with pending.lock(database, "wipe", WAIT_S):
        command = [sys.executable, "-I", "-S", unused_space.__file__, str(path), str(BUSY_S)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RecordsError(done.stderr.strip() or "Wiping the database's file was cut short.")


def read_giving_way(database: Engine, read: Callable[[Connection], None]) -> None:
    """Runs a long read of SQLite, and begins it again after each wipe, which it would hold up."""
    while True:
        with pending.lock(database, "wipe", WAIT_S):
            pass
        with database.connect() as connection:
            ended = threading.Event()
            arguments = database, connection.connection.driver_connection, ended
            watch = threading.Thread(target=_interrupt_for_wipe, args=arguments, daemon=True)
            watch.start()
            try:
                return read(connection)
            except OperationalError as error:
                if getattr(error.orig, "sqlite_errorname", None) != "SQLITE_INTERRUPT":
                    raise
            finally:
                ended.set()
                watch.join()


def _interrupt_for_wipe(database: Engine, reader: Any, ended: threading.Event) -> None:
    while not ended.wait(WATCH_S):
        with suppress(OSError), pending.lock(database, "wipe", WATCH_S) as is_free:
            if not is_free:
                reader.interrupt()
