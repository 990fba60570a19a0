"""Indexes for filtered pages of events, reports, retention and erasure."""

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
    op.create_index("corrections_by_person", "corrections", ["person_id", "time_ms"])
    op.create_index("changed_months_by_month", "changed_months", ["month"])
    op.create_index("terms_by_subject", "terms", ["subject", "last_day"])
    op.drop_index("terms_by_person", "terms")
    op.create_index("terms_by_person", "terms", ["person_id", "last_day"])
    for name, table, column, having in (
        ("audit_by_about", "audit", "about", "about"),
        ("closed_days_with_adjustments", "closed_days", "month", "adjustments"),
    ):
        is_filled = sa.text(f"{having} IS NOT NULL")
        op.create_index(name, table, [column], sqlite_where=is_filled, postgresql_where=is_filled)
