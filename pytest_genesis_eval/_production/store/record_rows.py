"""A record is stored as three rows: its summary, its whole document, and its shape."""

import json
from typing import NamedTuple, TypedDict

from pydantic_core import PydanticSerializationError

from ..._records.metrics import TIME
from ..._records.statistics import USAGE_SUMS, Facts, facts_of, usage_of
from ..._util.errors import InputError
from ..._util.jsondata import digest
from ..._util.secrets import redact_document
from .kept_record import KeptRecord

_SHAPE_ID_DIGITS = 15  # the most hexadecimal digits that always fit a signed 64-bit column


class Shape(NamedTuple):
    """A shape is what a record adds to the statistics, apart from its time and its usage.

    It is stored as a JSON list, and its id is a hash of that text, so its fields keep their order.
    """

    facts: Facts | None
    """A record that was not measured has no facts."""
    errored: bool
    samples_of_case: int


class Grouping(NamedTuple):
    """A grouping names the groups in which a record counts. It is stored as a JSON list."""

    category: str | None
    tags: list[str]


class DocumentRow(TypedDict):
    """This is a row of the table `documents`."""

    id: str
    json: str


class ShapeRow(TypedDict):
    """This is a row of the table `shapes`."""

    id: int
    json: str


class RecordRows(NamedTuple):
    """These are the rows that store one record."""

    summary: dict[str, str | float | None]
    """This is the row of the table `records`, by column name."""
    document: DocumentRow
    shape: ShapeRow


def rows_of(record: KeptRecord) -> RecordRows:
    """Works out the rows that store a record. The document and the shape are redacted."""
    document = DocumentRow(id=record.id, json=_document_text(record))

    facts = None
    timed_weight = 0.0
    if record.is_measured:
        facts = facts_of(record)
        # Hardly two records take the same time, so no shape would be shared if it stayed in.
        time = facts.values.pop(TIME.name, None)
        # An application's attempt with no `duration` has 0, which would drag the latencies down.
        was_not_timed = record.source == "production" and record.setup is None and not time
        if time is not None and not was_not_timed:
            timed_weight = 1 / record.samples_of_case

    errored = record.error is not None
    shape = _shape_row(Shape(facts, errored, record.samples_of_case))
    correctness = record.auto_eval.correctness
    summary: dict[str, str | float | None] = {
        "id": record.id,
        "source": record.source,
        "timestamp": record.timestamp,
        "user_key": user_key(record.context.user_id),
        "action": record.user_action,
        "score": _mean_score(record),
        "valid": correctness.schema_valid if correctness else None,
        "annotated": bool(record.human_eval),
        "errored": errored,
        "variant": record.variant,
        "setup": record.setup,
        "experiment": digest(record.experiment_key) if record.experiment_key else None,
        "by_fallback": record.by_fallback,
        "cluster": _cluster_key(record),
        "grouping": _grouping_text(record),
        "shape": shape["id"],
        "timed_weight": timed_weight,
    }
    usage = usage_of(record)
    for column in USAGE_SUMS:
        summary[column] = usage.get(column)
    return RecordRows(summary, document, shape)


def user_key(user_id: str | None) -> str | None:
    """Gives the hash by which a user's rows are found, or None where there is no user."""
    return digest(user_id, 32) if user_id else None


def read_shape(text: str) -> Shape:
    """Reads a shape back from the table `shapes`."""
    listed_facts, errored, samples_of_case = json.loads(text)
    facts = Facts(*listed_facts) if listed_facts else None
    return Shape(facts, errored, samples_of_case)


def read_grouping(text: str) -> Grouping:
    """Reads a grouping back from the column `grouping`."""
    category, tags = json.loads(text)
    return Grouping(category, tags)


def _document_text(record: KeptRecord) -> str:
    try:
        return redact_document(record.model_dump_json())
    except PydanticSerializationError as error:
        raise InputError(f"a record can hold only JSON data: {error}") from None


def _shape_row(shape: Shape) -> ShapeRow:
    text = redact_document(json.dumps(shape))
    return ShapeRow(id=int(digest(text, _SHAPE_ID_DIGITS), 16), json=text)


def _mean_score(record: KeptRecord) -> float | None:
    scores = [score for score in record.auto_eval.scores().values() if score is not None]
    if not scores:
        return None
    return sum(scores) / len(scores)


def _cluster_key(record: KeptRecord) -> str | None:
    """Gives a hash of who asked. Only experiments need it, so a record needs a variant for it."""
    if not record.variant or record.asker is None:
        return None
    return digest(record.asker)


def _grouping_text(record: KeptRecord) -> str | None:
    if not record.category and not record.tags:
        return None
    return json.dumps(Grouping(record.category, sorted(set(record.tags))))
