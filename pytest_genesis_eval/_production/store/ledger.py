"""Evolution reads and writes its rows through a ledger."""

from collections.abc import Sequence
from typing import Any, TypedDict, TypeVar

from sqlalchemy import Connection, Select, Table, bindparam, select

from ..._records.record import now
from ..._util.jsondata import brief
from ..._util.secrets import redact_document
from . import tables
from .database import Database
from .evolution_rows import Config, LogEntry, Proposal, Row, Rule, Signal
from .record_rows import user_key
from .records import UnknownId

R = TypeVar("R", bound=Row)
_TABLES: dict[type[Row], Table] = {
    Signal: tables.signals,
    Proposal: tables.proposals,
    Rule: tables.rules,
    LogEntry: tables.log,
}


def _select_newest_first(table: Table) -> Select[Any]:
    return select(table.c.json).order_by(table.c.timestamp.desc(), table.c.id.desc())


def _select_by_keys(table: Table) -> Select[Any]:
    has_one_of_the_keys = table.c.key.in_(bindparam("keys", expanding=True))
    return _select_newest_first(table).where(has_one_of_the_keys).limit(bindparam("most"))


# Requests in production look up their rules by key, so these are built only once.
_SELECT_BY_KEYS = {kind: _select_by_keys(table) for kind, table in _TABLES.items()}


class _Columns(TypedDict):
    """These are the columns of each of evolution's tables."""

    id: str
    key: str | None
    timestamp: int
    user_key: str | None
    json: str


def _columns(row: Row) -> _Columns:
    return _Columns(
        id=row.id,
        key=row.key,
        timestamp=row.timestamp,
        user_key=user_key(row.user_id),
        json=redact_document(row.model_dump_json()),
    )


class Ledger:
    """A ledger reads and writes evolution's rows, all inside one transaction."""

    def __init__(self, database: Database, connection: Connection) -> None:
        self._database = database
        self._connection = connection

    def add(self, *rows: Row) -> int:
        """Inserts one or more rows of one kind, and says how many were not there yet."""
        table = _TABLES[type(rows[0])]
        insert = self._database.insert_new(table).returning(table.c.id)
        inserted = self._connection.execute(insert, [_columns(row) for row in rows])
        return len(inserted.all())

    def save(self, row: Row) -> None:
        """Overwrites the stored row that has this row's id."""
        table = _TABLES[type(row)]
        self._connection.execute(table.update().where(table.c.id == row.id), _columns(row))

    def remove_signals(self, ids: Sequence[str]) -> None:
        """Deletes the signals that have these ids."""
        self._connection.execute(tables.signals.delete().where(tables.signals.c.id.in_(ids)))

    def locked(self, kind: type[R], row_id: str) -> R:
        """Reads a row and locks it until the transaction ends, or raises UnknownId."""
        table = _TABLES[kind]
        text = None
        if row_id.isprintable():  # PostgreSQL refuses text that holds a NUL
            query = select(table.c.json).where(table.c.id == row_id).with_for_update()
            text = self._connection.scalar(query)
        if not text:
            raise UnknownId(f"there is no {kind.__name__.lower()} {brief(row_id)}.")
        return kind.model_validate_json(text)

    def with_key(self, kind: type[R], keys: Sequence[str], most: int) -> list[R]:
        """Reads up to `most` of the rows that have one of these keys, newest first."""
        texts = self._connection.scalars(_SELECT_BY_KEYS[kind], {"keys": keys, "most": most})
        return [kind.model_validate_json(text) for text in texts]

    def newest(self, kind: type[R], most: int | None) -> list[R]:
        """Reads up to `most` rows, or all of them if it is None, newest first."""
        query = _select_newest_first(_TABLES[kind]).limit(most)
        texts = self._connection.scalars(query)
        return [kind.model_validate_json(text) for text in texts]

    def config(self) -> Config:
        """Reads evolution's config, which has its defaults until it is first changed."""
        text = self._connection.scalar(select(tables.config.c.json))
        return Config.model_validate_json(text or "{}")

    def configure(self, changes: dict[str, Any]) -> Config:
        """Sets the given fields of the config, and gives the whole of it."""
        table = tables.config
        # The table's one row must exist before it can be locked.
        empty_row = {"id": "", "timestamp": 0, "json": "{}"}
        self._connection.execute(self._database.insert_new(table), empty_row)
        self._connection.execute(select(table).with_for_update())

        config = self.config().model_copy(update={**changes, "updated_at": now()})
        self._connection.execute(table.update(), {"json": config.model_dump_json()})
        return config
