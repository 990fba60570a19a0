"""SQLite or PostgreSQL, brought to the current format as it is opened."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy import Connection, Engine, Table
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError

from records.settings import RecordsError

REVISION = "1"
BUSY_S = 30
MIGRATION_LOCK = 0x646F6F72


def now_ms() -> int:
    return round(time.time() * 1000)


def open_database(url: str | Path) -> Engine:
    try:
        if isinstance(url, Path):
            address = sql.URL.create("sqlite", database=str(url))
        else:
            address = sql.make_url(url.replace("postgres://", "postgresql://", 1))
    except (ArgumentError, ValueError):
        address = None
    if address is None or address.get_backend_name() not in ("sqlite", "postgresql"):
        raise RecordsError("database_url must look like postgresql://user:password@host/name.")
    if address.get_backend_name() == "sqlite":
        engine = sql.create_engine(address, connect_args={"timeout": BUSY_S}, hide_parameters=True)
        sql.event.listen(engine, "connect", _set_up_sqlite)
    else:
        engine = sql.create_engine(
            address.set(drivername="postgresql+psycopg"),
            connect_args={"connect_timeout": 10, "client_encoding": "utf8"},
            pool_pre_ping=True,
            hide_parameters=True,
        )
    with engine.connect() as connection:
        if _revision(connection) != REVISION:
            _migrate(connection)
    return engine


def upsert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    return (sqlite if connection.dialect.name == "sqlite" else postgresql).insert(table)  # type: ignore[no-any-return]


def insert_new(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Rows whose key is taken are passed over."""
    if rows:
        connection.execute(upsert(connection, table).on_conflict_do_nothing(), rows)


def larger(a: Any, b: Any) -> Any:
    return sql.case((a > b, a), else_=b)


def compact(engine: Engine) -> bool:
    """Leaves nothing that was deleted in SQLite's files. False if it could not."""
    if engine.dialect.name != "sqlite":
        return False
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql("VACUUM")
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()


def _set_up_sqlite(connection: Any, _: Any) -> None:
    connection.executescript("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;")


def _revision(connection: Connection) -> str | None:
    if not sql.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _migrate(connection: Connection) -> None:
    """In one transaction, and in one process at a time."""
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    connection.rollback()
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        connection.execute(sql.select(sql.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
    config = Config(attributes={"connection": connection})
    config.set_main_option(
        "script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%")
    )
    try:
        command.upgrade(config, "head")
    except CommandError:
        raise RecordsError(
            "The database was written by a newer Doorpost. Upgrade Doorpost."
        ) from None
    connection.commit()
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
