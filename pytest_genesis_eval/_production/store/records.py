"""Records are kept, changed, found and deleted here."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypedDict

from sqlalchemy import ColumnElement, Connection, Select, Table, bindparam, func, select, tuple_

from ..._util.errors import InputError
from ..._util.jsondata import brief
from .database import Database
from .kept_record import ID_PATTERN, Filters, KeptRecord, Query
from .record_rows import ShapeRow, rows_of, user_key
from .tables import documents, log, proposals, records, rules, runs, shapes, signals

Document = dict[str, Any]
"""A document is a record as the JSON that was stored, read without the cost of validating it."""

_BATCH_SIZE = 1000
_MOST_KNOWN_SHAPES = 1000

# Every request in production runs some of these, so they are built only once.
_READ_DOCUMENT = select(documents.c.json).where(documents.c.id == bindparam("key"))
_LOCK_DOCUMENT = _READ_DOCUMENT.with_for_update()
_UPDATE_SUMMARY = records.update().where(records.c.id == bindparam("key"))
_UPDATE_DOCUMENT = documents.update().where(documents.c.id == bindparam("key"))


class UnknownId(InputError, LookupError):
    """Nothing has the id that was asked for."""


class RecordPage(TypedDict):
    """A page holds some of the records that a query chose, and says how many it chose in all."""

    records: list[Document]
    total: int


class Records:
    """This class reads and writes the records of one database."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._known_shapes: set[int] = set()
        """These shapes are committed, and never deleted, so they need no second insert."""

    def add(self, *new: KeptRecord) -> int:
        """Saves records in a transaction of their own, and says how many were not there yet."""
        with self.database.writing() as connection:
            return self.insert(connection, new)

    def insert(self, connection: Connection, new: Sequence[KeptRecord]) -> int:
        """Saves records in the caller's transaction, and says how many were not there yet.

        A record that was there already is left as it is.
        """
        if not new:
            return 0
        all_rows = [rows_of(record) for record in new]
        self._insert_shapes(connection, [rows.shape for rows in all_rows])

        insert_documents = self.database.insert_new(documents)
        connection.execute(insert_documents, [rows.document for rows in all_rows])

        insert_summaries = self.database.insert_new(records).returning(records.c.id)
        inserted = connection.execute(insert_summaries, [rows.summary for rows in all_rows])
        return len(inserted.all())

    def get(self, record_id: str) -> KeptRecord:
        """Reads one record, or raises UnknownId."""
        with self.database.reading() as connection:
            return _read_record(connection, _READ_DOCUMENT, record_id)

    def update(self, record_id: str, change: Callable[[KeptRecord], None]) -> KeptRecord:
        """Lets `change` edit a record, then saves the record and gives it.

        The record is locked meanwhile, so that two changes at once both stay.
        """
        with self.database.writing() as connection:
            record = _read_record(connection, _LOCK_DOCUMENT, record_id)
            change(record)
            rows = rows_of(record)
            self._insert_shapes(connection, [rows.shape])
            connection.execute(_UPDATE_SUMMARY, {**rows.summary, "key": record_id})
            connection.execute(_UPDATE_DOCUMENT, {**rows.document, "key": record_id})

        # Only now is the shape committed.
        if len(self._known_shapes) < _MOST_KNOWN_SHAPES:
            self._known_shapes.add(rows.shape["id"])
        return record

    def query(self, query: Query) -> RecordPage:
        """Finds one page of records, newest first."""
        page_ids = _ids_newest_first(query).limit(query.limit).offset(query.offset)
        count = select(func.count()).where(*conditions(query))
        with self.database.reading() as connection:
            total = connection.execute(count).scalar_one()
            return RecordPage(records=read_documents(connection, page_ids), total=total)

    def every(self, filters: Filters) -> Iterator[Document]:
        """Yields every record that the filters choose, newest first, a batch at a time."""
        first_ids = _ids_newest_first(filters).limit(_BATCH_SIZE)
        sort_key = tuple_(records.c.timestamp, records.c.id)
        next_ids = first_ids
        while True:
            with self.database.reading() as connection:
                batch = read_documents(connection, next_ids)
            if not batch:
                return
            yield from batch
            oldest = batch[-1]
            next_ids = first_ids.where(sort_key < (oldest["timestamp"], oldest["id"]))

    def delete(self, *, before: int | None = None, user_id: str | None = None) -> int:
        """Deletes the records that meet all that is given, and says how many there were.

        The signals and log entries that meet it go too. With a user, so do the rules and proposals
        that were learnt about that user. Without one, so do the imported runs of that age.
        """
        chosen = _deletion_conditions(records, before, user_id)
        chosen_ids = select(records.c.id).where(*chosen)
        evolution_tables = [signals, log]
        if user_id is not None:
            evolution_tables += [rules, proposals]

        with self.database.writing() as connection:
            connection.execute(documents.delete().where(documents.c.id.in_(chosen_ids)))
            if user_id is None:
                connection.execute(runs.delete().where(runs.c.timestamp < before))
            for table in evolution_tables:
                chosen_there = _deletion_conditions(table, before, user_id)
                connection.execute(table.delete().where(*chosen_there))
            return connection.execute(records.delete().where(*chosen)).rowcount

    def _insert_shapes(self, connection: Connection, rows: Sequence[ShapeRow]) -> None:
        unknown = {row["id"]: row for row in rows if row["id"] not in self._known_shapes}
        if not unknown:
            return
        # They are sorted, so that two writers cannot each wait for a row of the other's.
        in_order = [unknown[shape_id] for shape_id in sorted(unknown)]
        connection.execute(self.database.insert_new(shapes), in_order)


def conditions(filters: Filters) -> list[ColumnElement[bool]]:
    """Translates filters into conditions on the table `records`."""
    found = [records.c.source == filters.source]

    if filters.start_time is not None:
        found.append(records.c.timestamp >= filters.start_time)
    if filters.end_time is not None:
        found.append(records.c.timestamp <= filters.end_time)

    if filters.min_score is not None:
        found.append(records.c.score >= filters.min_score)
    if filters.max_score is not None:
        found.append(records.c.score <= filters.max_score)

    if filters.user_action == "none":
        found.append(records.c.action.is_(None))
    elif filters.user_action is not None:
        found.append(records.c.action == filters.user_action)

    if filters.has_errors:
        found.append(records.c.valid.is_(False))
    elif filters.has_errors is not None:
        # A record that was never validated has no errors either.
        found.append(records.c.valid.is_not(False))
    return found


def read_documents(connection: Connection, ids: Select[Any]) -> list[Document]:
    """Reads the documents of the records that the query `ids` selects, in its order."""
    ordered_ids = connection.scalars(ids).all()
    rows = connection.execute(select(documents).where(documents.c.id.in_(ordered_ids)))
    text_by_id = {row.id: row.json for row in rows}
    return [json.loads(text_by_id[record_id]) for record_id in ordered_ids]


def _read_record(connection: Connection, statement: Select[Any], record_id: str) -> KeptRecord:
    text = None
    # The SDK passes on whatever its caller gave, which the database might choke on.
    if isinstance(record_id, str) and re.fullmatch(ID_PATTERN, record_id):
        text = connection.scalar(statement, {"key": record_id})
    if not text:
        raise UnknownId(f"there is no record {brief(record_id)}. Give its whole id.")
    return KeptRecord.model_validate_json(text)


def _ids_newest_first(filters: Filters) -> Select[Any]:
    chosen = select(records.c.id).where(*conditions(filters))
    return chosen.order_by(records.c.timestamp.desc(), records.c.id.desc())


def _deletion_conditions(
    table: Table, before: int | None, user_id: str | None
) -> list[ColumnElement[bool]]:
    found = []
    if before is not None:
        found.append(table.c.timestamp < before)
    if user_id is not None:
        # An empty id has no key, and comparing with None would choose every row without a user.
        key = user_key(user_id) or ""
        found.append(table.c.user_key == key)
    return found
