"""Changes that are not finished, and the time up to which the record has been kept."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "pending",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("person_id", sa.Text(), nullable=True),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "clock",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("time_ms", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.execute(
        "INSERT INTO clock SELECT 'record', coalesce(max(time_ms), 0) FROM ("
        "SELECT max(time_ms) AS time_ms FROM audit UNION SELECT max(time_ms) FROM events "
        "UNION SELECT max(end_ms) FROM coverage) AS newest"
    )
