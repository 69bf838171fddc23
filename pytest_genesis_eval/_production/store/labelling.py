"""People score records from a queue, and their scores are compared with the automatic ones."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple, TypedDict

from sqlalchemy import Connection, case, func, select, tuple_

from ..._checks.expectations import Thresholds
from ..._records.labels import cohens_kappa
from ..._records.metrics import CORRECTNESS, INTENT, QUALITY
from ..._util.jsondata import brief
from .database import Database
from .finding import OUTCOME, in_stored_order, labelled_by
from .kept_record import Source
from .records import Document, UnknownId, read_documents
from .tables import documents, records

_LEAST_GOOD_STARS = 4
_RECORDS_AHEAD = 4
_AFTER_EVERY_SCORE = 1e9

_HAS_AN_ANSWER = OUTCOME.not_in(["error", "unfinished"])
# Labels are no part of the order, so a record keeps its place while people work on the queue.
_QUEUE_ORDER = (
    case((records.c.action == "reject", 0), else_=1),
    func.coalesce(records.c.score, _AFTER_EVERY_SCORE),
    -records.c.timestamp,
    records.c.id,
)


class Queue(TypedDict):
    """These are the next records that one person has to label, with the size of their queue."""

    records: list[Document]
    total: int
    """This counts the records that have an answer to score."""
    unlabelled: int
    """This counts those of them that this person has not labelled, skipped ones included."""
    afterHasAnswer: bool
    """The record after which the queue was asked for can itself be scored."""


class Agreement(TypedDict):
    """This says how often people and one automatic score agree on whether an answer is good."""

    aspect: str
    count: int
    agreement: float
    kappa: float | None


class _Opinions(NamedTuple):
    """A person and an automatic score each find one aspect of an answer good, or not."""

    good_to_person: bool
    good_by_score: bool


def queue(database: Database, source: Source, reviewer: str, after: str | None) -> Queue:
    """Gives the first records that a person has not labelled, or those after the record `after`.

    Rejected ones come first, and then low-scoring ones. What others have labelled plays no part.
    """
    can_be_scored = in_stored_order(records.c.source == source, _HAS_AN_ANSWER)
    is_unlabelled = ~labelled_by(database, reviewer)
    next_ids = select(records.c.id).where(can_be_scored, is_unlabelled)
    counts = select(func.count(), func.count().filter(is_unlabelled)).where(can_be_scored)

    after_has_answer = False
    with database.reading() as connection:
        if after is not None:
            after_has_answer, *place = _answer_and_place(connection, after)
            next_ids = next_ids.where(tuple_(*_QUEUE_ORDER) > tuple(place))
        found = read_documents(connection, next_ids.order_by(*_QUEUE_ORDER).limit(_RECORDS_AHEAD))
        total, unlabelled = connection.execute(counts).one()
    return Queue(records=found, total=total, unlabelled=unlabelled, afterHasAnswer=after_has_answer)


def _answer_and_place(connection: Connection, record_id: str) -> tuple[Any, ...]:
    """Says whether a record has an answer, followed by the values that sort it in the queue."""
    columns = select(_HAS_AN_ANSWER, *_QUEUE_ORDER)
    row = connection.execute(columns.where(records.c.id == record_id)).first()
    if row is None:
        raise UnknownId(f"there is no record {brief(record_id)}. Give its whole id.")
    return tuple(row)


def agreement(database: Database, source: Source, thresholds: Thresholds) -> list[Agreement]:
    """Compares people's stars with each automatic score, over all the labelled records."""
    labelled_ids = select(records.c.id).where(
        records.c.source == source, records.c.annotated, ~records.c.errored
    )
    labelled_texts = select(documents.c.json).where(documents.c.id.in_(labelled_ids))

    by_aspect: dict[str, list[_Opinions]] = defaultdict(list)
    with database.reading() as connection:
        for text in connection.scalars(labelled_texts):
            for aspect, opinions in _opinions_on(json.loads(text), thresholds):
                by_aspect[aspect].append(opinions)
    return [_agreement_on(aspect, pairs) for aspect, pairs in by_aspect.items()]


def _opinions_on(record: Document, thresholds: Thresholds) -> Iterator[tuple[str, _Opinions]]:
    """Yields a pair of opinions for each annotator and each aspect that has an automatic score."""
    least_good_scores = {
        CORRECTNESS.name: thresholds.correctness,
        INTENT.name: thresholds.intent,
        QUALITY.name: thresholds.quality,
    }
    for aspect, least_good_score in least_good_scores.items():
        automatic = record["autoEval"][aspect] or {}
        score = automatic.get("score")
        if score is None:
            continue
        for stars in record["humanEval"]:
            opinions = _Opinions(
                good_to_person=stars[aspect] >= _LEAST_GOOD_STARS,
                good_by_score=score >= least_good_score,
            )
            yield aspect, opinions


def _agreement_on(aspect: str, pairs: list[_Opinions]) -> Agreement:
    agreeing = [pair for pair in pairs if pair.good_to_person == pair.good_by_score]
    return Agreement(
        aspect=aspect,
        count=len(pairs),
        agreement=len(agreeing) / len(pairs),
        kappa=cohens_kappa(pairs),
    )
