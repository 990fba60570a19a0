"""Exporting and erasing a person's rows in SQL, and storing the tombstones of erased people."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import sqlalchemy as sql
from redis import Redis
from sqlalchemy import Connection

from events.hints import without_hint
from events.history import mention_of
from events.tombstones import Tombstone, Tombstones
from records.database import tables
from records.database.backend import insert_into, larger
from records.database.index_walks import distinct_values

PERSONAL_TABLES = [table for table in tables.metadata.sorted_tables if "person_id" in table.c]
SETTING_SUFFIX = " a setting"
"""An audit entry whose action ends so is about a setting, whose name may equal someone's id."""
IS_ABOUT_A_PERSON = ~tables.audit.c.action.endswith(SETTING_SUFFIX)


def stored_tombstones(connection: Connection) -> Tombstones:
    return Tombstones(Tombstone(*row) for row in connection.execute(tables.tombstones.select()))


def all_tombstones(connection: Connection, redis: Redis) -> Tombstones:
    """The tombstones of SQL and of Redis together."""
    return Tombstones([*stored_tombstones(connection).all(), *Tombstones.load(redis).all()])


def sync_tombstones(
    connection: Connection, redis: Redis, more: Iterable[Tombstone] = ()
) -> Tombstones:
    """Makes SQL and Redis each hold the tombstones of both, and `more`. Returns them all."""
    in_sql, in_redis = stored_tombstones(connection).all(), Tombstones.load(redis).all()
    tombstones = Tombstones([*in_sql, *in_redis, *more])
    insert, times = insert_into(connection, tables.tombstones), ("erased_ms", "lifted_ms")
    later = {name: larger(insert.excluded[name], tables.tombstones.c[name]) for name in times}
    for tombstone in tombstones.all() - in_sql:
        connection.execute(
            insert.on_conflict_do_update(index_elements=["mark"], set_=later), asdict(tombstone)
        )
    Tombstones(tombstones.all() - in_redis).save(redis)
    return tombstones


def rows_about(person_id: str) -> dict[sql.Table, sql.ColumnElement[bool]]:
    """For each table that can hold personal data, the condition that picks this person's rows."""
    conditions = {table: table.c.person_id == person_id for table in PERSONAL_TABLES}
    mentioning = tables.rejects.c.content.contains(mention_of(person_id), autoescape=True)
    return conditions | {tables.rejects: mentioning}


def export_rows(connection: Connection, person_id: str) -> dict[str, list[dict[str, Any]]]:
    """A person's rows, by table, and as `hints` the unknowns that hint at them."""
    queries = {
        table.name: table.select().where(theirs)
        for table, theirs in rows_about(person_id).items()
        # A reject that happens to contain their id may be about someone else.
        if table not in (tables.rejects, tables.pending)
    }
    queries["hints"] = tables.events.select().where(tables.events.c.nearest_id == person_id)
    return {
        name: [*map(dict, connection.execute(query).mappings())] for name, query in queries.items()
    }


def audit_rows(connection: Connection, person_id: str) -> list[dict[str, Any]]:
    query = tables.audit.select().where(_audit_about(person_id)).order_by(tables.audit.c.time_ms)
    return [*map(dict, connection.execute(query).mappings())]


def _audit_about(person_id: str) -> sql.ColumnElement[bool]:
    return (tables.audit.c.about == person_id) & IS_ABOUT_A_PERSON


def stored_ids(connection: Connection) -> set[str]:
    """Every person id that any row holds."""
    events, audit = tables.events, tables.audit
    indexed = (events.c.person_id, events.c.nearest_id, tables.punches.c.person_id)
    found = {who for column in indexed for who in distinct_values(connection, column.table, column)}
    others = (table for table in PERSONAL_TABLES if table not in (events, tables.punches))
    queries = [sql.select(table.c.person_id) for table in others]
    queries.append(sql.select(audit.c.about).where(IS_ABOUT_A_PERSON))
    distinct = (each.where(each.selected_columns[0].is_not(None)).distinct() for each in queries)
    return found | {who for query in distinct for who in connection.scalars(query)}


def delete_person(connection: Connection, person_id: str) -> dict[str, int]:
    """Deletes a person's rows, and counts them by table.

    The unknowns that hint at them stay, without the id. Of an audit entry about them, only its
    time, actor and action stay.
    """
    remove_hints(connection, tables.events.c.nearest_id == person_id)
    connection.execute(
        tables.audit.update().where(_audit_about(person_id)), {"about": None, "detail": ""}
    )
    return {
        table.name: connection.execute(table.delete().where(theirs)).rowcount
        for table, theirs in rows_about(person_id).items()
    }


def remove_hints(connection: Connection, which: sql.ColumnElement[bool]) -> None:
    """Takes the hint off the events that `which` picks."""
    events = tables.events
    rows = connection.execute(sql.select(events.c.id, events.c.json).where(which)).all()
    for event_id, text in rows:
        cleared = {"nearest_id": None, "json": without_hint(text)}
        connection.execute(events.update().where(events.c.id == event_id), cleared)
