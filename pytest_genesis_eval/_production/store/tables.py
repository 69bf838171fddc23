"""These are the tables as they are today. `migrations/` says how they came to be."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    MetaData,
    String,
    Table,
    Text,
    false,
)

from ..._records.statistics import USAGE_SUMS

metadata = MetaData()

# Filters and statistics read this table. It is kept narrow, so that a scan is quick.
# `rows_of` in `records.py` works out each column from a record.
records = Table(
    "genesis_records",
    metadata,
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
    *(Column(name, Double) for name in USAGE_SUMS),
    Column("setup", Text),
    Column("experiment", String(16)),
    Column("by_fallback", Boolean, nullable=False, server_default=false()),
    Index(
        "genesis_records_by_time",
        "source",
        "timestamp",
        "id",
        "action",
        "score",
        "valid",
        "annotated",
    ),
)
# Each record is kept whole here, under the same id.
documents = Table(
    "genesis_documents",
    metadata,
    Column("id", String(128), primary_key=True),
    Column("json", Text, nullable=False),
)
# Most records have the same scores and errors as many others, so statistics count shapes.
shapes = Table(
    "genesis_shapes",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("json", Text, nullable=False),
)
# Each imported run's artifact is kept whole here.
runs = Table(
    "genesis_runs",
    metadata,
    Column("id", String(128), primary_key=True),
    Column("timestamp", BigInteger, nullable=False),
    Column("json", Text, nullable=False),
)


def _evolution_table(name: str, *more: Column[str] | Index) -> Table:
    """Defines one of evolution's tables, with the columns that they all have and `more`.

    `key` is what rows are looked up by. `user_key` is set where a row tells of one user.
    """
    return Table(
        f"genesis_{name}",
        metadata,
        Column("id", String(160), primary_key=True),
        Column("key", String(64), index=True),
        Column("user_key", String(32)),
        Column("timestamp", BigInteger, nullable=False, index=True),
        Column("json", Text, nullable=False),
        *more,
    )


# Evidence is counted from these two columns, which only a signal with a key has.
signals = _evolution_table(
    "signals",
    Column("kind", String(32)),
    Column("eval_id", String(128), index=True),
    Index("genesis_signals_by_key_and_time", "key", "timestamp"),
)
proposals = _evolution_table("proposals")
rules = _evolution_table("rules")
log = _evolution_table("log")
config = _evolution_table("config")
