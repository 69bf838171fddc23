"""Reads the cases out of one file."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from .._util.errors import InputError
from .._util.files import read_json_lines, read_text, shown
from .._util.formats import validated
from .._util.jsondata import digest
from .case import Case, Dataset
from .file_values import read_file_values
from .layout import named_path
from .readers.columns import Columns
from .readers.csv_file import read_table
from .readers.json_file import read_json_document
from .settings_file import files_named_by

Entries = list[tuple[int, Any]]
"""Raw cases, each after its line."""


@dataclass(frozen=True)
class WrittenCase:
    case: Case
    id: str
    path: Path
    line: int

    @property
    def where(self) -> str:
        return f"{shown(self.path)}:{self.line}"


def inputs_of(case: Case) -> dict[str, Any]:
    """What a case gives the model. What is unused is left out, so new fields change no hash."""
    inputs = {
        "prompt": case.prompt,
        "vars": case.vars,
        "history": [turn.as_turn() for turn in case.history],
        "attachments": [name.replace("\\", "/") for name in case.attachments],
    }
    config = {} if case.current_config is None else {"currentConfig": case.current_config}
    return {key: value for key, value in inputs.items() if value} | config


def _document_entries(data: Any, lines: list[int], path: Path) -> Entries:
    if isinstance(data, dict) and "cases" in data:
        cases = data["cases"]
        head: dict[str, Any] = data | {"cases": [] if isinstance(cases, list) else cases}
        validated(Dataset, head, shown(path), untyped=True)
        data = cases
    elif not isinstance(data, dict | list):
        raise InputError(f"{shown(path)} must hold a case, a list of cases or a dataset.")
    return list(
        zip(chain(lines, repeat(1)), data if isinstance(data, list) else [data], strict=False)
    )


def csv_entries(text: str, path: Path, columns: Columns) -> Entries:
    header, rows = read_table(text, path, columns.is_known)
    entries, line = [], 1
    try:
        fields = columns.fields_of(header)
        for line, row in rows:
            entries.append((line, columns.case(fields, row)))
    except ValueError as error:
        raise InputError(f"{shown(path)}:{line}: {error}") from None
    return entries


def _entries(path: Path, encoding: str, columns: Columns) -> tuple[Entries, bool]:
    """Also, whether the file is one case and not a list of them."""
    suffix = path.suffix.lower()
    if suffix == ".jsonl":
        return read_json_lines(path, encoding), False
    text = read_text(path, encoding)
    if suffix in (".csv", ".tsv"):
        return csv_entries(text, path, columns), False
    if suffix == ".json":
        documents = [read_json_document(text, path)]
    else:
        from .readers.yaml_file import read_yaml_documents

        if not (documents := read_yaml_documents(text, path)):
            raise InputError(f"{shown(path)} is empty. Fill it in, or delete it.")
    entries = [entry for document in documents for entry in _document_entries(*document, path)]
    return entries, len(entries) == 1 and entries[0][1] is documents[0][0]


def _names(case: Case) -> Iterator[str]:
    yield from [case.reply_schema] if isinstance(case.reply_schema, str) else ()
    yield from case.attachments
    yield from (name for check in case.assertions for name in files_named_by(vars(check)))


def read_cases(path: Path, encoding: str, columns: Columns, named: set[Path]) -> list[WrittenCase]:
    """Adds to `named` the files and folders that the cases name."""
    entries, alone = _entries(path, encoding, columns)
    untyped = path.suffix.lower() not in (".json", ".jsonl")
    cases, problems = [], []
    for line, data in entries:
        try:
            case = validated(Case, data, "", untyped=untyped)
            id = case.id or (path.stem if alone else f"{path.stem}-{digest(inputs_of(case), 8)}")
            read_file_values(case, path.parent, encoding, named)
        except InputError as error:
            problems += [f"{shown(path)}:{line}: {problem}" for problem in str(error).split("\n")]
            continue
        own = {named_path(path.parent, name) for name in _names(case)}
        if not own.isdisjoint((path, *path.parents)):
            problems.append(
                f"{shown(path)}:{line}: it names its own file or folder, where no case would run. "
                "Give the workspace a folder of its own."
            )
            continue
        named |= own
        cases.append(WrittenCase(case, id, path, line))
    if problems:
        hint = "" if cases else "\nIf this is no case file, start its name with an underscore."
        raise InputError(first_problems(problems) + hint)
    return cases


def first_problems(problems: list[str]) -> str:
    more = [f"... and {len(problems) - 10} more"] if len(problems) > 10 else []
    return "\n".join(problems[:10] + more)
