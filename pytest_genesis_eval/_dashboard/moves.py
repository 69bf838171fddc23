"""Counts the cases behind a metric that blocks: in how many it fell, and in how many it rose."""

from statistics import fmean
from typing import Any, TypedDict

from .._records.metrics import PASS_RATE
from .._records.record import Record
from .._records.statistics import sample_metrics

Json = dict[str, Any]

_ROUNDING_ERROR = 1e-9


class Moves(TypedDict):
    """Of the cases that have a metric now and in the baseline, these many moved each way."""

    lower: int
    higher: int
    cases: int


def moves_of_blocking_metrics(suite: Json) -> dict[str, Moves]:
    """Counts the moves of each blocking metric that single cases have a value of."""
    gate = suite["gate"]
    names = {one["name"] for one in gate["blocks"] if one["kind"] in ("metric", "limit")}
    if not names:
        return {}
    not_compared = {note["id"] for note in gate.get("notCompared", [])}
    moves: dict[str, Moves] = {}
    for case in suite["cases"]:
        if not case["baseline"] or case["error"] or case["id"] in not_compared:
            continue
        old = [
            sample["metrics"] | {PASS_RATE.name: sample["passed"]}
            for sample in case["baseline"]["samples"]
        ]
        new = [_metrics_of(sample, names) for sample in case["samples"]]
        for name in names:
            change = _change(old, new, name)
            if change is None:
                continue
            counts = moves.setdefault(name, Moves(lower=0, higher=0, cases=0))
            counts["cases"] += 1
            if change < -_ROUNDING_ERROR:
                counts["lower"] += 1
            elif change > _ROUNDING_ERROR:
                counts["higher"] += 1
    return moves


def _metrics_of(sample: Json, wanted: set[str]) -> dict[str, float]:
    judged = sample.get("atRef") or sample
    if wanted == {PASS_RATE.name}:  # This is the usual one, and needs no slow validation.
        return {PASS_RATE.name: judged["passed"]}
    return sample_metrics(Record.model_validate(judged))


def _change(old: list[dict[str, float]], new: list[dict[str, float]], name: str) -> float | None:
    old_values = [metrics[name] for metrics in old if name in metrics]
    new_values = [metrics[name] for metrics in new if name in metrics]
    if not old_values or not new_values:
        return None
    return fmean(new_values) - fmean(old_values)
