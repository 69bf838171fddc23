"""All of a suite's cases, read and checked before any call is paid for."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .._base.errors import InputError
from .case_files import WrittenCase, first_problems, read_cases
from .layout import candidate_files, named_path
from .settings_file import files_named_by
from .suite import Suite, Task


@dataclass(frozen=True)
class Entry:
    task: Task
    file: str
    """From the project's root."""
    line: int


@dataclass
class Contents:
    files: dict[Path, list[Entry]] = field(default_factory=dict)
    errors: dict[Path, str] = field(default_factory=dict)
    named: set[Path] = field(default_factory=set)
    """The files and folders that the settings or a case name, which hold no cases."""

    @property
    def entries(self) -> list[Entry]:
        return [entry for entries in self.files.values() for entry in entries]


def _named_paths(written: WrittenCase) -> Iterator[Path]:
    case = written.case
    names = [case.reply_schema] if isinstance(case.reply_schema, str) else []
    names += [name for check in case.assertions for name in files_named_by(vars(check))]
    return (named_path(written.path.parent, name) for name in names)


def _prepare(suite: Suite, written: WrittenCase, first_with_id: WrittenCase) -> Entry:
    if first_with_id is not written:
        raise InputError(f"{first_with_id.where} has the same id. Give one of them another.")
    task = suite.prepare(written.case, written.id, written.path.parent)
    expected = written.case.expected_result
    judged = suite.settings.scoring.intent == "llm"
    if not (task.schema or task.checks or judged or (expected and expected.stated)):
        raise InputError("nothing checks its answer. Add an assert, an expectedResult or a schema.")
    file = posixpath.normpath(f"{suite.name}/{written.path.relative_to(suite.folder).as_posix()}")
    return Entry(task, file, written.line)


def read_contents(suite: Suite) -> Contents:
    contents = Contents()
    read: dict[Path, list[WrittenCase]] = {}
    for path in candidate_files(suite.folder, suite.named_paths):
        try:
            read[path] = read_cases(path)
        except InputError as error:
            contents.errors[path] = str(error)

    named = {path for cases in read.values() for case in cases for path in _named_paths(case)}
    contents.named = named | suite.named_paths
    for path in (*read, *contents.errors) if named else ():
        if not named.isdisjoint((path, *path.parents)):
            read.pop(path, None)
            contents.errors.pop(path, None)
    by_id: dict[str, WrittenCase] = {}
    for path, cases in read.items():
        entries, problems = [], []
        for written in cases:
            try:
                entries.append(_prepare(suite, written, by_id.setdefault(written.id, written)))
            except InputError as error:
                problems.append(f"{written.where}: case {written.id!r}: {error}")
        if problems:
            contents.errors[path] = first_problems(problems)
        else:
            contents.files[path] = entries
    # What a schema refers to is no case file; only now have the cases' own schemas been read.
    for path in suite.schemas.referenced_files:
        contents.errors.pop(path, None)
    return contents
