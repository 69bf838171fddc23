"""People score records from a queue, and their scores are compared with the automatic ones."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple, TypedDict

from sqlalchemy import case, func, select

from ..._checks.expectations import Thresholds
from ..._records.agreement import cohens_kappa
from ..._records.metrics import CORRECTNESS, INTENT, QUALITY
from .database import Database
from .kept_record import Source
from .records import Document, read_documents
from .tables import documents, records

_LEAST_GOOD_STARS = 4


class QueuePosition(TypedDict):
    """This is the record at one position in the queue, with the queue's size."""

    record: Document | None
    """There is no record past the end of the queue."""
    total: int
    unlabelled: int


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


def queue(database: Database, source: Source, skip: int) -> QueuePosition:
    """Gives the record that follows the first `skip` in the queue.

    Unlabelled records come first. Among equals, rejected ones do, and then low-scoring ones.
    """
    rejected_first = case((records.c.action == "reject", 0), else_=1)
    next_id = (
        select(records.c.id)
        .where(records.c.source == source)
        .order_by(
            records.c.annotated,
            rejected_first,
            records.c.score.nulls_last(),
            records.c.timestamp.desc(),
            records.c.id,
        )
        .offset(skip)
        .limit(1)
    )
    count_unlabelled = func.count().filter(~records.c.annotated)
    counts = select(func.count(), count_unlabelled).where(records.c.source == source)

    with database.reading() as connection:
        found = read_documents(connection, next_id)
        total, unlabelled = connection.execute(counts).one()
    return QueuePosition(record=found[0] if found else None, total=total, unlabelled=unlabelled)


def agreement(database: Database, source: Source, thresholds: Thresholds) -> list[Agreement]:
    """Compares people's stars with each automatic score, over all the labelled records."""
    labelled_ids = select(records.c.id).where(records.c.source == source, records.c.annotated)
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
