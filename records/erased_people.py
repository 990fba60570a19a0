"""Exporting and erasing a person's rows in SQL, and storing the tombstones of erased people."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import sqlalchemy as sql
from redis import Redis
from sqlalchemy import Connection

from events.history import mention_of
from events.tombstones import Tombstone, Tombstones
from records.database import tables
from records.database.backend import insert_into, larger

PERSONAL_TABLES = [table for table in tables.metadata.sorted_tables if "person_id" in table.c]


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
    """A person's rows, by table."""
    return {
        table.name: [*map(dict, connection.execute(table.select().where(theirs)).mappings())]
        for table, theirs in rows_about(person_id).items()
        # A reject that happens to contain their id may be about someone else.
        if table not in (tables.rejects, tables.pending)
    }


def stored_ids(connection: Connection) -> set[str]:
    """Every person id that any row holds."""
    columns = [table.c.person_id for table in PERSONAL_TABLES]
    queries = (sql.select(column).distinct() for column in (*columns, tables.audit.c.about))
    return {who for query in queries for who in connection.scalars(query) if who}


def delete_person(connection: Connection, person_id: str) -> dict[str, int]:
    """Deletes a person's rows, and counts them by table. Audit rows stay, without the id."""
    connection.execute(
        tables.audit.update().where(tables.audit.c.about == person_id), {"about": None}
    )
    return {
        table.name: connection.execute(table.delete().where(theirs)).rowcount
        for table, theirs in rows_about(person_id).items()
    }
