"""Each version of the shifts, rotas and pay rules, so that an edit leaves earlier days alone.

A rule's name is that of its table in the settings, such as `shifts.night` or `pay`.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import date
from functools import cached_property
from typing import Any, TypeVar

from sqlalchemy import Connection

from common.times import now_ms
from records import changed_months
from records.database import tables
from records.database.backend import insert_new
from records.work_rules import DEFAULT_SHIFT, Dated, PayRules, Rota, Shift, SiteRules

KINDS: dict[str, type[Dated]] = {
    "pay": PayRules,
    "sites": SiteRules,
    "shifts": Shift,
    "rotas": Rota,
}
FILE_SEEN = "file"
"""The name of a row that is no rule. It says that this record has had a settings file."""

Table = TypeVar("Table", bound=Dated)


@dataclass(frozen=True)
class Version:
    """A rule as it holds from `first_day`, until a later version's first day."""

    name: str
    version: int
    first_day: date
    content: str | None
    """The table as JSON, or None if it was removed."""
    made_ms: int

    @cached_property
    def table(self) -> Dated | None:
        kind = KINDS[self.name.partition(".")[0]]
        return kind.model_validate_json(self.content) if self.content else None


class RuleBook:
    """Looks up the rule that holds on a day."""

    def __init__(self, versions: Iterable[Version]) -> None:
        self.versions: dict[str, list[Version]] = defaultdict(list)
        """By name, the newest first."""
        for each in sorted(versions, key=lambda each: (each.name, -each.version)):
            self.versions[each.name].append(each)

    def on(self, kind: type[Table], name: str, day: date) -> Table | None:
        for each in self.versions.get(name, ()):
            if each.first_day <= day:
                return each.table if isinstance(each.table, kind) else None
        return None

    def shifts_on(self, day: date) -> dict[str, Shift]:
        found = {name: self.on(Shift, name, day) for name in self.versions}
        return {name.removeprefix("shifts."): shift for name, shift in found.items() if shift}

    @property
    def has_weekly_overtime(self) -> bool:
        contents = (each.content or "" for own in self.versions.values() for each in own)
        return any("weekly_overtime_after_min" in content for content in contents)


def load(connection: Connection) -> RuleBook:
    rows = connection.execute(tables.rules.select().where(tables.rules.c.name != FILE_SEEN))
    return RuleBook(Version(**row) for row in rows.mappings())


def has_seen_a_file(connection: Connection) -> bool:
    return bool(
        connection.execute(tables.rules.select().where(tables.rules.c.name == FILE_SEEN)).first()
    )


def note_file(connection: Connection) -> None:
    insert_new(connection, tables.rules, [asdict(Version(FILE_SEEN, 1, date.min, None, now_ms()))])


def record(
    connection: Connection,
    wanted: Mapping[str, Dated],
    read_ms: int,
    today: date,
    *,
    is_whole: bool = True,
) -> list[Version]:
    """Stores a version of each table that is new or edited, and returns those versions.

    If the settings are whole, a table that they lack is removed. `read_ms` is when they were read.
    They undo no edit that was recorded after that, so a service that has yet to reload does not
    take back what a command has recorded.
    """
    stored, made_ms, added = load(connection).versions, now_ms(), []
    is_first_time = not stored
    for name in sorted({*wanted, *stored} if is_whole else wanted):
        table, last = wanted.get(name), stored[name][0] if stored[name] else None
        content = content_of(table)
        if last and (last.content == content or read_ms < last.made_ms <= made_ms):
            continue
        usual = date.min if is_first_time else usual_first_day(name, last, today)
        version = last.version + 1 if last else 1
        if last and _without_dates(last.table) == _without_dates(table):
            # Only `since` was edited, which moves the last edit.
            usual, version = last.first_day, last.version
            delete(connection, last)
        used = {day for day in _dates_in(last.table if last else None) if day <= today}
        first_day = max(_dates_in(table) - used, default=usual)
        added.append(Version(name, version, first_day, content, made_ms))
    store(connection, added)
    return added


def name_of(setting: str) -> str | None:
    """The rule that a setting such as `shifts.Night` makes, if it makes one."""
    kind = setting.partition(".")[0]
    return None if kind not in KINDS else setting if kind == "sites" else setting.casefold()


def delete(connection: Connection, old: Version) -> None:
    columns = tables.rules.c
    which = (columns.name == old.name) & (columns.version == old.version)
    connection.execute(tables.rules.delete().where(which))
    changed_months.mark_days(connection, [(None, old.first_day, date.max)])


def store(connection: Connection, versions: Sequence[Version]) -> None:
    if versions:
        insert_new(connection, tables.rules, [asdict(each) for each in versions])
        earliest = min(each.first_day for each in versions)
        changed_months.mark_days(connection, [(None, earliest, date.max)])


def usual_first_day(name: str, last: Version | None, today: date) -> date:
    """A new shift or rota only concerns those who were given its name, so it may reach back."""
    kind, _, own_name = name.partition(".")
    is_named = kind in ("shifts", "rotas") and own_name != DEFAULT_SHIFT
    return date.min if is_named and not last else today


def content_of(table: Dated | None) -> str | None:
    return table.model_dump_json(exclude_unset=True) if table else None


def _without_dates(table: Dated | None) -> dict[str, Any] | None:
    dates: Any = {"since": True, "pay": {"since"}}
    return table.model_dump(exclude_unset=True, exclude=dates) if table else None


def _dates_in(table: Dated | None) -> set[date]:
    """The `since` of a table, and that of its `pay`."""
    dates = (getattr(each, "since", None) for each in (table, getattr(table, "pay", None)))
    return set(filter(None, dates))
