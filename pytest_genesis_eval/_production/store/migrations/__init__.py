"""Alembic's scripts. They are appended, and never edited once released."""

HEAD = "0001"
VERSION_TABLE = "genesis_version"
