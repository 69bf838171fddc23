"""Records into the store and out of it."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from ..._results.artifact import Artifact
from ..._results.artifact_file import read_artifact
from ..._util.errors import InputError
from ..._util.files import read_json, shown, write_atomically
from ..._util.formats import validated
from ..._util.jsondata import as_text, dump, parse
from .kept_record import ImportedRecord, KeptRecord
from .records import Records
from .tables import runs

_BATCH = 500
_COLUMNS = (
    *("id", "timestamp", "context.userId", "model", "variant", "prompt", "currentConfig"),
    *("generatedConfig", "selfCorrection.attempts", "selfCorrection.totalTokens"),
    *("selfCorrection.totalTime", "autoEval.correctness.score", "autoEval.intentMatch.score"),
    *("autoEval.quality.score", "userAction", "finalConfig", "userFeedback", "reviewDuration"),
    *("humanEval", "error.message"),
)


def samples_of(artifact: Artifact) -> Iterator[KeptRecord]:
    for suite in artifact.suites:
        for case in suite.cases:
            measured = sum(sample.error is None for sample in case.samples)
            for sample in case.samples:
                yield KeptRecord(
                    **dict(sample),
                    source="test",
                    run_id=artifact.run_id,
                    case_id=case.id,
                    samples_of_case=max(measured, 1),
                    model=suite.model,
                    variant=suite.variant,
                    category=case.category,
                    tags=case.tags,
                    messages=[*suite.preamble, *case.messages],
                )


def import_run(store: Records, artifact: Artifact) -> tuple[int, int]:
    """How many records were new, and how many it has."""
    samples = list(samples_of(artifact))
    started = round(datetime.fromisoformat(artifact.started_at).timestamp() * 1000)
    with store.database.writing() as connection:
        row = {"id": artifact.run_id, "timestamp": started, "json": artifact.model_dump_json()}
        connection.execute(store.database.insert_new(runs), row)
        return store.insert(connection, samples), len(samples)


def _is_artifact(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return b'"formatVersion"' in file.read(200)
    except OSError:
        return False  # reading it as a record says why


def _lines(path: Path) -> Iterator[tuple[str, Any]]:
    number = 0
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                yield from [(f"{shown(path)}:{number}", parse(line))] if line.strip() else ()
    except (OSError, ValueError) as error:
        raise InputError(f"{shown(path)}:{number}: cannot be read: {error}") from None


def _records_in(paths: Iterable[Path], problems: list[str]) -> Iterator[KeptRecord]:
    for path in paths:
        try:
            for where, data in (
                _lines(path) if path.suffix == ".jsonl" else [(shown(path), read_json(path))]
            ):
                yield validated(ImportedRecord, data, where)
        except InputError as error:
            problems.append(str(error))


def import_paths(store: Records, paths: Iterable[Path]) -> tuple[int, int, list[str]]:
    """How many records were new, how many were read, and what could not be."""
    counts, problems, singles = [], [], []
    for path in paths:
        files = sorted(path.glob("*.json")) if path.is_dir() else [path]
        problems += [] if files else [f"{shown(path)} holds no .json file."]
        for file in files:
            try:
                if _is_artifact(file):
                    counts.append(import_run(store, read_artifact(file)))
                else:
                    singles.append(file)
            except InputError as error:
                problems.append(str(error))
    stream = _records_in(singles, problems)
    while batch := list(islice(stream, _BATCH)):
        counts.append((store.add(*batch), len(batch)))
    return sum(new for new, _ in counts), sum(read for _, read in counts), problems


def _cell(record: Any, column: str) -> Any:
    for key in column.split("."):
        record = record and record[key]
    if record is None or type(record) in (int, float):
        return record
    text = as_text(record)
    return f"'{text}" if re.match(r"\s*[-=+@＝＋－＠]|[\t\r]", text) else text  # never a formula


def export(records: Iterable[dict[str, Any]], path: Path) -> int:
    """The path's ending chooses the form: `.jsonl`, `.csv`, or else a folder."""
    count, suffix = 0, path.suffix.lower()
    if suffix in (".json", ".xlsx", ".xls", ".tsv", ".txt"):
        raise InputError(f"cannot write {suffix}. Name a .csv or .jsonl file, or a folder.")
    if suffix not in (".jsonl", ".csv"):
        for count, record in enumerate(records, 1):  # noqa: B007
            write_atomically(
                path / f"{record['id']}.json", json.dumps(record, ensure_ascii=False, indent=1)
            )
        return count
    path.parent.mkdir(parents=True, exist_ok=True)
    # Excel needs the byte-order mark to read UTF-8.
    with path.open("w", encoding="utf-8-sig" if suffix == ".csv" else "utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerows([_COLUMNS] if suffix == ".csv" else [])
        for count, record in enumerate(records, 1):  # noqa: B007
            if suffix == ".csv":
                table.writerow(_cell(record, column) for column in _COLUMNS)
            else:
                file.write(dump(record) + "\n")
    return count
