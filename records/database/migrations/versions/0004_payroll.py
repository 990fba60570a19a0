"""Dated rules, closed months, limited accounts, and the details of leave."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.add_column("accounts", sa.Column("scope", sa.Text(), nullable=True))
    op.add_column("terms", sa.Column("detail", sa.Text(), nullable=True))
    op.add_column("coverage", sa.Column("scanned_ms", sa.BigInteger(), nullable=True))
    op.add_column("events", sa.Column("is_future", sa.Boolean(), nullable=True))
    op.create_table(
        "rules",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("version", sa.Integer(), primary_key=True),
        sa.Column("first_day", sa.Date(), nullable=False),
        sa.Column("content", sa.Text(), nullable=True),
        sa.Column("made_ms", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "closed_months",
        sa.Column("month", sa.Text(), primary_key=True),
        sa.Column("closed_ms", sa.BigInteger(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("is_final", sa.Boolean(), nullable=False),
        sa.Column("settings", sa.Text(), nullable=False),
    )
    op.create_table(
        "closed_days",
        sa.Column("month", sa.Text(), primary_key=True),
        sa.Column("person_id", sa.Text(), primary_key=True),
        sa.Column("days", sa.Text(), nullable=False),
        sa.Column("adjustments", sa.Text(), nullable=True),
    )
    op.create_table(
        "changed_months",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("month", sa.Text(), nullable=False),
        sa.Column("person_id", sa.Text(), nullable=True),
        sa.Column("token", sa.Text(), nullable=False),
    )
