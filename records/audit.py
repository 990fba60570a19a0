"""The audit log of who changed, exported or saw what. Only `about` may hold a person's id."""

from typing import Any
from uuid import uuid4

from sqlalchemy import Connection

from records.database.tables import audit


def add(
    connection: Connection, time_ms: int, actor: str, action: str, about: str | None, detail: str
) -> None:
    row = {"id": uuid4().hex, "time_ms": time_ms, "actor": actor, "action": action}
    connection.execute(audit.insert(), row | {"about": about, "detail": detail})


def newest(connection: Connection, before_ms: int, limit: int) -> list[dict[str, Any]]:
    query = audit.select().where(audit.c.time_ms < before_ms).order_by(audit.c.time_ms.desc())
    return [dict(row) for row in connection.execute(query.limit(limit)).mappings()]
