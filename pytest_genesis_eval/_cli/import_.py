"""`genesis-eval import`."""

from argparse import Namespace
from pathlib import Path

from .._results.text.gate import listed
from .._results.text.parts import Line, ReportPart, plural
from .._suite.contents import read_contents
from .._suite.importers.draft import Draft
from .._suite.importers.openai_evals import import_registry, import_samples
from .._suite.importers.promptfoo import import_config
from .._suite.importers.promptfoo.source import read_data
from .._util.errors import InputError
from .._util.files import shown
from .output import show
from .suites import one_suite


def _draft(path: Path, grader: str | None) -> Draft:
    if path.suffix == ".jsonl":
        return import_samples(path, grader)
    if path.suffix == ".csv":
        return import_config({"tests": path.name}, path)
    data = read_data(path)
    if isinstance(data, dict) and data.keys() & {"prompts", "providers", "tests"}:
        return import_config(data, path)
    entries = data.values() if isinstance(data, dict) else ()
    if evals := [entry for entry in entries if isinstance(entry, dict) and "class" in entry]:
        return import_registry(evals, path)
    raise InputError(f"{shown(path)} is neither a promptfoo config nor a file of OpenAI evals.")


def run(options: Namespace) -> int:
    draft = _draft(options.source.absolute(), options.grader)
    draft.write(options.folder)
    blocks: list[ReportPart] = [
        Line(f"Wrote {plural(len(draft.cases), 'case')} to {options.folder}.")
    ]
    if variants := draft.settings.get("variants"):
        blocks.append(Line(f"For --genesis-variant: default, {', '.join(variants)}."))
    blocks += [Line(f"Note: {note}") for note in dict.fromkeys(draft.notes)]
    if skipped := [f"{case['id']}: {case['skip']}" for case in draft.cases if "skip" in case]:
        blocks += [Line("Skipped until you complete them:"), listed(skipped, len(skipped))]
    show(blocks)
    if errors := read_contents(one_suite(options.folder)).errors:
        raise InputError("\n".join(["the suite was written, but needs mending:", *errors.values()]))
    print(f"Next: pytest {options.folder}")
    return 0
