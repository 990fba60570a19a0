"""Each version of the settings that are made in the console."""

from collections.abc import Iterable
from dataclasses import asdict

from sqlalchemy import Connection, Executable, func, select

from records.database import tables
from records.database.backend import insert_into, insert_new
from records.settings import StoredSetting

COLUMNS = tables.settings.c
NEWEST_FIRST = tables.settings.select().order_by(COLUMNS.version.desc())


def current(connection: Connection) -> list[StoredSetting]:
    """The last version of each setting, also of a removed one. The newest comes first."""
    last = select(func.max(COLUMNS.version)).group_by(COLUMNS.name)
    return _read(connection, NEWEST_FIRST.where(COLUMNS.version.in_(last)))


def newest(connection: Connection) -> StoredSetting | None:
    return next(iter(_read(connection, NEWEST_FIRST.limit(1))), None)


def history(
    connection: Connection, kinds: Iterable[str], before: int | None, limit: int
) -> list[tuple[StoredSetting | None, StoredSetting]]:
    """Changes to these kinds of setting, the newest first, each with the version before it."""
    of_kinds = [COLUMNS.name.regexp_match(rf"^({'|'.join(kinds)})(\.|$)")]
    older = [COLUMNS.version < before] if before else []

    def replaced_by(change: StoredSetting) -> StoredSetting | None:
        query = NEWEST_FIRST.where(COLUMNS.name == change.name, COLUMNS.version < change.version)
        return next(iter(_read(connection, query.limit(1))), None)

    changes = _read(connection, NEWEST_FIRST.where(*of_kinds, *older).limit(limit))
    return [(replaced_by(change), change) for change in changes]


def add(connection: Connection, setting: StoredSetting) -> bool:
    """Returns False if another change has taken that version. Earlier secrets are deleted."""
    insert = insert_into(connection, tables.settings).values(asdict(setting))
    if not connection.execute(insert.on_conflict_do_nothing().returning(COLUMNS.version)).first():
        return False
    earlier = (COLUMNS.name == setting.name) & (COLUMNS.version < setting.version)
    connection.execute(tables.settings.update().where(earlier).values(sealed=None))
    return True


def add_missing(connection: Connection, settings: Iterable[StoredSetting]) -> None:
    insert_new(connection, tables.settings, [asdict(each) for each in settings])


def _read(connection: Connection, query: Executable) -> list[StoredSetting]:
    return [StoredSetting(**row) for row in connection.execute(query).mappings()]
