"""Indexes for filtered pages of events, for retention and for erasure."""

import sqlalchemy as sa
from alembic import op

revision = "6"
down_revision = "5"

KIND = (
    "(type || ' ' || coalesce(access, '') || ' ' || coalesce(site, '') || ' ' || "
    "coalesce(camera, ''))"
)


def upgrade() -> None:
    op.create_index("events_by_kind", "events", [sa.text(KIND), sa.text("(time_ms + 0)")])
    op.create_index("punches_by_time", "punches", ["time_ms"])
    is_about = sa.text("about IS NOT NULL")
    op.create_index(
        "audit_by_about", "audit", ["about"], sqlite_where=is_about, postgresql_where=is_about
    )
