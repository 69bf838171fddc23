"""Suggests the commands to type after a run."""

import shlex
from collections.abc import Sequence

from ..._gate.run_info import CaseResult
from ..artifact import SuiteResult

_FEWEST_SAMPLES = 5


def next_steps(
    suite: SuiteResult, suspects: Sequence[CaseResult], flags: Sequence[str]
) -> list[str]:
    """Lists shell lines that look into a suite's result or accept it, each with its purpose.

    `suspects` are the cases most worth a rerun, the best first. `flags` are those that a rerun
    needs in order to be the same run.
    """
    gate = suite.gate
    basis = suite.basis
    steps = []
    if suspects:
        steps.append(_pytest_command([suspects[0].node_id, *flags], "rerun one case"))

    a_metric_blocks = any(blocker.kind == "metric" for blocker in gate.blocks)
    if gate.suspicious or a_metric_blocks:
        taken = max(len(case.samples) for case in suite.cases)
        samples = max(_FEWEST_SAMPLES, 2 * taken)
        arguments = [suite.path, *flags, "--genesis-samples", str(samples)]
        steps.append(_pytest_command(arguments, "take more samples"))

    if gate.verdict in ("fail", "no-baseline") and not basis.among_variants:
        purpose = "draw a baseline" if basis.baseline_cases is None else "accept the change"
        arguments = [suite.path, *flags, "--genesis-update-baseline"]
        steps.append(_pytest_command(arguments, f"{purpose}, then commit it"))
        if basis.ref and gate.blocks:
            steps.append("# and run CI with --genesis-accept, which a reviewer's label adds")
    return steps


def _pytest_command(arguments: Sequence[str], purpose: str) -> str:
    return f"pytest {shlex.join(arguments)}  # {purpose}"
