"""Reads the cases out of one file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._base.errors import InputError
from .._base.files import parse_json_file, read_text, shown
from .._base.jsondata import digest, parse_at, skip_space
from .._formats.base import validated
from .._formats.case import Case, Dataset

_CASES_KEY = re.compile(r'"cases"\s*:\s*\[')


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
    inputs = case.model_dump(include={"prompt", "current_config", "vars"})
    inputs["history"] = [turn.as_turn() for turn in case.history]
    return {
        key: value
        for key, value in inputs.items()
        if value is not None and (value or key == "currentConfig")
    }


def _item_lines(text: str, start: int, count: int) -> Iterator[int]:
    """The line of each item of the array whose bracket ends at `start`."""
    line, counted = 1, 0
    for _ in range(count):
        start = skip_space(text, start)
        line, counted = line + text.count("\n", counted, start), start
        yield line
        start = skip_space(text, parse_at(text, start)[1]) + 1


def _json_entries(path: Path) -> tuple[list[tuple[int, Any]], bool]:
    text = read_text(path)
    data = parse_json_file(text, path)
    if isinstance(data, list):
        start = text.index("[") + 1
    elif not isinstance(data, dict):
        raise InputError(f"{shown(path)} must hold a case, a list of cases or a dataset.")
    elif "cases" not in data:
        return [(1, data)], True
    else:
        cases = data["cases"]
        validated(Dataset, data | {"cases": [] if isinstance(cases, list) else cases}, shown(path))
        key = _CASES_KEY.search(text)
        if key is None:
            return [(1, case) for case in cases], False
        data, start = cases, key.end()
    return list(zip(_item_lines(text, start, len(data)), data, strict=True)), False


def read_cases(path: Path) -> list[WrittenCase]:
    entries, alone = _json_entries(path)
    cases, problems = [], []
    for line, data in entries:
        try:
            case = validated(Case, data, "")
        except InputError as error:
            problems += [f"{shown(path)}:{line}: {problem}" for problem in str(error).split("\n")]
            continue
        id = case.id or (path.stem if alone else f"{path.stem}-{digest(inputs_of(case), 8)}")
        cases.append(WrittenCase(case, id, path, line))
    if problems:
        hint = "" if cases else "\nIf this is no case file, start its name with an underscore."
        raise InputError(first_problems(problems) + hint)
    return cases


def first_problems(problems: list[str]) -> str:
    more = [f"... and {len(problems) - 10} more"] if len(problems) > 10 else []
    return "\n".join(problems[:10] + more)
