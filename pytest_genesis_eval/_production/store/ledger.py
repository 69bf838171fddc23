"""Evolution reads and writes its rows through a ledger."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection, Select, Table, bindparam, or_, select

from ..._records.record import now
from ..._util.jsondata import brief
from ..._util.secrets import redact_document
from . import tables
from .database import Database
from .evolution_rows import Config, LogEntry, Proposal, Row, Rule, Signal
from .kept_record import KeptRecord
from .record_rows import user_key
from .records import UnknownId

R = TypeVar("R", bound=Row)
_MOST_IDS_IN_A_QUERY = 500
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
_SELECT_PROPOSALS_OF = _select_newest_first(tables.proposals).where(
    or_(tables.proposals.c.id == bindparam("key"), tables.proposals.c.key == bindparam("key"))
)


class Vote(NamedTuple):
    """A vote is as much of a signal as evidence is counted from."""

    id: str
    key: str
    kind: str
    timestamp: int
    eval_id: str | None
    user_key: str | None


_SELECT_VOTES = select(*(tables.signals.c[name] for name in Vote._fields))
_SELECT_LATEST_VOTES = (
    _SELECT_VOTES.where(tables.signals.c.key == bindparam("key"))
    .order_by(tables.signals.c.timestamp.desc(), tables.signals.c.id.desc())
    .limit(bindparam("most"))
)


def _columns(row: Row) -> dict[str, Any]:
    columns: dict[str, Any] = {
        "id": row.id,
        "key": row.key,
        "timestamp": row.timestamp,
        "user_key": user_key(row.user_id),
        "json": redact_document(row.model_dump_json()),
    }
    if isinstance(row, Signal):
        columns["kind"] = row.kind if row.key else None
        columns["eval_id"] = row.eval_id if row.key else None
    return columns


def _in_batches(ids: Collection[str]) -> Iterator[list[str]]:
    """Splits ids into lists that one statement can take, in an order that all writers share."""
    in_order = sorted(ids)
    for start in range(0, len(in_order), _MOST_IDS_IN_A_QUERY):
        yield in_order[start : start + _MOST_IDS_IN_A_QUERY]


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

    def remove_signals(self, ids: Collection[str]) -> None:
        """Deletes the signals that have these ids."""
        for batch in _in_batches(ids):
            self._connection.execute(tables.signals.delete().where(tables.signals.c.id.in_(batch)))

    def find(self, kind: type[R], row_id: str) -> R | None:
        """Reads a row, or gives None if there is none with that id."""
        if not row_id.isprintable():  # PostgreSQL refuses text that holds a NUL
            return None
        table = _TABLES[kind]
        text = self._connection.scalar(select(table.c.json).where(table.c.id == row_id))
        return kind.model_validate_json(text) if text else None

    def get(self, kind: type[R], row_id: str) -> R:
        """Reads a row, or raises UnknownId."""
        row = self.find(kind, row_id)
        if row is None:
            raise UnknownId(f"there is no {kind.__name__.lower()} {brief(row_id)}.")
        return row

    def proposals_of(self, signals_key: str) -> list[Proposal]:
        """Reads the proposals that were made of the signals with this key, newest first."""
        texts = self._connection.scalars(_SELECT_PROPOSALS_OF, {"key": signals_key})
        return [Proposal.model_validate_json(text) for text in texts]

    def latest_votes(self, key: str, most: int) -> list[Vote]:
        """Reads up to `most` of the signals that have this key, newest first."""
        rows = self._connection.execute(_SELECT_LATEST_VOTES, {"key": key, "most": most})
        return [Vote(*row) for row in rows]

    def votes_of_records(self, record_ids: Collection[str]) -> Iterator[Vote]:
        """Yields the signals with a key that these records have left."""
        for batch in _in_batches(record_ids):
            query = _SELECT_VOTES.where(tables.signals.c.eval_id.in_(batch))
            for row in self._connection.execute(query).all():
                yield Vote(*row)

    def records(self, ids: Collection[str], *, lock: bool = False) -> Iterator[KeptRecord]:
        """Yields those of these records that still exist, locked against changes if asked."""
        table = tables.documents
        for batch in _in_batches(ids):
            query = select(table.c.json).where(table.c.id.in_(batch)).order_by(table.c.id)
            if lock:
                query = query.with_for_update()
            for text in self._connection.scalars(query).all():
                yield KeptRecord.model_validate_json(text)

    def existing_record_ids(self, ids: Collection[str]) -> set[str]:
        """Gives those of these ids whose record has not been deleted."""
        column = tables.records.c.id
        existing: set[str] = set()
        for batch in _in_batches(ids):
            existing.update(self._connection.scalars(select(column).where(column.in_(batch))))
        return existing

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

    def lock(self) -> None:
        """Keeps every other server from changing proposals or rules until the transaction ends."""
        table = tables.config
        # The table's one row must exist before it can be locked.
        empty_row = {"id": "", "timestamp": 0, "json": "{}"}
        self._connection.execute(self._database.insert_new(table), empty_row)
        self._connection.execute(select(table).with_for_update())

    def configure(self, changes: dict[str, Any]) -> Config:
        """Sets the given fields of the config, and gives the whole of it. `lock` comes first."""
        config = self.config().model_copy(update={**changes, "updated_at": now()})
        self._connection.execute(tables.config.update(), {"json": config.model_dump_json()})
        return config
