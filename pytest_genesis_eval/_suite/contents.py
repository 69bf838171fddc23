"""All of a suite's cases, read and checked before any call is paid for."""

import posixpath
from dataclasses import dataclass, field
from pathlib import Path

from .._util.errors import InputError
from .case_files import WrittenCase, first_problems, read_cases
from .layout import candidate_files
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


def _prepare(suite: Suite, written: WrittenCase, first_with_id: WrittenCase) -> Entry:
    if first_with_id is not written:
        same = "id" if written.case.id else "id, made from its name or inputs"
        raise InputError(f"{first_with_id.where} has the same {same}. Give one of them another.")
    task = suite.prepare(written.case, written.id, written.path.parent)
    expected = written.case.expected_result
    if not (
        task.schema
        or task.checks
        or task.judged_intent
        or task.case.skip
        or (expected and expected.stated)
    ):
        raise InputError("nothing checks its answer. Add an assert, an expectedResult or a schema.")
    file = posixpath.normpath(f"{suite.name}/{written.path.relative_to(suite.folder).as_posix()}")
    return Entry(task, file, written.line)


def read_contents(suite: Suite) -> Contents:
    contents = Contents()
    read: dict[Path, list[WrittenCase]] = {}
    named: set[Path] = set()
    for path in candidate_files(suite.folder, suite.named_paths):
        try:
            read[path] = read_cases(path, suite.settings.encoding, suite.columns, named)
        except InputError as error:
            contents.errors[path] = str(error)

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
