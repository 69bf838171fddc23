"""Stored records, made without a model."""

from pytest_genesis_eval._production.store.kept_record import KeptRecord

from .project import floor

NOON = 1_750_075_200_000  # 2025-06-16 12:00 UTC
HOUR = 3_600_000
DRAFT = [floor("a", 1, content="Summer sale")]


def answered(id, score=100, *, valid=True, **fields):
    """A record that asks for its own id, and whose mean score is this."""
    scores = {
        "correctness": {"schemaValid": valid, "score": score},
        "intentMatch": {"score": score},
    }
    usual = {
        "prompt": f"Ask {id}",
        "timestamp": NOON,
        "generated_config": DRAFT,
        "auto_eval": scores,
        "self_correction": {"attempts": 1, "finalSuccess": valid},
    }
    return KeptRecord(id=id, **usual | fields)


def failed(id, **fields):
    return KeptRecord(id=id, prompt=f"Ask {id}", timestamp=NOON, error="model is down", **fields)


def label(annotator, **fields):
    return {"correctness": 3, "intentMatch": 3, "quality": 3, "annotator": annotator} | fields
