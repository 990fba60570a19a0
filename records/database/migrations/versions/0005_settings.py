"""The settings that are made in the console."""

import sqlalchemy as sa
from alembic import op

revision = "5"
down_revision = "4"


def upgrade() -> None:
    op.create_table(
        "settings",
        sa.Column("version", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=True),
        sa.Column("sealed", sa.Text(), nullable=True),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("first_day", sa.Date(), nullable=True),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("made_ms", sa.BigInteger(), nullable=False),
    )
    # Pay rules could only come from a settings file, so having them showed that there is one.
    op.execute(
        "INSERT INTO rules (name, version, first_day, made_ms) "
        "SELECT 'file', 1, first_day, made_ms FROM rules WHERE name = 'pay' AND version = 1"
    )
