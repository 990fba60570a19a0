"""Connecting to SQLite or PostgreSQL, migrating it, and recognising when it is damaged."""

import logging
import os
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, TypeAlias

import sqlalchemy as sql
from filelock import FileLock
from sqlalchemy import Connection, Engine, Table
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError, DisconnectionError, OperationalError

from records.database import tables
from records.errors import DamagedDatabaseError, RecordsError

# Other packages never import SQLAlchemy. They hold and catch its objects by these names.
Database: TypeAlias = Engine
Transaction: TypeAlias = Connection
DatabaseError = DBAPIError
DatabaseAwayError = OperationalError

REVISION = "6"
BUSY_S = 30
MIGRATION_LOCK = 0x646F6F72
MIGRATING = threading.Lock()
LONG_LOG_PAGES = 16_000
SIDE_FILES = ("", "-wal", "-shm", "-journal")
VANISHED = "has vanished, or was emptied"
DAMAGE_CODES = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "XX001", "XX002", "58P01")
DAMAGE_WORDS = re.compile("no such column|has no column|unsupported file format|Could not decode")
UNDEFINED_TABLE = "42P01"
SQLITE_OPTIONS = """
    PRAGMA synchronous = FULL;
    PRAGMA secure_delete = ON;
    PRAGMA journal_size_limit = 64000000;
"""
POSTGRES_OPTIONS = {
    "client_encoding": "utf8",
    "connect_timeout": 10,
    # A server that drops off the network would otherwise hold a thread for a quarter of an hour.
    "keepalives_idle": 10,
    "tcp_user_timeout": 30_000,
}

log = logging.getLogger(__name__)


def engine_for(url: str | Path) -> Engine:
    """An engine for a URL, or for the path of an SQLite file. It does not connect yet."""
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
        _follow_file(engine, Path(address.database or ""))
    else:
        engine = sql.create_engine(
            address.set(drivername="postgresql+psycopg"),
            connect_args=POSTGRES_OPTIONS,
            pool_pre_ping=True,
            hide_parameters=True,
        )
    sql.event.listen(engine, "handle_error", _raise_damage)
    return engine


def prepare(engine: Engine, *, must_exist: bool) -> None:
    """Creates or migrates the tables. If they `must_exist` but do not, that counts as damage."""
    if not must_exist:
        create_file(engine)
    with engine.connect() as connection:
        revision = _revision(connection)
    if revision is None and must_exist:
        raise DamagedDatabaseError(VANISHED)
    if revision and not revision.isdecimal():
        raise DamagedDatabaseError("is damaged: its revision cannot be read")
    if revision != REVISION:
        _upgrade(engine)
    with engine.connect() as connection:
        if not connection.execute(tables.clock.select()).first():
            raise DamagedDatabaseError(VANISHED)
        if file_of(engine):
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")


def is_outdated(engine: Engine) -> bool:
    """Whether its tables are of an earlier version, and so `prepare` may take minutes."""
    with engine.connect() as connection:
        revision = _revision(connection) or ""
    return revision.isdecimal() and int(revision) < int(REVISION)


def _upgrade(engine: Engine) -> None:
    """Everyone waits for the first one's migration, without a connection and without a limit."""
    path = file_of(engine)
    with MIGRATING:
        if is_outdated(engine):
            log.warning("Upgrading the database. With years of events, that can take minutes.")
        with (
            FileLock(f"{path}.upgrade.lock", mode=0o600) if path else nullcontext(),
            changing_tables(engine) as connection,
        ):
            migrate(connection, "head")


def file_of(engine: Engine) -> Path | None:
    """The path of an SQLite database, or None for PostgreSQL."""
    return Path(engine.url.database or "") if engine.dialect.name == "sqlite" else None


def create_file(engine: Engine) -> None:
    """Creates a missing SQLite file, which only its owner may read."""
    if path := file_of(engine):
        # Only a new file may be opened here: closing one would drop SQLite's locks on it.
        with suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))


@contextmanager
def changing_tables(engine: Engine) -> Iterator[Connection]:
    """A transaction for schema changes, in one process at a time. A kill undoes all of it."""
    with engine.begin() as connection:
        if file_of(engine):
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.exec_driver_sql("SET LOCAL statement_timeout = 0")
            connection.execute(sql.select(sql.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
        yield connection


def drop_tables(connection: Connection) -> None:
    for name in (*tables.metadata.tables, "alembic_version"):
        connection.exec_driver_sql(f'DROP TABLE IF EXISTS "{name}"')


def migrate(connection: Connection, revision: str) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": connection})
    config.set_main_option(
        "script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%")
    )
    try:
        command.upgrade(config, revision)
    except CommandError:
        raise RecordsError(
            "The database was written by a newer Doorpost. Upgrade Doorpost on this host."
        ) from None


def insert_into(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT in the connection's dialect, which offers the `on_conflict` clauses."""
    return (sqlite if connection.dialect.name == "sqlite" else postgresql).insert(table)  # type: ignore[no-any-return]


def insert_new(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Inserts the rows, and skips any whose key is taken."""
    if rows:
        connection.execute(insert_into(connection, table).on_conflict_do_nothing(), rows)


def larger(a: Any, b: Any) -> Any:
    return sql.case((a > b, a), else_=b)


def smaller(a: Any, b: Any) -> Any:
    return sql.case((a < b, a), else_=b)


def has_long_log(engine: Engine) -> bool:
    """Whether a long read, such as a backup, keeps much of SQLite's log from being reused."""
    if not file_of(engine):
        return False
    with engine.connect() as connection:
        _, pages, copied = connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").one()
    return bool(pages - copied > LONG_LOG_PAGES)


def _follow_file(engine: Engine, path: Path) -> None:
    """Makes the engine notice when its SQLite file is deleted or replaced.

    Otherwise an open connection would go on writing to the deleted file, and a new connection would
    create an empty one.
    """

    def inode() -> int:
        try:
            return path.stat().st_ino
        except FileNotFoundError:
            raise DamagedDatabaseError(VANISHED) from None

    @sql.event.listens_for(engine, "do_connect")
    def before_connecting(_: Any, record: Any, *__: Any) -> None:
        record.info["inode"] = inode()
        for suffix in SIDE_FILES:
            with suppress(FileNotFoundError, PermissionError):
                Path(f"{path}{suffix}").chmod(0o600)

    @sql.event.listens_for(engine, "connect")
    def set_up(connection: Any, _: Any) -> None:
        try:
            connection.executescript(SQLITE_OPTIONS)
        except UnicodeDecodeError:  # SQLite's message quotes the garbled schema
            raise DamagedDatabaseError("is damaged: its schema cannot be read") from None

    @sql.event.listens_for(engine, "checkout")
    def before_use(_: Any, record: Any, __: Any) -> None:
        if record.info["inode"] != inode():
            raise DisconnectionError


def _raise_damage(context: Any) -> None:
    """Turns a driver's error into DamagedDatabaseError if it is a sign of damage."""
    error = context.original_exception
    code = getattr(error, "sqlite_errorname", None) or getattr(error, "sqlstate", None) or ""
    # SQLite takes a file whose header it does not understand for a read-only one.
    path = file_of(context.engine) if code == "SQLITE_READONLY" else None
    is_misread = path is not None and all(os.access(each, os.W_OK) for each in (path, path.parent))
    if isinstance(error, UnicodeDecodeError) or DAMAGE_WORDS.search(str(error)):
        raise DamagedDatabaseError("is damaged: it holds garbled text")
    if code.startswith(DAMAGE_CODES) or is_misread:
        raise DamagedDatabaseError(f"is damaged: {str(error).splitlines()[0]}")
    if code == UNDEFINED_TABLE or str(error).startswith("no such table"):
        raise DamagedDatabaseError(VANISHED)


def _revision(connection: Connection) -> str | None:
    if not sql.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
