"""Alembic runs this script, inside the transaction that `Database` holds."""

from alembic import context

from pytest_genesis_eval._production.store.migrations import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
