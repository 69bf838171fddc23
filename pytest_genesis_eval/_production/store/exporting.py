"""Records leave the store as CSV, as JSON Lines, or as a folder of JSON files."""

import csv
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..._util.errors import InputError
from ..._util.files import write_atomically
from ..._util.jsondata import as_text, dump
from .records import Document

# Whoever names one of these wants a file, and would not expect a folder of that name.
_REFUSED_SUFFIXES = (".json", ".xlsx", ".xls", ".tsv", ".txt")
_STARTS_LIKE_A_FORMULA = re.compile(r"\s*[-=+@＝＋－＠]|[\t\r]")
# Each heading is also the path to its value in a record.
_CSV_COLUMNS = (
    "id",
    "timestamp",
    "context.userId",
    "model",
    "variant",
    "prompt",
    "currentConfig",
    "generatedConfig",
    "selfCorrection.attempts",
    "selfCorrection.totalTokens",
    "selfCorrection.totalTime",
    "autoEval.correctness.score",
    "autoEval.intentMatch.score",
    "autoEval.quality.score",
    "userAction",
    "finalConfig",
    "userFeedback",
    "reviewDuration",
    "humanEval",
    "error.message",
)


def export(records: Iterable[Document], path: Path) -> int:
    """Writes the records, and says how many there were.

    The path's ending chooses the form: `.jsonl`, `.csv`, or else a folder.
    """
    suffix = path.suffix.lower()
    if suffix in _REFUSED_SUFFIXES:
        raise InputError(f"cannot write {suffix}. Name a .csv or .jsonl file, or a folder.")
    if suffix == ".csv":
        return _write_csv(records, path)
    if suffix == ".jsonl":
        return _write_json_lines(records, path)
    return _write_folder(records, path)


def _write_folder(records: Iterable[Document], folder: Path) -> int:
    count = 0
    for record in records:
        text = json.dumps(record, ensure_ascii=False, indent=1)
        write_atomically(folder / f"{record['id']}.json", text)
        count += 1
    return count


def _write_json_lines(records: Iterable[Document], path: Path) -> int:
    path.parent.mkdir(parents=True, exist_ok=True)
    count = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        for record in records:
            file.write(dump(record) + "\n")
            count += 1
    return count


def _write_csv(records: Iterable[Document], path: Path) -> int:
    path.parent.mkdir(parents=True, exist_ok=True)
    count = 0
    # Excel needs the byte-order mark to read UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file)
        table.writerow(_CSV_COLUMNS)
        for record in records:
            table.writerow(_cell(_value_at(record, column)) for column in _CSV_COLUMNS)
            count += 1
    return count


def _value_at(record: Document, column: str) -> Any:
    """Follows a column's dotted path into a record, and stops early at a part that is null."""
    value: Any = record
    for key in column.split("."):
        if not value:
            break
        value = value[key]
    return value


def _cell(value: Any) -> str | float | None:
    """Turns a JSON value into a cell that a spreadsheet never takes for a formula."""
    if value is None:
        return None
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    text = as_text(value)
    if _STARTS_LIKE_A_FORMULA.match(text):
        return f"'{text}"
    return text
