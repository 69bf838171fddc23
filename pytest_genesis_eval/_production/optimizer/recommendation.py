"""Recommends a prompt only if it wins on cases that the search never saw, and passes the gate."""

import math
from collections.abc import Callable

from pydantic import Field

from ..._gate.baseline import Sample
from ..._gate.result import Comparison, GateResult
from ..._gate.samples import to_sample
from ..._results.run_pairs import better_side
from ..._suite.prompt_edits import prompt_diff
from ..._util.errors import InputError, NoMeasurement
from ..._util.formats import Stored
from ..._util.jsondata import digest
from ..trial import objection
from .candidates import CandidateRunner, TasksById
from .search import MINIBATCH, search

_LEAST_CASES = 9
_HELD_OUT_SAMPLES = 24
"""How many each prompt gets. With fewer, even a large gain on a few cases could be chance."""
_GATE_SAMPLES_A_CASE = 1.15
"""More than one, to leave room for the gate's redraws."""
_NEW_PROMPT = 1
"""What `better_side` gives when the second side wins."""


class SearchResult(Stored):
    """The result of a search and the evidence for it, as `evidence.json` holds them."""

    recommended: bool = False
    reason: str = "The search found no prompt that scores higher."
    searched: list[str]
    """The ids of the cases that the search saw."""
    held_out: list[str]
    """The ids of the cases that were set aside."""
    calls: int = 0
    """How many calls were made or replayed, without the gate's."""
    prompt: str | None = None
    diff: str | None = None
    comparison: Comparison | None = Field(None, description="On the held-out cases.")
    gate: GateResult | None = None


def find_better_prompt(
    runner: CandidateRunner, max_calls: int, say: Callable[[str], None]
) -> SearchResult:
    """Searches on two thirds of the cases, and checks the best prompt on the rest.

    `say` is given a line of progress now and then.
    """
    searched, held_out = _split_cases(runner)
    result = SearchResult(searched=searched, held_out=held_out)

    # The check draws the held-out cases under both prompts, and then the gate draws the others.
    samples_a_case = math.ceil(_HELD_OUT_SAMPLES / len(held_out))
    cost_of_check = 2 * samples_a_case * len(held_out) + len(searched) * _GATE_SAMPLES_A_CASE
    # A step tries a few cases before and after one rewrite, and may then try them all.
    cost_of_step = 2 * MINIBATCH + 1 + len(searched)
    cost_of_seed = len(searched)
    least_calls = math.ceil(cost_of_seed + cost_of_step + cost_of_check)
    if max_calls < least_calls:
        raise InputError(
            f"--max-calls must be at least {least_calls} for this suite: {cost_of_check:.0f} or "
            "more are kept for checking the result. A few hundred more make a real search."
        )

    def is_spent() -> bool:
        # With corrections and a judge, a sample costs several calls: as many as it has so far.
        calls_needed = (cost_of_step + cost_of_check) * runner.calls / max(runner.samples, 1)
        return runner.calls + calls_needed > max_calls

    say(f"Searching on {len(searched)} cases; {len(held_out)} are set aside.")
    best = search(runner, searched, is_spent, say)
    if best != runner.seed:
        say("Checking the best prompt on the cases that were set aside.")
        _check_best(runner, result, best, samples_a_case)
    result.calls = runner.calls
    return result


def _split_cases(runner: CandidateRunner) -> tuple[list[str], list[str]]:
    """Gives the ids of the cases to search on, and of the third that is set aside."""
    entries = runner.gated.contents.entries
    case_ids = [entry.task.id for entry in entries if not entry.task.case.skip]
    if len(case_ids) < _LEAST_CASES:
        raise InputError(
            f"optimize sets a third of the cases aside, so it needs at least {_LEAST_CASES}."
        )
    case_ids.sort(key=digest)  # a shuffle that is the same in every run
    third = len(case_ids) // 3
    return case_ids[third:], case_ids[:third]


def _check_best(
    runner: CandidateRunner, result: SearchResult, best: str, samples_a_case: int
) -> None:
    """Tries the best prompt on the held-out cases and at the gate, and fills in the result."""
    old_tasks = runner.tasks(runner.seed)
    new_tasks = runner.tasks(best)
    assert old_tasks
    assert new_tasks
    result.prompt = runner.file_text(best)
    result.diff = prompt_diff(runner.prompt_file, runner.suite.root, result.prompt)

    old_samples = _draw(runner, old_tasks, result.held_out, samples_a_case)
    new_samples = _draw(runner, new_tasks, result.held_out, samples_a_case)
    sides = list(zip(old_samples, new_samples, strict=True))
    winner, result.comparison = better_side(sides, runner.suite.settings.gate.alpha)
    if winner != _NEW_PROMPT:
        result.reason = (
            "The best prompt is not better beyond noise on the cases that were set aside."
        )
        return

    gated = runner.gate(new_tasks)
    result.gate = gated.gate
    against = objection(gated)
    if against is None:
        result.recommended = True
        result.reason = "It is better on the cases that were set aside, and it passes the gate."
    elif gated.gate.verdict == "incomplete":
        raise NoMeasurement(against)
    else:
        result.reason = (
            f"It is better on the cases that were set aside, but the gate objects.\n{against}"
        )


def _draw(
    runner: CandidateRunner, tasks: TasksById, case_ids: list[str], count: int
) -> list[list[Sample]]:
    """Draws `count` samples of each of these cases, and gives them case by case."""
    chosen = [tasks[case_id] for case_id in case_ids]
    samples_by_case: list[list[Sample]] = [[] for _ in chosen]
    for number in range(1, count + 1):
        records = runner.run(chosen, number)
        for samples, record in zip(samples_by_case, records, strict=True):
            samples.append(to_sample(record))
    return samples_by_case
