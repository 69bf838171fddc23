"""Reads logs of any known format as `LoggedCall`s. Each record tells its own format."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from ...._util.errors import InputError
from ...._util.files import shown
from ..logged_call import LoggedCall
from . import openai_files, platforms, spans
from .files import values_in
from .joining import Piece, Pieces, calls_from
from .messages import Json, object_in

FORMATS = [
    "OpenTelemetry GenAI spans",
    "OpenInference",
    "Langfuse",
    "LangSmith",
    "LiteLLM",
    "OpenAI's chat, batch and stored completion files",
    "the JSON of `genesis-eval records export`",
]

_Reader = Callable[[Json], Iterable[LoggedCall | Piece]]
_ENVELOPES = {
    *("resourceSpans", "batches", "scopeSpans", "instrumentationLibrarySpans", "spans"),
    *("resourceLogs", "scopeLogs", "logRecords", "data", "runs", "traces", "post", "patch"),
}
# A log is outside data, in which any field may have another type than its format says.
_MISSHAPEN = (AttributeError, LookupError, TypeError, ValueError, sqlite3.ProgrammingError)
_UNKNOWN = "records of no known shape"


def is_a_log(path: Path) -> bool:
    """Says whether a file, or one in a folder, starts as a log of a known format does."""
    for file in _files(path):
        with suppress(InputError):
            if any(map(_reader_of, islice(_records(values_in(file, Counter())), 50))):
                return True
    return False


def read_logs(paths: Sequence[Path], left_out: Counter[str]) -> Iterator[LoggedCall]:
    """Yields each call once, and counts what is of no use. Raises InputError for a damaged file."""
    answers_only: Path | None = None
    has_requests = False
    with closing(Pieces()) as pieces:
        for file in _logs(paths, left_out):
            for record in _records(values_in(file, left_out)):
                if (read := _reader_of(record)) is None:
                    left_out[_UNKNOWN] += 1
                    continue
                if read is openai_files.read_batch:
                    has_requests |= "body" in record
                    answers_only = file
                try:
                    for found in read(record):
                        if isinstance(found, Piece):
                            pieces.add(found)
                        else:
                            yield found
                except _MISSHAPEN:
                    left_out[_UNKNOWN] += 1
        if answers_only and not has_requests:
            raise InputError(
                f"{shown(answers_only)} is a batch's output, which has no prompts. "
                "Its input file is needed too: name both, or their folder."
            )
        for facts in pieces.joined():
            try:
                yield from calls_from(facts, left_out)
            except _MISSHAPEN:
                left_out[_UNKNOWN] += 1


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = (file for file in path.rglob("*") if file.is_file())
    return sorted(file for file in found if "/." not in f"/{file.relative_to(path).as_posix()}")


def _logs(paths: Sequence[Path], left_out: Counter[str]) -> Iterator[Path]:
    """A folder may hold other files too. One that is named as JSON is read, or else reported."""
    for file in dict.fromkeys(file for path in paths for file in _files(path)):
        if file in paths or {".json", ".jsonl", ".ndjson"} & {*file.suffixes} or is_a_log(file):
            yield file
        else:
            left_out["files that are no logs"] += 1


def _records(values: Iterable[Any]) -> Iterator[Any]:
    """Takes the records out of the lists, pages and envelopes that hold them."""
    for value in values:
        if isinstance(value, list):
            yield from _records(value)
        elif isinstance(value, dict) and (keys := value.keys() & _ENVELOPES):
            # In this order, an upload's `post` comes before its `patch`.
            lists = [value[key] for key in sorted(keys)[::-1] if isinstance(value[key], list)]
            yield from _records(lists) if lists and not _reader_of(value) else [value]
        else:
            yield value


def _reader_of(record: Any) -> _Reader | None:
    if not isinstance(record, dict):
        return None
    keys = record.keys()
    if "spanId" in keys or "context.span_id" in keys or "span_kind" in keys:
        return spans.read_span
    if "attributes" in keys and "span_id" in object_in(record.get("context", record)):
        return spans.read_span
    if "prompt" in keys and keys & {"selfCorrection", "generatedConfig"}:
        return platforms.read_own_record
    is_a_runs_end = keys >= {"id", "outputs", "end_time"}
    if is_a_runs_end or keys & {"run_type", "dotted_order", "feedback_source"}:
        return platforms.read_langsmith
    is_in_a_trace = keys & {"traceId", "trace_id"} and keys & {"type", "source"}
    if (is_in_a_trace and "id" in keys) or (
        "observations" in keys and keys & {"trace", "timestamp"}
    ):
        return platforms.read_langfuse
    if "custom_id" in keys and keys & {"body", "response", "error"}:
        return openai_files.read_batch
    if "call_type" in keys and keys & {"messages", "response"}:
        return openai_files.read_litellm
    if str(record.get("id")).startswith("chatcmpl") and keys & {"choices", "role"}:
        return openai_files.read_stored
    if isinstance(record.get("messages"), list):
        return openai_files.read_chat
    if object_in(record.get("request")).keys() & {"messages", "input", "contents"}:
        return openai_files.read_exchange
    return None
