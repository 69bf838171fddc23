"""Recommends a prompt only if it wins on cases that the search never saw, and passes the gate."""

import math
from collections.abc import Callable

from pydantic import Field

from ..._gate.baseline import Sample
from ..._gate.result import Comparison, GateResult
from ..._gate.samples import to_sample
from ..._results.contests import better_side
from ..._suite.prompt_edits import prompt_diff
from ..._suite.suite import Task
from ..._util.errors import InputError, NoMeasurement
from ..._util.formats import Stored
from ..._util.jsondata import digest
from ..trial import objection
from .bench import Bench
from .search import MINIBATCH, search

_LEAST_CASES = 9
# On each side. With fewer, even a large gain on a few cases could be chance.
_HELD_OUT_SAMPLES = 24
_SLACK = 1.15  # for the gate's redraws


class Finding(Stored):
    recommended: bool = False
    reason: str = "The search found no prompt that scores higher."
    searched: list[str]
    held_out: list[str]
    calls: int = 0
    """Live and replayed, before the gate's."""
    prompt: str | None = None
    diff: str | None = None
    comparison: Comparison | None = Field(None, description="On the held-out cases.")
    gate: GateResult | None = None


def _samples(
    bench: Bench, tasks: dict[str, Task], ids: list[str], count: int
) -> list[list[Sample]]:
    rounds = [bench.run([tasks[id] for id in ids], number) for number in range(1, count + 1)]
    return [[*map(to_sample, records)] for records in zip(*rounds, strict=True)]


def _doubt(bench: Bench, finding: Finding, best: str, samples: int) -> None:
    old, new = bench.tasks(bench.seed), bench.tasks(best)
    assert old
    assert new
    finding.prompt = bench.source(best)
    finding.diff = prompt_diff(bench.prompt_file, bench.suite.root, finding.prompt)
    sides = zip(
        *(_samples(bench, tasks, finding.held_out, samples) for tasks in (old, new)), strict=True
    )
    winner, finding.comparison = better_side(list(sides), bench.suite.settings.gate.alpha)
    if winner != 1:
        finding.reason = (
            "The best prompt is not better beyond noise on the cases that were set aside."
        )
        return
    result = bench.gate(new)
    finding.gate, against = result.gate, objection(result)
    if against and result.gate.verdict == "incomplete":
        raise NoMeasurement(against)
    finding.recommended = against is None
    finding.reason = "It is better on the cases that were set aside, " + (
        f"but the gate objects.\n{against}" if against else "and it passes the gate."
    )


def find_better_prompt(bench: Bench, max_calls: int, say: Callable[[str], None]) -> Finding:
    entries = bench.loaded.contents.entries
    ids = sorted((entry.task.id for entry in entries if not entry.task.case.skip), key=digest)
    if len(ids) < _LEAST_CASES:
        raise InputError(
            f"optimize sets a third of the cases aside, so it needs at least {_LEAST_CASES}."
        )
    finding = Finding(held_out=ids[: len(ids) // 3], searched=ids[len(ids) // 3 :])
    samples = math.ceil(_HELD_OUT_SAMPLES / len(finding.held_out))
    checking = 2 * samples * len(finding.held_out) + len(finding.searched) * _SLACK
    step = 2 * MINIBATCH + 1 + len(finding.searched)
    if max_calls < (least := math.ceil(len(finding.searched) + step + checking)):
        raise InputError(
            f"--max-calls must be at least {least} for this suite: {checking:.0f} or more are kept "
            "for checking the result. A few hundred more make a real search."
        )
    say(f"Searching on {len(finding.searched)} cases; {len(finding.held_out)} are set aside.")

    def is_spent() -> bool:
        return bench.calls + (step + checking) * bench.calls / max(bench.samples, 1) > max_calls

    if (best := search(bench, finding.searched, is_spent, say)) != bench.seed:
        say("Checking the best prompt on the cases that were set aside.")
        _doubt(bench, finding, best, samples)
    finding.calls = bench.calls
    return finding
