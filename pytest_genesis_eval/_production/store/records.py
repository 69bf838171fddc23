"""Keeping, changing and finding records."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from pydantic_core import PydanticSerializationError
from sqlalchemy import ColumnElement, Connection, Select, Table, bindparam, func, select, tuple_

from ..._records.tally import USAGE_SUMS, facts_of, usage_of
from ..._util.errors import InputError
from ..._util.jsondata import brief, digest
from ..._util.secrets import redact_document
from .database import Database
from .kept_record import ID_PATTERN, Filters, KeptRecord, Query
from .tables import documents, log, proposals, records, rules, runs, shapes, signals

_BATCH = 1000
_READ = select(documents.c.json).where(documents.c.id == bindparam("key"))
_LOCK = _READ.with_for_update()
_UPDATES = {
    table: table.update().where(table.c.id == bindparam("key")) for table in (records, documents)
}


class UnknownId(InputError, LookupError):
    pass


def user_key(user_id: str | None) -> str | None:
    return digest(user_id, 32) if user_id else None


def mean_score(record: KeptRecord) -> float | None:
    scores = [score for score in record.auto_eval.scores().values() if score is not None]
    return sum(scores) / len(scores) if scores else None


def _rows(record: KeptRecord) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    """For `records`, `documents` and `shapes`."""
    try:
        document = redact_document(record.model_dump_json())
    except PydanticSerializationError as error:
        raise InputError(f"a record can hold only JSON data: {error}") from None
    facts = facts_of(record) if record.is_measured else None
    timed = facts is not None and facts.values.pop("time", None) is not None
    shape = redact_document(json.dumps([facts, record.error is not None, record.samples_of_case]))
    correctness, grouped = record.auto_eval.correctness, record.category or record.tags
    row = dict.fromkeys(USAGE_SUMS) | usage_of(record)
    row |= {
        "id": record.id,
        "source": record.source,
        "timestamp": record.timestamp,
        "user_key": user_key(record.context.user_id),
        "action": record.user_action,
        "score": mean_score(record),
        "valid": correctness.schema_valid if correctness else None,
        "annotated": bool(record.human_eval),
        "errored": record.error is not None,
        "variant": record.variant,
        "cluster": record.variant and digest(record.cluster),
        "grouping": json.dumps([record.category, sorted({*record.tags})]) if grouped else None,
        "shape": int(digest(shape, 15), 16),
        "timed_weight": timed / record.samples_of_case,
    }
    return row, {"id": record.id, "json": document}, {"id": row["shape"], "json": shape}


def conditions(filters: Filters) -> list[ColumnElement[bool]]:
    c = records.c
    found = [c.source == filters.source]
    for column, least, most in (
        (c.timestamp, filters.start_time, filters.end_time),
        (c.score, filters.min_score, filters.max_score),
    ):
        found += [] if least is None else [column >= least]
        found += [] if most is None else [column <= most]
    if filters.user_action:
        found.append(c.action == (None if filters.user_action == "none" else filters.user_action))
    if filters.has_errors is not None:
        found.append(c.valid.is_(False) if filters.has_errors else c.valid.is_not(False))
    return found


def _newest_first(filters: Filters) -> Select[Any]:
    chosen = select(records.c.id).where(*conditions(filters))
    return chosen.order_by(records.c.timestamp.desc(), records.c.id.desc())


def read_documents(connection: Connection, ids: Select[Any]) -> list[dict[str, Any]]:
    """In the order in which `ids` gives them."""
    order = connection.scalars(ids).all()
    texts = {
        row.id: row.json
        for row in connection.execute(select(documents).where(documents.c.id.in_(order)))
    }
    return [json.loads(texts[id]) for id in order]


def _chosen(table: Table, before: int | None, user_id: str | None) -> list[ColumnElement[bool]]:
    by_age = [] if before is None else [table.c.timestamp < before]
    return by_age + ([] if user_id is None else [table.c.user_key == (user_key(user_id) or "")])


class Records:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._known_shapes: set[int] = set()
        """Committed, and never deleted, so they need no second insert."""

    def insert(self, connection: Connection, new: Sequence[KeptRecord]) -> int:
        """How many were not there yet. One that was is left as it is."""
        if not new:
            return 0
        rows, texts, forms = zip(*map(_rows, new), strict=True)
        insert = self.database.insert_new
        unknown = {form["id"]: form for form in forms if form["id"] not in self._known_shapes}
        if unknown:  # sorted, so that two writers cannot each wait for a row of the other's
            connection.execute(insert(shapes), [unknown[id] for id in sorted(unknown)])
        connection.execute(insert(documents), list(texts))
        return len(connection.execute(insert(records).returning(records.c.id), list(rows)).all())

    def add(self, *new: KeptRecord) -> int:
        with self.database.writing() as connection:
            return self.insert(connection, new)

    def _read(self, connection: Connection, statement: Select[Any], id: str) -> KeptRecord:
        legal = isinstance(id, str) and re.fullmatch(ID_PATTERN, id)
        if not (text := legal and connection.scalar(statement, {"key": id})):
            raise UnknownId(f"there is no record {brief(id)}. Give its whole id.")
        return KeptRecord.model_validate_json(text)

    def get(self, id: str) -> KeptRecord:
        with self.database.reading() as connection:
            return self._read(connection, _READ, id)

    def update(self, id: str, change: Callable[[KeptRecord], None]) -> KeptRecord:
        """The record is locked meanwhile, so that two changes at once both stay."""
        with self.database.writing() as connection:
            change(record := self._read(connection, _LOCK, id))
            row, text, shape = _rows(record)
            if shape["id"] not in self._known_shapes:
                connection.execute(self.database.insert_new(shapes), shape)
            connection.execute(_UPDATES[records], row | {"key": id})
            connection.execute(_UPDATES[documents], text | {"key": id})
        if len(self._known_shapes) < _BATCH:
            self._known_shapes.add(shape["id"])
        return record

    def query(self, query: Query) -> dict[str, Any]:
        with self.database.reading() as connection:
            page = _newest_first(query).limit(query.limit).offset(query.offset)
            total = connection.scalar(select(func.count()).where(*conditions(query)))
            return {"records": read_documents(connection, page), "total": total}

    def every(self, filters: Filters) -> Iterator[dict[str, Any]]:
        """Newest first, in flat memory."""
        ids = first = _newest_first(filters).limit(_BATCH)
        while True:
            with self.database.reading() as connection:
                batch = read_documents(connection, ids)
            if not batch:
                return
            yield from batch
            ids = first.where(
                tuple_(records.c.timestamp, records.c.id)
                < (batch[-1]["timestamp"], batch[-1]["id"])
            )

    def delete(self, *, before: int | None = None, user_id: str | None = None) -> int:
        """Those that meet all that is given, and what was learnt from them about a user."""
        chosen = _chosen(records, before, user_id)
        with self.database.writing() as connection:
            ids = select(records.c.id).where(*chosen)
            connection.execute(documents.delete().where(documents.c.id.in_(ids)))
            if user_id is None:
                connection.execute(runs.delete().where(runs.c.timestamp < before))
            for table in (signals, log, *(() if user_id is None else (rules, proposals))):
                connection.execute(table.delete().where(*_chosen(table, before, user_id)))
            return connection.execute(records.delete().where(*chosen)).rowcount
