"""Brings the parsed JSON of an earlier release's results up to date, in place.

Each step fills in what that release left to be inferred, and drops nothing that it wrote. Damaged
data is left as it is, for validation to report.
"""

from ast import literal_eval
from contextlib import suppress
from typing import Any

_DAMAGE = (AttributeError, KeyError, SyntaxError, TypeError, ValueError)
_OPTIONS_OF_A_LABEL = ", trim=true, ignoreCase=true"
_EXCUSE_OF_REASON = {
    "known failure": "known-failure",
    "accepted into the baseline": "update",
    "variants are being compared": "variants",
}
_REASONS_TO_SKIP = (
    "not run, since an earlier command failed",
    "not run, since another check gave an error",
)


def upgrade_baseline(baseline: Any) -> None:
    """Upgrades each line. In version 1, the whole file had one hash of its prompt."""
    with suppress(*_DAMAGE):
        for line in baseline["cases"]:
            line.setdefault("prompt", baseline["promptHash"])
            upgrade_line(line)


def upgrade_line(line: Any) -> None:
    """Gives a line of version 1 its guard, and a classifier's line of 0.2.0 its label."""
    with suppress(*_DAMAGE):
        samples = line["samples"]
        passes = sum(sample["passed"] for sample in samples)
        if line.get("inputs") is None and passes and 5 * passes >= 4 * len(samples):
            line["held"] = {"case": [passes, len(samples)]}

        checks = line.get("checks", [])
        if any(check["kind"] == "scoring.label" for check in checks):
            for check in checks:
                is_implied = check["kind"] == "equals" and check.get("writtenIn") == "suite"
                label, options, rest = check.get("detail", "").rpartition(_OPTIONS_OF_A_LABEL)
                if is_implied and options and not (rest or check.get("path") or "label" in check):
                    check["label"] = str(literal_eval(label))


def upgrade_artifact(artifact: Any) -> None:
    """Adds the kinds of excuses and of limits, which 0.2.0 and before gave only in words."""
    with suppress(*_DAMAGE):
        for suite in artifact["suites"]:
            for blocker in suite["gate"].get("blocks", []):
                if blocker["kind"] == "limit" and "gate.max_increase" not in blocker["reason"]:
                    blocker["isAbsolute"] = True
            for case in suite["cases"]:
                if case.get("baseline"):
                    upgrade_line(case["baseline"])
                    if case.get("asksAsAtRef") and case["baseline"].get("inputs") is None:
                        case["baseline"]["inputs"] = case["inputs"]
                for sample in case.get("samples", []):
                    upgrade_record(sample)
                decision = case["gate"]
                if decision["outcome"] == "xfail" and "excuse" not in decision:
                    decision["excuse"] = _excuse(decision.get("reason", ""), case)


def upgrade_record(record: Any) -> None:
    """Marks the checks that broke or were not run, which 0.2.0 and before said only in words."""
    with suppress(*_DAMAGE):
        for result in record["assertions"]:
            reason = result["reason"]
            if reason in _REASONS_TO_SKIP:
                result["skipped"] = True
            # A user's check may give any reason, but then it has a score.
            elif reason.startswith("not measured: ") and result.get("score") is None:
                result.setdefault("error", reason.removeprefix("not measured: "))
        upgrade_record(record["atRef"])


def upgrade_proposal(proposal: Any) -> None:
    """Marks a proposal that had no suite to be tried on, which 0.2.0 said only in words."""
    with suppress(*_DAMAGE):
        if proposal["gate"] == "There is no suite to test it on.":
            proposal["lacksSuite"] = True


def _excuse(reason: str, case: Any) -> str:
    # An author's reason may be any text, even one of the gate's own.
    if case.get("markedXfail"):
        return "marked"
    if reason.startswith("flaky, "):
        return "flaky"
    # The first release did not note marks, so there any other reason is an author's.
    return _EXCUSE_OF_REASON.get(reason, "marked")
