"""`genesis-eval check` validates suites, and can try each of their models once."""

import asyncio
from argparse import Namespace
from pathlib import Path

from .._engine.connection import try_models
from .._gating.basis import GateOptions
from .._gating.loaded import LoadedSuite
from .._results.text.parts import Line, plural
from .._suite.layout import project_root
from .._suite.own_code import check_no_shared_names
from .._suite.suite import Suite
from .._util.errors import EXIT_NEEDS_FIXING, InputError
from .._util.files import shown
from .output import show
from .suites import suite_folders


def run(options: Namespace) -> int:
    """Checks every suite under the path, and gives the exit status."""
    sound: list[LoadedSuite] = []
    problems = []
    for folder in suite_folders(options.suite):
        try:
            default, *variants = _load_with_variants(folder)
        except InputError as error:
            problems.append(str(error))
            continue
        sound += [default, *variants]
        warnings = [Line(f"Warning: {text}", "warning") for text in default.contents.warnings]
        show([_sound_line(default), *_file_lines(default), *warnings])
    if problems:
        raise InputError("\n".join(problems))
    check_no_shared_names([loaded.suite for loaded in sound])

    if options.connect and not asyncio.run(_all_models_answer(sound)):
        return EXIT_NEEDS_FIXING
    return 0


def _load_with_variants(folder: Path) -> list[LoadedSuite]:
    """Loads the suite and then its variants. Raises InputError for a fault in any of them."""
    default = Suite(folder, project_root(folder))
    variants = [Suite(folder, default.root, (), name) for name in default.settings.variants]
    loaded_suites = [LoadedSuite(suite, GateOptions()) for suite in (default, *variants)]

    errors: list[str] = []
    for loaded in loaded_suites:
        errors += loaded.contents.errors.values()
    if errors:
        # Variants share their case files, so each may report the same fault.
        raise InputError("\n".join(dict.fromkeys(errors)))
    return loaded_suites


def _sound_line(loaded: LoadedSuite) -> Line:
    cases = plural(loaded.size, "case")
    if loaded.contents.function_files:
        cases += f", {plural(len(loaded.contents.function_files), 'file')} of test functions"
    baseline = "no baseline" if loaded.gate.basis.baseline_cases is None else "a baseline"
    return Line(f"{loaded.suite.name}: sound, with {cases} and {baseline}")


def _file_lines(loaded: LoadedSuite) -> list[Line]:
    contents = loaded.contents
    held = {path: plural(len(entries), "case") for path, entries in contents.files.items()}
    held |= dict.fromkeys(contents.function_files, "test functions")
    return [Line(f"  {shown(path)}: {what}") for path, what in held.items()]


async def _all_models_answer(suites: list[LoadedSuite]) -> bool:
    """Calls each model once, and prints how that went."""
    tried: set[str] = set()
    all_answer = True
    for loaded in suites:
        tasks = [entry.task for entry in loaded.contents.entries]
        async for model, fault in try_models(loaded.suite, tasks, tried):
            show([Line(f"{loaded.suite.name}: {model}: {fault or 'answers'}")])
            if fault is not None:
                all_answer = False
    return all_answer
