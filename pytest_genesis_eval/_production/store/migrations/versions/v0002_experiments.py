"""This migration adds the columns that tell one experiment from another."""

import json
from collections.abc import Sequence
from typing import Any

from alembic import op
from sqlalchemy import Boolean, Column, Connection, String, Text, false, text

revision = "0002"
down_revision = "0001"

_BATCH_SIZE = 500
_WITH_DOCUMENTS = (
    "SELECT r.id, d.json FROM genesis_records r JOIN genesis_documents d ON d.id = r.id "
    "WHERE r.source = 'production' "
)
_NEXT_WITH_A_VARIANT = text(
    f"{_WITH_DOCUMENTS} AND r.variant IS NOT NULL AND r.id > :after AND d.id > :after "
    f"ORDER BY r.id LIMIT {_BATCH_SIZE}"
)
_NEWEST = text(f"{_WITH_DOCUMENTS} ORDER BY r.timestamp DESC LIMIT {_BATCH_SIZE}")
_FILL_IN = text(
    "UPDATE genesis_records SET setup = :setup, cluster = CASE WHEN :is_known THEN cluster END "
    "WHERE id = :id"
)


def upgrade() -> None:
    """Adds the columns, and fills them in for the records that experiments' figures rest on."""
    op.add_column("genesis_records", Column("setup", Text))
    op.add_column("genesis_records", Column("experiment", String(16)))
    op.add_column(
        "genesis_records", Column("by_fallback", Boolean, nullable=False, server_default=false())
    )

    connection = op.get_bind()
    last_id = ""
    while batch := connection.execute(_NEXT_WITH_A_VARIANT, {"after": last_id}).all():
        _fill_in(connection, batch)
        last_id = batch[-1].id

    # The newest records say whether the last experiment is still running.
    _fill_in(connection, connection.execute(_NEWEST).all())


def _fill_in(connection: Connection, documents: Sequence[Any]) -> None:
    """Copies each record's setup, and clears the cluster of one that names no user or session."""
    rows = []
    for record_id, document in documents:
        record = json.loads(document)
        context = record["context"]
        is_known = bool(context["userId"] or context["sessionId"])
        rows.append({"id": record_id, "setup": record["setup"], "is_known": is_known})
    if rows:
        connection.execute(_FILL_IN, rows)
