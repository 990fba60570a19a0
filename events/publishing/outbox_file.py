"""An outbox's SQLite file: its format, its reserve of free space, and recovery from damage.

The outbox uses a persistent journal, and not a write-ahead log. Both the file and its journal keep
room in reserve, so a write needs no new space, and succeeds even when the disk is full.
"""

import logging
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from uuid import uuid4

from common.errors import DoorpostError

MIGRATIONS = (
    (
        """CREATE TABLE IF NOT EXISTS messages (
            position INTEGER PRIMARY KEY AUTOINCREMENT,
            run TEXT NOT NULL,
            key TEXT NOT NULL UNIQUE,
            person_id TEXT,
            written_s REAL NOT NULL,
            body TEXT NOT NULL
        )""",
        "CREATE INDEX IF NOT EXISTS by_run ON messages (run, position)",
    ),
    (
        # `boot` and `uptime_s` are set while the clock that dated a message is in doubt.
        "ALTER TABLE messages ADD boot TEXT",
        "ALTER TABLE messages ADD uptime_s REAL",
        "ALTER TABLE messages ADD held INTEGER NOT NULL DEFAULT 0",
        "CREATE INDEX in_doubt ON messages (boot, position) WHERE boot IS NOT NULL",
        "CREATE TABLE ballast (zeros BLOB)",
    ),
)
"""The statements that lead to each format from the one before."""

FORMAT = len(MIGRATIONS)
COLUMNS = ("position", "run", "key", "person_id", "written_s", "body", "boot", "uptime_s", "held")
SET_EVENT = "UPDATE messages SET body = json_set(body, '$.json', ?) WHERE position = ?"
DAMAGED = ".damaged"
DAMAGE_CODES = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")
BALLAST_BYTES = 500_000
RESERVE_BYTES = 8 * BALLAST_BYTES

log = logging.getLogger(__name__)


class OutboxError(DoorpostError):
    """An outbox cannot be used. The message gives the cause and the cure."""


def connect(path: Path | None) -> sqlite3.Connection:
    """Opens the file and brings it to the current format. With no path, it lives in memory."""
    try:
        db = sqlite3.connect(path or ":memory:", check_same_thread=False)
        db.executescript(
            "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;"
        )
        if (found := _format(db)) > FORMAT:
            db.close()
            raise OutboxError(
                f"The outbox {path} has format {found}, which needs a newer Doorpost. "
                "Upgrade Doorpost on this host."
            )
        db.execute("PRAGMA journal_mode = PERSIST")
        if found < FORMAT:
            _migrate(db)
    except sqlite3.DatabaseError as error:
        raise OutboxError(f"The outbox {path} cannot be opened: {error}.") from None
    return db


def reserve_room(db: sqlite3.Connection) -> None:
    """Tops up the free pages by writing and deleting ballast, which also grows the journal."""
    query = "SELECT * FROM pragma_freelist_count, pragma_page_size"
    [(free_pages, page_bytes)] = db.execute(query).fetchall()
    if free_pages * page_bytes > RESERVE_BYTES - 2 * BALLAST_BYTES:
        return
    with suppress(sqlite3.OperationalError):
        for _ in range(RESERVE_BYTES // BALLAST_BYTES):
            with db:
                db.execute("INSERT INTO ballast VALUES (zeroblob(?))", (BALLAST_BYTES,))
    for row in db.execute("SELECT rowid FROM ballast").fetchall():
        with db:
            db.execute("DELETE FROM ballast WHERE rowid = ?", row)


def compact(db: sqlite3.Connection) -> None:
    """Leaves no byte of a deleted message in the file or its journal."""
    db.executescript("PRAGMA journal_mode = TRUNCATE; VACUUM; PRAGMA journal_mode = PERSIST;")
    reserve_room(db)


def set_aside_if_damaged(path: Path) -> None:
    """Renames a damaged file, and copies what can be read of it into a new one."""
    try:
        with closing(sqlite3.connect(path)) as db:
            if db.execute("PRAGMA quick_check").fetchall() == [("ok",)]:
                return
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        if not is_damage(error):
            return
    kept = path.with_suffix(f".{uuid4().hex[:8]}{DAMAGED}")
    log.error("The outbox %s is damaged. It is kept as %s.", path, kept.name)
    for suffix in ("", "-wal", "-shm", "-journal"):
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{kept}{suffix}")
    _salvage(kept, path)


def damaged_outboxes(folder: Path) -> list[Path]:
    """The files that were set aside, with their journals, which hold ids too."""
    return sorted(folder.glob(f"*{DAMAGED}*"))


def is_damage(error: Exception) -> bool:
    """Whether the error means that the file is damaged, so that a retry is of no use."""
    code = getattr(error, "sqlite_errorname", "")
    return code.startswith(DAMAGE_CODES) or isinstance(error, UnicodeDecodeError)


def _salvage(damaged: Path, path: Path) -> None:
    """Copies the readable rows. They keep their positions, so none is published twice."""
    with (
        closing(sqlite3.connect(damaged)) as old,
        closing(connect(path)) as new,
        new,
        suppress(sqlite3.DatabaseError, UnicodeDecodeError),
    ):
        rows = old.execute("SELECT * FROM messages ORDER BY position")
        columns = COLUMNS[: len(rows.description)]
        marks = ", ".join("?" * len(columns))
        new.executemany(f"INSERT INTO messages ({', '.join(columns)}) VALUES ({marks})", rows)


def _format(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _migrate(db: sqlite3.Connection) -> None:
    with db:
        db.execute("BEGIN IMMEDIATE")
        for statements in MIGRATIONS[_format(db) :]:
            for statement in statements:
                db.execute(statement)
        db.execute(f"PRAGMA user_version = {FORMAT}")
