"""Evolution's rows, inside one transaction."""

from collections.abc import Sequence
from typing import Any, TypeVar

from sqlalchemy import Connection, Table, bindparam, select

from ..._records.record import now
from ..._util.jsondata import brief
from ..._util.secrets import redact_document
from . import tables
from .database import Database
from .evolution_rows import Config, LogEntry, Proposal, Row, Rule, Signal
from .records import UnknownId, user_key

R = TypeVar("R", bound=Row)
_TABLES: dict[type[Row], Table] = {
    Signal: tables.signals,
    Proposal: tables.proposals,
    Rule: tables.rules,
    LogEntry: tables.log,
}
_BY_KEY = {
    kind: select(table.c.json)
    .where(table.c.key.in_(bindparam("keys", expanding=True)))
    .order_by(table.c.timestamp.desc(), table.c.id.desc())
    .limit(bindparam("most"))
    for kind, table in _TABLES.items()
}


def _columns(row: Row) -> dict[str, Any]:
    columns = {"id": row.id, "key": row.key, "timestamp": row.timestamp}
    return columns | {
        "user_key": user_key(row.user_id),
        "json": redact_document(row.model_dump_json()),
    }


class Ledger:
    def __init__(self, database: Database, connection: Connection) -> None:
        self._database = database
        self._connection = connection

    def add(self, *rows: Row) -> int:
        """Rows of one kind. Gives how many were not there yet."""
        table = _TABLES[type(rows[0])]
        insert = self._database.insert_new(table).returning(table.c.id)
        return len(self._connection.execute(insert, [*map(_columns, rows)]).all())

    def save(self, row: Row) -> None:
        table = _TABLES[type(row)]
        self._connection.execute(table.update().where(table.c.id == row.id), _columns(row))

    def remove_signals(self, ids: Sequence[str]) -> None:
        self._connection.execute(tables.signals.delete().where(tables.signals.c.id.in_(ids)))

    def locked(self, kind: type[R], id: str) -> R:
        table = _TABLES[kind]
        query = select(table.c.json).where(table.c.id == id).with_for_update()
        if not (text := id.isprintable() and self._connection.scalar(query)):
            raise UnknownId(f"there is no {kind.__name__.lower()} {brief(id)}.")
        return kind.model_validate_json(text)

    def with_key(self, kind: type[R], keys: Sequence[str], most: int) -> list[R]:
        """Newest first."""
        texts = self._connection.scalars(_BY_KEY[kind], {"keys": keys, "most": most})
        return [kind.model_validate_json(text) for text in texts]

    def newest(self, kind: type[R], most: int | None) -> list[R]:
        table = _TABLES[kind]
        query = select(table.c.json).order_by(table.c.timestamp.desc(), table.c.id.desc())
        return [
            kind.model_validate_json(text) for text in self._connection.scalars(query.limit(most))
        ]

    def config(self) -> Config:
        return Config.model_validate_json(
            self._connection.scalar(select(tables.config.c.json)) or "{}"
        )

    def configure(self, changes: dict[str, Any]) -> Config:
        table = tables.config
        self._connection.execute(
            self._database.insert_new(table), {"id": "", "timestamp": 0, "json": "{}"}
        )
        self._connection.execute(select(table).with_for_update())
        config = self.config().model_copy(update=changes | {"updated_at": now()})
        self._connection.execute(table.update(), {"json": config.model_dump_json()})
        return config
