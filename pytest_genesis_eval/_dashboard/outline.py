"""The outline of a run: the artifact's JSON without its samples, which a list of cases needs.

It works on the JSON itself, so that a run of 10,000 cases is not validated just to be listed.
"""

from typing import Any, TypedDict

from .._records.metrics import named_metrics
from .._results.verdicts import gate_words, run_verdict
from .._util.jsondata import dump, shorten
from .error_text import short_error
from .moves import moves_of_blocking_metrics

Json = dict[str, Any]

_LONGEST_TEXT = 200


class CaseRow(TypedDict):
    """One case, as the run's page lists it."""

    id: str
    title: str | None
    description: str
    dataset: Json | None
    status: str
    category: str | None
    tags: list[str]
    gate: Json
    asked: str
    why: str
    passes: int
    samples: int
    erroredSamples: int


def outline(run: Json) -> Json:
    """Return a copy of a run's JSON with its verdict, and with each case cut down to one row."""
    gate = run_verdict(run)
    suites = [_suite_outline(suite, gate["verdict"]) for suite in run["suites"]]
    return run | {"suites": suites, "gate": gate}


def _suite_outline(suite: Json, verdict_of_run: str) -> Json:
    return suite | {
        "cases": [_case_row(case) for case in suite["cases"]],
        "words": gate_words(suite, speaks_for_run=suite["gate"]["verdict"] == verdict_of_run),
        "moves": moves_of_blocking_metrics(suite),
        "namedMetrics": named_metrics(suite["metrics"]),
    }


def _case_row(case: Json) -> CaseRow:
    samples = case["samples"]
    passing = [sample for sample in samples if sample["passed"]]
    return {
        "id": case["id"],
        # The artifacts of earlier releases have none of these three keys.
        "title": case.get("title"),
        "description": shorten(case.get("description") or "", _LONGEST_TEXT),
        "dataset": case.get("dataset"),
        "status": case["status"],
        "category": case["category"],
        "tags": case["tags"],
        "gate": case["gate"],
        "asked": shorten(_what_was_asked(samples), _LONGEST_TEXT),
        "why": short_error(_why_it_failed(case), _LONGEST_TEXT),
        "passes": len(passing),
        "samples": len(samples),
        "erroredSamples": sum(1 for sample in samples if sample["error"]),
    }


def _what_was_asked(samples: list[Json]) -> str:
    """Return the case's prompt, or its vars if it has no prompt."""
    if not samples:
        return ""
    first = samples[0]
    return first["prompt"] or dump(first["vars"])


def _why_it_failed(case: Json) -> str:
    """Return the case's error, or else its first failure. A case with neither gives no text."""
    reason: str = ""
    failing = [sample for sample in case["samples"] if sample["passed"] is False]
    at_ref = [sample["atRef"] for sample in case["samples"] if sample.get("atRef")]
    failing_at_ref = [sample for sample in at_ref if not sample["passed"]]
    if case["error"]:
        reason = case["error"]["message"]
    elif failing:
        reason = failing[0]["failures"][0].partition("\n")[0]
    elif failing_at_ref:
        reason = f"by the ref's checks, {failing_at_ref[0]['failures'][0]}"
    return reason
