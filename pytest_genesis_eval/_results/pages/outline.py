"""The outline of a run: the artifact's JSON without its samples, which a list of cases needs.

It works on the JSON itself, so that a run of 10,000 cases is not validated just to be listed.
"""

from typing import Any, TypedDict

from ..._util.jsondata import dump, shorten

Json = dict[str, Any]

_LONGEST_TEXT = 200


class CaseRow(TypedDict):
    """One case, as the run's page lists it."""

    id: str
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


def outline(run: Json) -> Json:
    """Return a copy of a run's JSON in which each case is cut down to one row."""
    return run | {"suites": [_suite_outline(suite) for suite in run["suites"]]}


def _suite_outline(suite: Json) -> Json:
    return suite | {"cases": [_case_row(case) for case in suite["cases"]]}


def _case_row(case: Json) -> CaseRow:
    samples = case["samples"]
    passing = [sample for sample in samples if sample["passed"]]
    return {
        "id": case["id"],
        # The artifacts of earlier releases have neither of these two keys.
        "description": shorten(case.get("description") or "", _LONGEST_TEXT),
        "dataset": case.get("dataset"),
        "status": case["status"],
        "category": case["category"],
        "tags": case["tags"],
        "gate": case["gate"],
        "asked": shorten(_what_was_asked(samples), _LONGEST_TEXT),
        "why": shorten(_why_it_failed(case), _LONGEST_TEXT),
        "passes": len(passing),
        "samples": len(samples),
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
