"""The queue of records to score, and how people's scores agree with ours."""

import json
from collections import defaultdict
from typing import Any

from sqlalchemy import case, func, select

from ..._checks.expectations import Thresholds
from ..._records.agreement import cohens_kappa
from .database import Database
from .records import read_documents
from .tables import documents, records

_GOOD_STARS = 4


def queue(database: Database, source: str, skip: int) -> dict[str, Any]:
    """The record after the first `skip`: unlabelled, then rejected, then low-scoring ones first."""
    c = records.c
    rejected = case((c.action == "reject", 0), else_=1)
    order = (c.annotated, rejected, c.score.nulls_last(), c.timestamp.desc(), c.id)
    with database.reading() as connection:
        found = read_documents(
            connection,
            select(c.id).where(c.source == source).order_by(*order).offset(skip).limit(1),
        )
        counts = select(func.count(), func.count().filter(~c.annotated)).where(c.source == source)
        total, unlabelled = connection.execute(counts).one()
    return {"record": found[0] if found else None, "total": total, "unlabelled": unlabelled}


def agreement(database: Database, source: str, limits: Thresholds) -> list[dict[str, Any]]:
    least = {
        "correctness": limits.correctness,
        "intentMatch": limits.intent,
        "quality": limits.quality,
    }
    labelled = select(records.c.id).where(records.c.source == source, records.c.annotated)
    pairs: dict[str, list[tuple[bool, bool]]] = defaultdict(list)
    with database.reading() as connection:
        for text in connection.scalars(
            select(documents.c.json).where(documents.c.id.in_(labelled))
        ):
            record = json.loads(text)
            for aspect, threshold in least.items():
                if (score := (record["autoEval"][aspect] or {}).get("score")) is not None:
                    pairs[aspect] += [
                        (s[aspect] >= _GOOD_STARS, score >= threshold) for s in record["humanEval"]
                    ]
    return [
        {
            "aspect": aspect,
            "count": len(own),
            "agreement": sum(ours == theirs for theirs, ours in own) / len(own),
            "kappa": cohens_kappa(own),
        }
        for aspect, own in pairs.items()
    ]
