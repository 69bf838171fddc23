"""This migration creates the first tables."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, String, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    """Creates the tables of records, runs and evolution in an empty database."""
    op.create_table(
        "genesis_records",
        Column("id", String(128), primary_key=True),
        Column("source", String(10), nullable=False),
        Column("timestamp", BigInteger, nullable=False),
        Column("user_key", String(32)),
        Column("action", String(6)),
        Column("score", Double),
        Column("valid", Boolean),
        Column("annotated", Boolean, nullable=False),
        Column("errored", Boolean, nullable=False),
        Column("variant", Text),
        Column("cluster", String(16)),
        Column("grouping", Text),
        Column("shape", BigInteger, nullable=False),
        Column("timed_weight", Double, nullable=False),
        *(
            Column(f"{kind}{name}", Double)
            for kind in ("", "extra_")
            for name in ("tokens", "cost", "time")
        ),
    )
    op.create_index(
        "genesis_records_by_time",
        "genesis_records",
        ["source", "timestamp", "id", "action", "score", "valid", "annotated"],
    )
    for name, *columns in (
        ("documents", Column("id", String(128), primary_key=True)),
        ("shapes", Column("id", BigInteger, primary_key=True, autoincrement=False)),
        (
            "runs",
            Column("id", String(128), primary_key=True),
            Column("timestamp", BigInteger, nullable=False),
        ),
    ):
        op.create_table(f"genesis_{name}", *columns, Column("json", Text, nullable=False))
    for name in ("signals", "proposals", "rules", "log", "config"):
        op.create_table(
            f"genesis_{name}",
            Column("id", String(160), primary_key=True),
            Column("key", String(64), index=True),
            Column("user_key", String(32)),
            Column("timestamp", BigInteger, nullable=False, index=True),
            Column("json", Text, nullable=False),
        )
