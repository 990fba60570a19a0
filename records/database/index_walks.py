"""Queries that step from key to key of an index, so that their cost does not grow with the table.

Neither SQLite nor PostgreSQL skips through an index, or merges its keys' rows, by itself.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sql
from sqlalchemy import ColumnElement, Connection, FromClause
from sqlalchemy.dialects import postgresql

from common.spans import Span
from records.database.tables import EVENT_KIND, EVENT_KIND_TIME, events


def distinct_values(connection: Connection, table: sql.Table, key: ColumnElement[str]) -> list[str]:
    """The values of an index's first column, other than null, at one look-up each."""
    least = sql.select(key).select_from(table).where(key.is_not(None)).order_by(key).limit(1)
    found = sql.select(least.scalar_subquery().label("value")).cte(recursive=True)
    following = least.where(key > found.c.value).correlate(found).scalar_subquery()
    found = found.union_all(sql.select(following).where(found.c.value.is_not(None)))
    return [*connection.scalars(sql.select(found.c.value).where(found.c.value.is_not(None)))]


@dataclass(frozen=True)
class Tracks:
    """The events of some keys, in an index that holds each key's events in order of time."""

    key: ColumnElement[str]
    time_ms: ColumnElement[int]
    keys: Sequence[str]

    @classmethod
    def of_people(cls, person_ids: Sequence[str]) -> "Tracks":
        return cls(events.c.person_id, events.c.time_ms, person_ids)

    @classmethod
    def of_kinds(
        cls,
        connection: Connection,
        event_type: str | None,
        access: str | None = None,
        sites: Sequence[str] = (),
        camera: str | None = None,
    ) -> "Tracks":
        """All events with these values, and some others if a name has a space in it."""

        def is_wanted(kind: str) -> bool:
            its_type, its_access, place = kind.split(" ", 2)
            return (
                event_type in (None, its_type)
                and access in (None, its_access)
                and (not sites or any(place.startswith(f"{site} ") for site in sites))
                and (camera is None or place.endswith(f" {camera}"))
            )

        kinds = distinct_values(connection, events, EVENT_KIND)
        return cls(EVENT_KIND, EVENT_KIND_TIME, [*filter(is_wanted, kinds)])

    def reach_ms(self, connection: Connection, span_ms: Span, entries: int) -> int:
        """How far back from the span's end no key has more than its share of these entries."""
        keys = self._as_table(connection)
        track = self._track(connection, keys, span_ms).with_only_columns(self.time_ms)
        oldest = track.select_from(events).offset(entries // max(len(self.keys), 1)).limit(1)
        latest = sql.func.max(oldest.scalar_subquery())
        reach_ms: int | None = connection.scalar(sql.select(latest).select_from(keys))
        return span_ms[0] if reach_ms is None else reach_ms

    def within(self, connection: Connection, span_ms: Span) -> sql.Subquery:
        """Their rows of this time. Whatever a query adds, it reads them through this index."""
        keys = self._as_table(connection)
        if connection.dialect.name == "sqlite":
            of_keys = self.key.in_(sql.select(keys.c.value))
            rows = events.select().where(of_keys, self.time_ms.between(*span_ms))
        else:
            track = self._track(connection, keys, span_ms).offset(0).lateral()
            rows = sql.select(track).select_from(keys.join(track, sql.true()))
        return rows.offset(0).subquery()  # an OFFSET keeps the outer query's conditions out

    def _track(self, connection: Connection, keys: FromClause, span_ms: Span) -> sql.Select[Any]:
        """The rows of the outer query's key, newest first."""
        rows = events.select().where(self.time_ms.between(*span_ms)).correlate(keys)
        if connection.dialect.name == "sqlite":
            return rows.where(self.key == keys.c.value).order_by(self.time_ms.desc())
        # With a plain `=`, PostgreSQL would drop the key from the order, and go by time alone.
        is_its = self.key == sql.any_(postgresql.array([keys.c.value]))
        return rows.where(is_its).order_by(self.key.desc(), self.time_ms.desc())

    def _as_table(self, connection: Connection) -> FromClause:
        """One parameter, since thousands of them would take longer to bind than to look up."""
        text: Any = json.dumps(self.keys)
        if connection.dialect.name == "sqlite":
            return sql.func.json_each(text).table_valued("value")
        as_json = sql.cast(sql.literal(text), sql.JSON)
        return sql.func.json_array_elements_text(as_json).table_valued("value")


def keep_to_indexes(connection: Connection) -> None:
    """For the rest of the transaction, PostgreSQL takes a walk for as cheap as it is.

    It reckons with an average key, and so would scan the table or compile the query.
    """
    if connection.dialect.name != "sqlite":
        off = (sql.func.set_config(name, "off", True) for name in ("enable_seqscan", "jit"))
        connection.execute(sql.select(*off))
