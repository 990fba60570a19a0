"""The person whom an unknown face nearly matched."""

import json

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("events", sa.Column("nearest_id", sa.Text(), nullable=True))
    # An older recorder has stored the hints of newer workers, and erasure must find those too.
    connection = op.get_bind()
    hinting = sa.text("""SELECT id, json FROM events WHERE json LIKE '%"nearest"%'""")
    for event_id, text in connection.execute(hinting).all():
        match json.loads(text):
            case {"nearest": {"person_id": str(person_id)}}:
                connection.execute(
                    sa.text("UPDATE events SET nearest_id = :person_id WHERE id = :id"),
                    {"person_id": person_id, "id": event_id},
                )
    has_hint = sa.text("nearest_id IS NOT NULL")
    op.create_index(
        "events_by_nearest",
        "events",
        ["nearest_id", "time_ms"],
        sqlite_where=has_hint,
        postgresql_where=has_hint,
    )
