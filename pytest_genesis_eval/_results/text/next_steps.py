"""Suggests the commands to type after a run."""

import shlex
from collections.abc import Sequence

from ..._gate.result import Blocker
from ..._suite.functions import file_in_id
from ..acceptance import LABEL
from ..artifact import CaseResult, SuiteResult

_FEWEST_SAMPLES = 5
_MOST_CASES_NAMED = 3
_FLAGS_OF_BLAME = {"--genesis-variant": "--variant", "--genesis-set": "--set"}


def next_steps(
    suite: SuiteResult, suspects: Sequence[CaseResult], flags: Sequence[str]
) -> list[str]:
    """Lists shell lines that look into a suite's result or accept it, each with its purpose.

    `suspects` are the cases most worth a rerun, the best first. `flags` are those that a rerun
    needs in order to be the same run.
    """
    gate = suite.gate
    same_run = [*flags, *_flags_of_the_ref(suite)]
    if suite.setup.is_live:
        same_run += ["--genesis-mode", "live"]
    steps = []
    if suspects:
        steps.append(_pytest_command([suspects[0].node_id, *same_run], "rerun one case"))

    if _can_be_blamed(suite, suspects):
        steps.append(_blame_command(suite, flags))

    kinds = {blocker.kind for blocker in gate.blocks}
    only_a_metric_blocks = "metric" in kinds and "case" not in kinds
    is_all_rows = gate.comparison and gate.comparison.is_of_rows and not gate.comparison_alone
    if gate.verdict == "incomplete" and gate.lacks_samples:
        steps.append(_pytest_command([suite.path, *same_run], "draw the missing samples"))
    elif gate.suspicious or (only_a_metric_blocks and not is_all_rows):
        taken = max(len(case.samples) for case in suite.cases)
        if gate.comparison and gate.comparison.samples:
            taken = max(taken, gate.comparison.samples)
        samples = max(_FEWEST_SAMPLES, 2 * taken)
        arguments = [suite.path, *same_run, "--genesis-samples", str(samples)]
        steps.append(_pytest_command(arguments, "take more samples"))

    needs_accepting = suite.setup.ref is not None and any(map(_can_be_accepted, gate.blocks))
    purpose = _purpose_of_an_update(suite)
    if needs_accepting and _is_in_own_baseline(suite):
        purpose = None
    if purpose:
        arguments = [suite.path, *flags, "--genesis-update-baseline"]
        if _needs_new_replies(suite):
            arguments = [*_to_refresh(suite), *arguments[1:], "--genesis-mode", "refresh"]
        steps.append(_pytest_command(arguments, f"{purpose}, then commit it"))
    if needs_accepting:
        when = "after that" if purpose else "to accept the change"
        purpose = f"{when}, a reviewer adds the label {LABEL}, and CI runs this"
        steps.append(_pytest_command([suite.path, *same_run, "--genesis-accept"], purpose))
    return steps


def _needs_new_replies(suite: SuiteResult) -> bool:
    """Says whether the same requests got other replies, which a plain update would not ask for."""
    fresh = [case for case in suite.cases_at_issue() if case.lined_up().is_fresh]
    if suite.setup.is_live:
        return bool(fresh)
    # An application's or a test's requests may have changed, which the update then sees.
    of_the_suite = any(not file_in_id(case.id) for case in fresh)
    return of_the_suite and not (suite.setup.stale or suite.prompt_is_in_application)


def _to_refresh(suite: SuiteResult) -> list[str]:
    """Names the cases to ask again if they are few, and nothing else needs a new baseline."""
    cases = suite.cases_at_issue()
    is_all = {blocker.name for blocker in suite.gate.blocks} <= {case.id for case in cases}
    is_few = is_all and len(cases) <= _MOST_CASES_NAMED and not suite.setup.stale
    return [case.node_id for case in cases] if is_few else [suite.path]


def _flags_of_the_ref(suite: SuiteResult) -> list[str]:
    setup = suite.setup
    if setup.accepted_against:
        return ["--genesis-baseline-ref", setup.accepted_against, "--genesis-accept"]
    return ["--genesis-baseline-ref", setup.ref] if setup.ref else []


def _is_in_own_baseline(suite: SuiteResult) -> bool:
    """Says whether the branch's baseline already has what blocks, so that only accepting is left.

    An application's other code may have been edited since, and then a case blocks unexplained.
    """
    differences = suite.setup.account.differences
    if not suite.setup.is_redrawn or any(one.needs == "redraw" for one in differences):
        return False
    explained = {one.name for one in differences if one.needs != "nothing"}
    return all(
        one.name in explained for one in suite.gate.blocks if one.kind in ("case", "behaviour")
    )


def _can_be_blamed(suite: SuiteResult, suspects: Sequence[CaseResult]) -> bool:
    """Says whether a blocked run, whose prompt can be split, has a case that blame can search."""
    is_hidden = suite.prompt_is_in_application and not suite.setup.instructions
    if suite.gate.verdict != "fail" or is_hidden:
        return False
    departures = suite.gate.behaviour.departures if suite.gate.behaviour else []
    return any(not file_in_id(one.id) for one in departures) or any(
        case.baseline is not None and case.baseline.guards and not file_in_id(case.id)
        for case in suspects
    )


def _blame_command(suite: SuiteResult, flags: Sequence[str]) -> str:
    arguments = [suite.path, *(_FLAGS_OF_BLAME.get(word, word) for word in flags)]
    if suite.setup.ref:
        arguments += ["--ref", suite.setup.ref]
    return f"genesis-eval blame {shlex.join(arguments)}  # find the edit that did it"


def _purpose_of_an_update(suite: SuiteResult) -> str | None:
    """Says what a new baseline would be good for, if for anything."""
    gate = suite.gate
    setup = suite.setup
    if suite.is_gone or setup.among_variants or setup.updating:
        return None
    kinds = {blocker.kind for blocker in gate.blocks}
    if gate.verdict == "no-baseline" or (kinds and setup.baseline_cases is None):
        return "draw a baseline"
    if any(difference.needs == "redraw" for difference in setup.account.differences):
        return "draw the baseline again"
    if any(map(_can_be_accepted, gate.blocks)):
        return "accept the change"
    if gate.fixed:
        return "lock the fix in"
    if "gain" in kinds:
        return "lock the gain in"
    if gate.needs_update or (gate.behaviour and gate.behaviour.lacking):
        return "bring the baseline up to date"
    if gate.verdict == "incomplete" and 2 * len(setup.missing) > (setup.baseline_cases or 0):
        return "let the gone cases go"
    return None


def _can_be_accepted(blocker: Blocker) -> bool:
    return blocker.kind not in ("fixed", "gain") and not blocker.is_absolute


def _pytest_command(arguments: Sequence[str], purpose: str) -> str:
    return f"pytest {shlex.join(arguments)}  # {purpose}"
