"""Runs a whole suite through its gate, outside pytest, to try a change before it is made."""

import asyncio
from collections.abc import Sequence

from .._gate.run_info import CaseResult, Decision
from .._gating.basis import GateOptions
from .._gating.further import FurtherDraws, alone
from .._gating.loaded import LoadedSuite
from .._gating.runner import SuiteRunner
from .._results.artifact import SuiteResult
from .._results.assembly import assemble_suite
from .._results.text.gate import block_lines, verdict_line
from .._suite.contents import Entry
from .._suite.suite import Suite
from .._suite.task import Task
from .._util.errors import InputError

_MOST_BLOCKERS_SHOWN = 5


def load_whole(suite: Suite) -> LoadedSuite:
    """Loads a suite's cases and its gate. Raises InputError for the first faulty case file."""
    loaded = LoadedSuite(suite, GateOptions())
    problems = list(loaded.contents.errors.values())
    if problems:
        raise InputError(problems[0])
    # A change that fixes a known failure is what a trial hopes for, so that must not block it.
    basis = loaded.gate.basis
    basis.settings = basis.settings.model_copy(update={"ratchet": False})
    return loaded


async def through_gate(
    loaded: LoadedSuite, runner: SuiteRunner, tasks: Sequence[Task]
) -> SuiteResult:
    """Runs and gates the suite with `tasks` in place of its own, which are in the same order."""

    async def run_case(entry: Entry, task: Task) -> CaseResult:
        info = loaded.case_info(entry, f"{entry.file}::{task.id}")
        if task.case.skip:
            return CaseResult(**dict(info), status="skipped", gate=Decision(outcome="skipped"))
        return await runner.run(info, task)

    suite_info = loaded.info()
    cases = await asyncio.gather(*map(run_case, loaded.contents.entries, tasks))
    draws = FurtherDraws(runner, list(runner.measured.values()))
    await draws.look_again(alone)
    draws.drawn.add_to(suite_info, cases)
    return assemble_suite(suite_info, cases)


def objection(result: SuiteResult) -> str | None:
    """Says why the gate does not let a change through, or gives None if it does."""
    if result.gate.verdict in ("fail", "incomplete"):
        lines = [verdict_line(result).text, *block_lines(result)[:_MOST_BLOCKERS_SHOWN]]
        errors = [case.error.message for case in result.cases if case.error]
        if errors:
            lines.append(errors[0])
        return "\n".join(lines)
    if not result.measured_cases:
        return "The suite has no case that could show harm."
    return None
