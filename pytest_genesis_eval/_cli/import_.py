"""`genesis-eval import` turns logs, or another tool's tests, into a suite."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from .._importers.adk import import_evalset, is_evalset
from .._importers.data_sets import refuse_data_set
from .._importers.draft import UNSET_MODEL, Draft
from .._importers.logs.importing import import_logs
from .._importers.logs.readers import FORMATS, is_a_log
from .._importers.openai_evals import has_samples, import_registry, import_samples
from .._importers.promptfoo.config import import_config
from .._importers.promptfoo.data import read_data
from .._results.text.parts import Line, ReportPart, listed, plural
from .._suite.contents import read_contents
from .._suite.layout import suites_below
from .._util.errors import InputError
from .._util.files import shown, unreadable
from .._util.git import git
from .output import show
from .suites import one_suite

_PROMPTFOO_KEYS = ("prompts", "providers", "tests")
_KNOWN = (
    f"These logs can be imported: {'; '.join(FORMATS)}. So can a promptfoo config, an ADK evalset "
    'and a file of OpenAI evals. For a log of your own, write a line for each call, as {"request": '
    '..., "response": ...}. Flat records need no import: map their keys under [columns].'
)
_FOR_A_SPREADSHEET = (
    "Put it in a suite's folder, and add to genesis.toml:\n"
    '[columns]\nYOUR_INPUT_COLUMN = "prompt"\n[scoring]\nlabel = "YOUR_ANSWER_COLUMN"'
)


def run(options: Namespace) -> int:
    """Writes the suite, checks that it loads, and gives the exit status."""
    paths = [path.absolute() for path in options.source]
    for path in paths:
        try:
            path.stat()
        except OSError as error:
            raise unreadable(path, error) from None
    if options.folder.is_file():
        raise InputError(f"{options.folder} is a file. Name the suite's folder last.")
    if (other := next((path for path in paths if not is_a_log(path)), None)) is None:
        return _import_logs(paths, options)
    if len(paths) > 1 or other.is_dir() or options.app:
        raise InputError(f"{shown(other)} is no log of a known format. {_KNOWN}")
    draft = _read_draft(other, options.grader)
    _write({options.folder: draft})
    first = "replace [model], and then run " * (draft.settings.get("model") == UNSET_MODEL)
    print(f"Next: {first}pytest {options.folder}")
    return 0


def _import_logs(paths: list[Path], options: Namespace) -> int:
    found, drafts = import_logs(
        paths,
        options.folder,
        most=options.max_cases,
        is_for_application=options.app,
        keeps_data=options.keep_personal_data,
    )
    print(f"Read {plural(found.calls, 'call')} in {plural(found.conversations, 'conversation')}.")
    if left_out := [f"{why}: {count:,}" for why, count in found.left_out.items() if count > 0]:
        show([Line("Left out:"), listed(left_out, len(left_out))])
    if found.gone_wrong > 0:
        print(f"Of those, {found.gone_wrong:,} had an answer that was rated as bad, or corrected.")
    if doubts := [f"{what}: {count:,}" for what, count in found.in_doubt.most_common()]:
        show([Line("Check these in the suite:"), listed(doubts, 5)])
    if not drafts and not any(suites_below(options.folder)):
        raise InputError("no case could be made of these logs, so nothing was written.")
    if not drafts:
        print("There is no new kind of case, so nothing was written.")
        _warn_of_raw_logs(paths)
        return 0
    _write(drafts)
    replaced = "Email addresses, phone numbers, card numbers, IBANs and keys have stand-ins. "
    replaced += "Names, postal addresses and other identifiers, such as ID numbers,"
    kept = "Personal data and keys" if options.keep_personal_data else replaced
    print(f"{kept} are not replaced: read the files before you commit them.")
    _warn_of_raw_logs(paths)
    print(f"Next: pytest {options.folder} --genesis-update-baseline")
    return 0


def _warn_of_raw_logs(paths: list[Path]) -> None:
    for path in filter(_could_be_committed, paths):
        print(f"{shown(path)} itself has no stand-ins. Keep it out of git, or move it away.")


def _could_be_committed(log: Path) -> bool:
    """Says whether git has it, or `git add .` would take it in."""
    flags = ("--cached", "--others", "--exclude-standard")
    try:
        return bool(git(log.parent, "ls-files", *flags, "--", log.name))
    except InputError:  # It is in no repository.
        return False


def _write(drafts: dict[Path, Draft]) -> None:
    errors: list[str] = []
    for folder, draft in drafts.items():
        draft.write(folder)
        show(_report(draft, folder))
        errors += read_contents(one_suite(folder)).errors.values()
    if errors:
        raise InputError("\n".join(["the suite was written, but needs mending:", *errors]))


def _read_draft(path: Path, grader: str | None) -> Draft:
    """Picks the importer by the file's suffix, or else by the keys that it holds."""
    unknown = f"{shown(path)} is of no known format. {_KNOWN}"
    if path.suffix == ".jsonl":
        if not (grader or has_samples(path)):
            raise InputError(unknown)
        return import_samples(path, grader)
    if path.suffix == ".csv":
        rows = [test["vars"] for test in read_data(path)]
        refuse_data_set(rows, path)
        if not any("prompt" in row for row in rows):
            raise InputError(f"{shown(path)} needs no import. {_FOR_A_SPREADSHEET}")
        return import_config({"tests": path.name}, path)

    try:
        data = read_data(path)
    except InputError as error:
        raise InputError(f"{error}\n{_KNOWN}") from None
    if is_evalset(data):
        return import_evalset(data, path)
    refuse_data_set(data, path)
    if isinstance(data, dict):
        if any(key in data for key in _PROMPTFOO_KEYS):
            return import_config(data, path)
        if evals := [one for one in data.values() if isinstance(one, dict) and "class" in one]:
            return import_registry(evals, path)
    raise InputError(unknown)


def _report(draft: Draft, folder: Path) -> Iterator[ReportPart]:
    where = folder if draft.settings else folder / draft.cases_file
    yield Line(f"Wrote {plural(len(draft.cases), 'case')} to {where}.")

    if variants := draft.settings.get("variants"):
        yield Line(f"For --genesis-variant: default, {', '.join(variants)}.")

    for note in dict.fromkeys(draft.notes):  # each once, in order
        yield Line(f"Note: {note}")

    if skipped := [f"{case['id']}: {case['skip']}" for case in draft.cases if "skip" in case]:
        yield Line("Skipped until you complete them:")
        yield listed(skipped, len(skipped))
