"""Suggests the commands to type after a run."""

import shlex
from collections.abc import Sequence

from ..._gate.result import Blocker
from ..._gate.run_info import CaseResult
from ..._suite.functions import file_in_id
from ..artifact import SuiteResult

_FEWEST_SAMPLES = 5
_FLAGS_OF_BLAME = {"--genesis-variant": "--variant", "--genesis-set": "--set"}


def next_steps(
    suite: SuiteResult, suspects: Sequence[CaseResult], flags: Sequence[str]
) -> list[str]:
    """Lists shell lines that look into a suite's result or accept it, each with its purpose.

    `suspects` are the cases most worth a rerun, the best first. `flags` are those that a rerun
    needs in order to be the same run.
    """
    gate = suite.gate
    steps = []
    if suspects:
        steps.append(_pytest_command([suspects[0].node_id, *flags], "rerun one case"))

    if _can_be_blamed(suite, suspects):
        steps.append(_blame_command(suite, flags))

    a_metric_blocks = any(blocker.kind == "metric" for blocker in gate.blocks)
    if gate.suspicious or a_metric_blocks:
        taken = max(len(case.samples) for case in suite.cases)
        if gate.comparison and gate.comparison.samples:
            taken = max(taken, gate.comparison.samples)
        samples = max(_FEWEST_SAMPLES, 2 * taken)
        arguments = [suite.path, *flags, "--genesis-samples", str(samples)]
        steps.append(_pytest_command(arguments, "take more samples"))

    purpose = _purpose_of_an_update(suite)
    if purpose:
        arguments = [suite.path, *flags, "--genesis-update-baseline"]
        steps.append(_pytest_command(arguments, f"{purpose}, then commit it"))
    if suite.basis.ref and any(blocker.kind != "fixed" for blocker in gate.blocks):
        steps.append(
            "# to accept this, run CI with --genesis-accept, which a reviewer's label adds"
        )
    return steps


def _can_be_blamed(suite: SuiteResult, suspects: Sequence[CaseResult]) -> bool:
    """Says whether a case that was reliable has failed, in a run that is blocked."""
    if suite.gate.verdict != "fail":
        return False
    return any(
        case.baseline is not None and case.baseline.guards and not file_in_id(case.id)
        for case in suspects
    )


def _blame_command(suite: SuiteResult, flags: Sequence[str]) -> str:
    arguments = [suite.path, *(_FLAGS_OF_BLAME.get(word, word) for word in flags)]
    if suite.basis.ref:
        arguments += ["--ref", suite.basis.ref]
    return f"genesis-eval blame {shlex.join(arguments)}  # find the edit that did it"


def _purpose_of_an_update(suite: SuiteResult) -> str | None:
    """Says what a new baseline would be good for, if for anything."""
    gate = suite.gate
    basis = suite.basis
    if suite.is_gone or basis.among_variants or basis.updating:
        return None
    kinds = {blocker.kind for blocker in gate.blocks}
    if gate.verdict == "no-baseline" or (kinds and basis.baseline_cases is None):
        return "draw a baseline"
    if any(difference.needs == "redraw" for difference in basis.account.differences):
        return "draw the baseline again"
    # No baseline moves an absolute limit.
    if any(one.kind != "fixed" and not _is_absolute_limit(one) for one in gate.blocks):
        return "accept the change"
    if gate.fixed:
        return "lock the fix in"
    if gate.needs_update:
        return "bring the baseline up to date"
    if gate.verdict == "incomplete" and 2 * len(basis.missing) > (basis.baseline_cases or 0):
        return "let the gone cases go"
    return None


def _is_absolute_limit(blocker: Blocker) -> bool:
    return blocker.kind == "limit" and "gate.max_increase" not in blocker.reason


def _pytest_command(arguments: Sequence[str], purpose: str) -> str:
    return f"pytest {shlex.join(arguments)}  # {purpose}"
