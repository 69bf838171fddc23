"""A history says how each case fared from run to run, and which cases are flaky."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypedDict

Json = dict[str, Any]

NOT_RUN = " "
_PASSED = "P"
_FAILED = "F"
_MIXED = "M"
_ERRORED = "E"
_MOST_FLAKY_CASES = 10


class Showing(NamedTuple):
    """This is what is remembered of one case in one run."""

    letter: str
    passes: int
    """This and `failures` count the redraws too."""
    failures: int
    conditions: int
    """This is a hash of the model, the prompt, the case and its checks."""
    replies: int
    """This is a hash of the recordings, by which a replay of an earlier run is known."""


class FlakyCase(TypedDict):
    """Under the same conditions, a case both passed and failed."""

    id: str
    passes: int
    samples: int


def showing_of(case: Json, suite: Json) -> Showing:
    """Reduces a case's result to what its history needs."""
    records = [*case["samples"], *case["redraws"]]
    outcomes = [record["passed"] for record in records]
    # The first release noted neither a case's own prompt nor its single checks.
    check_keys = [check["key"] for check in case.get("checks", [])]
    prompts = (suite["basis"]["promptHash"], case.get("promptHash"))
    return Showing(
        letter=_letter(case),
        passes=outcomes.count(True),
        failures=outcomes.count(False),
        conditions=hash((*prompts, case["fingerprint"], *check_keys)),
        replies=hash(tuple(map(_replies_of, records))),
    )


def _letter(case: Json) -> str:
    if case["status"] == "skipped":
        return NOT_RUN
    if case["status"] == "errored":
        return _ERRORED
    outcomes = {sample["passed"] for sample in case["samples"]}
    if outcomes >= {True, False}:
        return _MIXED
    return _PASSED if case["status"] == "passed" else _FAILED


def _replies_of(record: Json) -> tuple[object, ...]:
    attempts = record["selfCorrection"]["history"]
    ids = [call["recordingId"] for call in (*attempts, *record["judgeCalls"])]
    # A sample without recordings is no replay, so its own id stands for it.
    return (record["passed"], *ids) if any(ids) else (record["id"],)


def flakiest(showings_by_case: dict[str, list[Showing]]) -> list[FlakyCase]:
    """Lists the cases whose samples disagree most, where nothing that decides them has changed."""
    ranked = []
    for case_id, showings in showings_by_case.items():
        in_doubt = [runs for runs in _by_conditions(showings) if _wavers(runs)]
        if not in_doubt:
            continue
        counted = [showing for runs in in_doubt for showing in runs]
        passes = sum(showing.passes for showing in counted)
        samples = passes + sum(showing.failures for showing in counted)
        # The two more samples keep one failure in two from outranking 17 in 35.
        flakiness = sum(_exceptions(runs) + _flips(runs) for runs in in_doubt) / (samples + 2)
        ranked.append((flakiness, FlakyCase(id=case_id, passes=passes, samples=samples)))
    ranked.sort(key=lambda entry: entry[0], reverse=True)
    return [case for _, case in ranked[:_MOST_FLAKY_CASES]]


def _by_conditions(showings: Sequence[Showing]) -> list[list[Showing]]:
    """Groups the runs that had the same conditions, oldest first. A replayed run counts once."""
    groups: dict[int, list[Showing]] = defaultdict(list)
    for showing in dict.fromkeys(showings):
        if showing.passes or showing.failures:
            groups[showing.conditions].append(showing)
    return list(groups.values())


def _wavers(runs: Sequence[Showing]) -> bool:
    """Says whether a case is flaky. One that broke once, or was mended once, is not."""
    return _exceptions(runs) > 0 or _flips(runs) > 1


def _exceptions(runs: Sequence[Showing]) -> int:
    """Counts the samples that ended otherwise than most in their own run."""
    return sum(min(showing.passes, showing.failures) for showing in runs)


def _flips(runs: Sequence[Showing]) -> int:
    """Counts how often a case went from passing every sample to failing every one, or back."""
    outcomes = [showing.passes > 0 for showing in runs if not (showing.passes and showing.failures)]
    return sum(1 for earlier, later in pairwise(outcomes) if earlier != later)
