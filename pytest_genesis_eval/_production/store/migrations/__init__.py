"""Alembic's scripts build the tables. They are appended, and never changed once released."""

HEAD = "0003"
VERSION_TABLE = "genesis_version"
