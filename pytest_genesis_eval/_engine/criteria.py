"""Command criteria, called from Python."""

import asyncio
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from .._checks.answer import Answer
from .._checks.assertions import Check
from .._checks.assertions.kinds import SuiteContext
from .._checks.assertions.spec import Assertion
from .._checks.context import AnswerContext, CaseInputs
from .._checks.judge import Judge
from .._checks.results import CommandResult
from .._models.caller import CallPolicy
from .._models.limits import CallControl, Share
from .._models.recording_files import CallId
from .._suite.layout import project_root
from .._suite.schemas import Schemas
from .._suite.settings import Settings
from .._suite.suite import Suite
from .._util.errors import InputError
from .._util.formats import validated
from .engine import Engine
from .scoring import run_checks


async def _evaluate(
    specs: list[Assertion], answer: str, suite: Suite | None
) -> list[CommandResult]:
    engine = suite and Engine(suite, CallPolicy(), CallControl(), Share())
    settings = suite.settings if suite else Settings.model_construct()  # type: ignore[call-arg]
    around = SuiteContext(Path.cwd(), (), settings, Schemas(()).load)
    try:
        checks = {index: Check(spec, around) for index, spec in enumerate(specs)}
    except ValueError as error:
        raise InputError(f"criterion: {error}") from None
    place = CallId("evaluate", 1, 1)
    judge = engine.judge(place, []) if engine else Judge({}, place, [])
    try:
        verdicts = await run_checks(
            checks, AnswerContext(CaseInputs(), [], Answer(answer), judge, asyncio.Semaphore())
        )
    finally:
        if engine:
            await engine.close()
    return [verdict.command for verdict in verdicts.values() if verdict.command]


def evaluate_all(
    criteria: Iterable[Mapping[str, Any]], answer: str = "", *, suite: str | Path | None = None
) -> list[CommandResult]:
    """Runs command criteria in order, up to and including the first that fails.

    A criterion has the keys of a `command` assertion; its `workspace` starts from the working
    folder. `suite` names a suite whose `[commands]` and `[judge]` apply. Raises InputError for an
    unsound criterion, and NoMeasurement for a missing program.
    """
    specs = [validated(Assertion, {"type": "command", **one}, "criterion") for one in criteria]
    if any(spec.type != "command" or spec.path for spec in specs):
        raise InputError("criterion: only the type `command`, without a path, can be evaluated.")
    folder = Path(suite).resolve() if suite else None
    work = _evaluate(specs, answer, Suite(folder, project_root(folder)) if folder else None)
    with ThreadPoolExecutor(1) as thread:  # the caller's own may be running a loop
        return thread.submit(asyncio.run, work).result()


def evaluate(
    criterion: Mapping[str, Any], answer: str = "", *, suite: str | Path | None = None
) -> CommandResult:
    """Runs one command criterion. See `evaluate_all`."""
    return evaluate_all([criterion], answer, suite=suite)[0]
