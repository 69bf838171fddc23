"""A run without its samples: what a list of 10,000 cases needs, from the artifact's JSON."""

from typing import Any

from ..._util.jsondata import dump, shorten

Json = dict[str, Any]


def _row(case: Json) -> Json:
    samples = case["samples"]
    failing = next((sample for sample in samples if sample["passed"] is False), None)
    asked = (samples[0]["prompt"] or dump(samples[0]["vars"])) if samples else ""
    why = case["error"]["message"] if case["error"] else failing["failures"][0] if failing else ""
    return {key: case[key] for key in ("id", "status", "category", "tags", "gate")} | {
        "asked": shorten(asked, 200),
        "why": shorten(why, 200),
        "passes": sum(bool(sample["passed"]) for sample in samples),
        "samples": len(samples),
    }


def outline(run: Json) -> Json:
    return run | {
        "suites": [suite | {"cases": [*map(_row, suite["cases"])]} for suite in run["suites"]]
    }
