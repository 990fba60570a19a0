"""Alembic's entry point. `records.database.backend` calls it with a connection."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
