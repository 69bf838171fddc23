"""`genesis-eval check`."""

import asyncio
from argparse import Namespace
from pathlib import Path

from .._engine.connection import try_models
from .._gate.basis import GateOptions
from .._gate.loaded import LoadedSuite
from .._results.text.parts import Line, plural
from .._suite.layout import project_root
from .._suite.suite import Suite
from .._util.errors import EXIT_NEEDS_FIXING, InputError
from .output import show
from .suites import suite_folders


def _load(folder: Path) -> list[LoadedSuite]:
    """The suite, and then its variants."""
    suite = Suite(folder, project_root(folder))
    variants = [Suite(folder, suite.root, (), name) for name in suite.settings.variants]
    loaded = [LoadedSuite(one, GateOptions()) for one in (suite, *variants)]
    if errors := {error: None for one in loaded for error in one.contents.errors.values()}:
        raise InputError("\n".join(errors))
    return loaded


async def _connect(suites: list[LoadedSuite]) -> bool:
    tried: set[str] = set()
    failed = False
    for loaded in suites:
        async for name, fault in try_models(
            loaded.suite, [entry.task for entry in loaded.contents.entries], tried
        ):
            show([Line(f"{loaded.suite.name}: {name}: {fault or 'answers'}")])
            failed |= fault is not None
    return not failed


def run(options: Namespace) -> int:
    suites, problems = [], []
    for folder in suite_folders(options.suite):
        try:
            suites += (own := _load(folder))
        except InputError as error:
            problems.append(str(error))
            continue
        baseline = "no baseline" if own[0].gate.basis.baseline_cases is None else "a baseline"
        show(
            [Line(f"{own[0].suite.name}: sound, with {plural(own[0].size, 'case')} and {baseline}")]
        )
    if problems:
        raise InputError("\n".join(problems))
    return 0 if not options.connect or asyncio.run(_connect(suites)) else EXIT_NEEDS_FIXING
