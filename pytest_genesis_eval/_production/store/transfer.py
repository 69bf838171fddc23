"""Moves records between the store and files: JSON, JSON Lines, artifacts in and CSV out."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from ..._results.artifact import Artifact, CaseResult, SuiteResult
from ..._results.artifact_file import artifact_json, read_artifact
from ..._util.errors import InputError
from ..._util.files import read_json, shown, write_atomically
from ..._util.formats import validated
from ..._util.jsondata import as_text, dump, is_number, parse
from ..._util.secrets import redacted
from .kept_record import ImportedRecord, KeptRecord
from .records import Document, Records
from .tables import runs

_BATCH_SIZE = 500
_BATCH_BYTES = 10_000_000
_OPENING_BYTES = 200
# Whoever names one of these wants a file, and would not expect a folder of that name.
_OWNER_ONLY = 0o600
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


@dataclass
class ImportReport:
    """A report totals the records of an import, and says what could not be imported."""

    new: int = 0
    """The store did not yet have this many of the records that were read."""
    read: int = 0
    problems: list[str] = field(default_factory=list)


def import_run(store: Records, artifact: Artifact, report: ImportReport) -> None:
    """Saves a run whole, and each of its samples as a record, in one transaction."""
    started = datetime.fromisoformat(artifact.started_at)
    run_row = {
        "id": artifact.run_id,
        "timestamp": round(started.timestamp() * 1000),
        "json": artifact_json(artifact),
    }
    new = 0
    read = 0
    with store.database.writing() as connection:
        connection.execute(store.database.insert_new(runs), run_row)
        for batch in _batches_of_samples(artifact):
            new += store.insert(connection, batch)
            read += len(batch)
    report.new += new
    report.read += read


def _batches_of_samples(artifact: Artifact) -> Iterator[list[KeptRecord]]:
    """Yields a run's records some megabytes at a time, since each is written out in full."""
    batch: list[KeptRecord] = []
    batch_bytes = 0
    for suite in artifact.suites:
        for case in suite.cases:
            bytes_of_each = len(to_json([suite.preamble, case.messages, case.samples[:1]]))
            for record in _records_of_case(artifact.run_id, suite, case):
                batch.append(record)
                batch_bytes += bytes_of_each
                if batch_bytes > _BATCH_BYTES:
                    yield batch
                    batch = []
                    batch_bytes = 0
    yield batch


def import_paths(store: Records, paths: Iterable[Path]) -> ImportReport:
    """Imports files, and the `.json` files of folders. A bad file does not stop the others."""
    report = ImportReport()
    record_files = []
    for file in _files_among(paths, report.problems):
        if not _is_artifact(file):
            record_files.append(file)
            continue
        try:
            import_run(store, read_artifact(file), report)
        except InputError as error:
            report.problems.append(str(error))

    records = _records_in(record_files, report.problems)
    while batch := list(islice(records, _BATCH_SIZE)):
        report.new += store.add(*batch)
        report.read += len(batch)
    return report


def _records_of_case(run_id: str, suite: SuiteResult, case: CaseResult) -> Iterator[KeptRecord]:
    measured = [sample for sample in case.samples if sample.error is None]
    for sample in case.samples:
        yield KeptRecord(
            **dict(sample),
            source="test",
            run_id=run_id,
            case_id=case.id,
            samples_of_case=max(len(measured), 1),
            model=suite.model,
            variant=suite.variant,
            category=case.category,
            tags=case.tags,
            messages=[*suite.preamble, *case.messages],
        )


def _files_among(paths: Iterable[Path], problems: list[str]) -> Iterator[Path]:
    """Yields the files, with each folder replaced by its `.json` files."""
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        files = sorted(path.glob("*.json"))
        if not files:
            problems.append(f"{shown(path)} holds no .json file.")
        yield from files


def _is_artifact(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return b'"formatVersion"' in file.read(_OPENING_BYTES)
    except OSError:
        return False  # reading it as a record says why


def _records_in(files: Iterable[Path], problems: list[str]) -> Iterator[KeptRecord]:
    """Yields the records of each file, up to that file's first problem."""
    for file in files:
        try:
            if file.suffix == ".jsonl":
                for where, data in _json_lines(file):
                    yield validated(ImportedRecord, data, where)
            else:
                yield validated(ImportedRecord, read_json(file), shown(file))
        except InputError as error:
            problems.append(str(error))


def _json_lines(path: Path) -> Iterator[tuple[str, Any]]:
    """Yields the place and the JSON value of each line that is not blank."""
    line_number = 0
    try:
        with path.open(encoding="utf-8-sig") as file:
            for line_number, line in enumerate(file, 1):
                if line.strip():
                    yield f"{shown(path)}:{line_number}", parse(line)
    except (OSError, ValueError) as error:
        raise InputError(f"{shown(path)}:{line_number}: cannot be read: {error}") from None


def export(records: Iterable[Document], path: Path) -> int:
    """Writes the records, and says how many there were.

    The path's ending chooses the form: `.jsonl`, `.csv`, or else a folder.
    """
    suffix = path.suffix.lower()
    if suffix in _REFUSED_SUFFIXES:
        raise InputError(f"cannot write {suffix}. Name a .csv or .jsonl file, or a folder.")
    write = {".csv": _write_csv, ".jsonl": _write_json_lines}.get(suffix, _write_folder)
    path.parent.mkdir(parents=True, exist_ok=True)
    if write is not _write_folder:
        path.touch(_OWNER_ONLY)
        path.chmod(_OWNER_ONLY)
    return sum(1 for _ in write(map(redacted, records), path))


def _write_folder(records: Iterable[Document], folder: Path) -> Iterator[Document]:
    for record in records:
        text = json.dumps(record, ensure_ascii=False, indent=1)
        write_atomically(folder / f"{record['id']}.json", text, _OWNER_ONLY)
        yield record


def _write_json_lines(records: Iterable[Document], path: Path) -> Iterator[Document]:
    with path.open("w", encoding="utf-8", newline="") as file:
        for record in records:
            file.write(dump(record) + "\n")
            yield record


def _write_csv(records: Iterable[Document], path: Path) -> Iterator[Document]:
    # Excel needs the byte-order mark to read UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file)
        table.writerow(_CSV_COLUMNS)
        for record in records:
            table.writerow(_cell(_value_at(record, column)) for column in _CSV_COLUMNS)
            yield record


def _value_at(record: Document, column: str) -> Any:
    """Follows a column's dotted path into a record, and stops early at a part that is null."""
    value: Any = record
    for key in column.split("."):
        if not value:
            break
        value = value[key]
    return value


def _cell(value: Any) -> Any:
    """Turns a JSON value into a cell that a spreadsheet never takes for a formula."""
    if value is None or is_number(value):
        return value
    text = as_text(value)
    if _STARTS_LIKE_A_FORMULA.match(text):
        return f"'{text}"
    return text
