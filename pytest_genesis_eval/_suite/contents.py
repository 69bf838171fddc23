"""Reads and checks all of a suite's cases, before any call is paid for."""

import posixpath
from dataclasses import dataclass, field, replace
from pathlib import Path

from .._checks.assertions.types.command import RunsCommand
from .._records.labels import usual_spellings
from .._util.errors import InputError
from .._util.jsondata import shorten
from .case_files import WrittenCase, first_problems
from .discovery import FoundCases, find_cases
from .functions import file_in_id
from .layout import SETTINGS_FILE
from .own_code import unlisted_dependencies
from .signatures import Signature, Signatures
from .suite import Suite
from .task import Task
from .unused_inputs import UnusedInputs

_TITLE_TEXT_LENGTH = 80


def unnamed_title(where: str, text: str) -> str:
    """Returns what messages call a case that has no id of its own."""
    return f'{where} "{shorten(text, _TITLE_TEXT_LENGTH)}"'


@dataclass(frozen=True)
class Entry:
    """A case that is ready to run, and where it is written."""

    task: Task
    file: str
    """The path of the case's file, from the project's root."""
    line: int
    signature: Signature
    written: WrittenCase | None = None
    """A test function has none."""

    @property
    def place(self) -> str | None:
        """A case without an id of its own is called by this, such as `tickets.csv:4`."""
        return None if self.written is None or self.written.is_named else self.written.short_where

    @property
    def title(self) -> str:
        """Messages call the case this. An id that is a hash would tell a person nothing."""
        return unnamed_title(self.place, self.signature.text) if self.place else self.task.id


@dataclass
class Contents(FoundCases):
    """What a suite's folder holds, with the cases of each sound file ready to run."""

    files: dict[Path, list[Entry]] = field(default_factory=dict)
    """One of the `function_files` is here once pytest has collected it."""
    uncollected_classes: list[str] = field(default_factory=list)
    """A node id has made pytest pass over these, such as `test_shop.py::TestRefund`."""

    @property
    def entries(self) -> list[Entry]:
        """The cases of all the sound files, in order."""
        return [entry for entries in self.files.values() for entry in entries]

    @property
    def uncollected_files(self) -> list[Path]:
        """These have test functions that are cases, but nothing has listed those."""
        return [path for path in self.function_files if path not in self.files]

    def cannot_list(self, case_id: str, folder: Path) -> bool:
        """Says whether an id is of a test function whose file or class pytest has not collected."""
        file = file_in_id(case_id)
        if file is None:
            return False
        is_in_such_a_class = any(case_id.startswith(f"{one}::") for one in self.uncollected_classes)
        return is_in_such_a_class or folder / file in self.uncollected_files


def read_contents(suite: Suite) -> Contents:
    """Read every case file of a suite. A faulty file goes into `errors`, and nothing is raised."""
    contents = Contents(**vars(find_cases(suite)))
    _prepare_files(suite, contents)
    _spell_labels_alike(suite, contents)
    # What a schema refers to is no case file; only now have the cases' own schemas been read.
    for path in suite.schemas.referenced_files:
        contents.errors.pop(path, None)
    contents.warnings += unlisted_dependencies(suite)
    if suite.model.provider.is_absent and not (contents.cases or contents.function_files):
        contents.warnings.append(f"{SETTINGS_FILE} has no [model], and no test takes `genesis`.")
    return contents


def _prepare_files(suite: Suite, contents: Contents) -> None:
    """Put each file into `contents.files`, or into `contents.errors` if any case is faulty."""
    first_by_id: dict[str, WrittenCase] = {}
    signatures = Signatures(suite)
    unused_inputs = UnusedInputs(suite)
    for path, cases in contents.cases.items():
        entries = []
        problems = []
        for written in cases:
            try:
                _claim_id(written, first_by_id)
                if not written.case.skip:
                    unused_inputs.look_at(written)
                entries.append(_prepare(suite, signatures, written))
            except InputError as error:
                # An id that is a hash would tell a person nothing.
                name = f"case {written.id!r}: " if written.is_named else ""
                problems.append(f"{written.where}: {name}{error}")
        if problems:
            contents.errors[path] = first_problems(problems)
        else:
            contents.files[path] = entries
    contents.warnings += unused_inputs.warnings()
    contents.warnings += _timeout_warnings(contents)


def _spell_labels_alike(suite: Suite, contents: Contents) -> None:
    """Gives one spelling to labels that their check takes as equal. The checks stay as written."""
    labels = [entry.task.label for entry in contents.entries if entry.task.label]
    usual = usual_spellings(labels, in_any_case=suite.own.label_in_any_case)
    for entries in contents.files.values():
        for position, entry in enumerate(entries):
            label = entry.task.label
            if label and usual[label] != label:
                entries[position] = replace(entry, task=replace(entry.task, label=usual[label]))


def _timeout_warnings(contents: Contents) -> list[str]:
    """Warn once of each timeout that is meant in milliseconds, at the first case that has it."""
    where_by_warning: dict[str, str] = {}
    for entry in contents.entries:
        for check in entry.task.checks:
            if isinstance(check.spec, RunsCommand) and check.spec.timeout_warning:
                where = f"{entry.file}:{entry.line}"
                where_by_warning.setdefault(check.spec.timeout_warning, where)
    return [f"{where}: {warning}" for warning, where in where_by_warning.items()]


def _claim_id(written: WrittenCase, first_by_id: dict[str, WrittenCase]) -> None:
    """Record that this case has its id, or raise an InputError if an earlier case has it."""
    earlier = first_by_id.get(written.id)
    if earlier is not None:
        shared = "id" if written.case.id else "id, made from its name or inputs"
        raise InputError(f"{earlier.where} has the same {shared}. Give one of them another.")
    first_by_id[written.id] = written


def _prepare(suite: Suite, signatures: Signatures, written: WrittenCase) -> Entry:
    task = suite.prepare(written.case, written.id, written.path.parent)
    if not task.case.skip and not _has_any_check(task):
        raise InputError("nothing checks its answer. Add an assert, an expectedResult or a schema.")
    path_in_suite = written.path.relative_to(suite.folder).as_posix()
    file = posixpath.normpath(f"{suite.name}/{path_in_suite}")
    signature = signatures.of(written.case, written.path.parent, task)
    return Entry(task, file, written.line, signature, written)


def _has_any_check(task: Task) -> bool:
    if task.schema or task.checks or task.judged_intent:
        return True
    return task.expects_a_result
