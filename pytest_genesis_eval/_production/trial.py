"""A whole suite through its gate, outside pytest, to try a change before it is made."""

import asyncio
from collections.abc import Sequence

from .._gate.basis import GateOptions
from .._gate.loaded import LoadedSuite
from .._gate.run_info import CaseResult, Decision
from .._gate.runner import SuiteRunner
from .._results.artifact import SuiteResult
from .._results.assembly import assemble_suite
from .._results.text.gate import block_lines, verdict_line
from .._suite.contents import Entry
from .._suite.suite import Suite, Task
from .._util.errors import InputError


def load_whole(suite: Suite) -> LoadedSuite:
    loaded = LoadedSuite(suite, GateOptions())
    for problem in loaded.contents.errors.values():
        raise InputError(problem)
    return loaded


async def through_gate(
    loaded: LoadedSuite, runner: SuiteRunner, tasks: Sequence[Task]
) -> SuiteResult:
    """`tasks` stand in for the suite's own, in the same order."""

    async def run(entry: Entry, task: Task) -> CaseResult:
        info = loaded.case_info(entry, f"{entry.file}::{task.id}")
        if task.case.skip:
            return CaseResult(**dict(info), status="skipped", gate=Decision(outcome="skipped"))
        return await runner.run(info, task)

    return assemble_suite(
        loaded.info(), await asyncio.gather(*map(run, loaded.contents.entries, tasks))
    )


def objection(result: SuiteResult) -> str | None:
    """Why the gate does not let the change through."""
    if result.gate.verdict in ("fail", "incomplete"):
        errors = [case.error.message for case in result.cases if case.error][:1]
        return "\n".join([verdict_line(result).text, *block_lines(result)[:5], *errors])
    return None if result.measured_cases else "The suite has no case that could show harm."
