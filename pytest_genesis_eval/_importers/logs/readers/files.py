"""Streams the JSON values of a log, whether it holds lines, an array or one document."""

import gzip
import json
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from io import BufferedIOBase
from pathlib import Path
from typing import Any

import ijson
from pydantic_core import from_json

from ...._util.errors import InputError
from ...._util.files import shown, unreadable

_WHOLE_BYTES = 2**23
_OTLP = ["resourceSpans.item.scopeSpans.item.spans", "resourceLogs.item.scopeLogs.item.logRecords"]
# A document that is too large to hold is read from the lists in it, which its first key tells.
_LISTS = {
    "data": ["data"],
    "runs": ["runs"],
    "post": ["post", "patch"],
    "batches": [f"batches.item.{of}Spans.item.spans" for of in ("scope", "instrumentationLibrary")],
    **{f"resource{of}": _OTLP for of in ("Spans", "Logs")},
}


def values_in(path: Path, left_out: Counter[str]) -> Iterator[Any]:
    """Yields a file's lines or items. Raises InputError if it is damaged."""
    try:
        with path.open("rb") as raw:
            file: BufferedIOBase = (
                gzip.GzipFile(fileobj=raw) if raw.peek()[:2] == b"\x1f\x8b" else raw
            )
            start = 3 if file.read(3) == b"\xef\xbb\xbf" else 0
            file.seek(start)
            head = file.read(_WHOLE_BYTES).lstrip()
            file.seek(start)
            # The second line tells JSON Lines too, since the first may be the damaged one.
            lines = [] if head.startswith(b"[") else head.split(b"\n", 2)[:2]
            if len(head) < _WHOLE_BYTES / 2 and (whole := parsed(head)) is not head:
                yield whole
            elif any(isinstance(parsed(line), dict) for line in lines):
                yield from _lines(file, path, left_out)
            elif head:
                yield from _items(file, path, head)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{shown(path)} is damaged: {error}. Compress it again.") from None
    except OSError as error:
        raise unreadable(path, error) from None


def parsed(value: Any) -> Any:
    """Gives the object or list that a text holds as JSON, even twice encoded, or else the text."""
    if isinstance(value, str | bytes):
        with suppress(ValueError, TypeError):
            found = from_json(value)
            if isinstance(found := parsed(found), dict | list):
                return found
    return value


def _lines(file: BufferedIOBase, path: Path, left_out: Counter[str]) -> Iterator[Any]:
    for number, line in enumerate(file, 1):
        if line.isspace():
            continue
        try:
            yield from_json(line)
        except ValueError:
            try:
                json.loads(line)
                left_out["records with half of a character, or nested too deeply"] += 1
            except (ValueError, RecursionError) as error:
                is_open = not line.endswith(b"\n") or not line.rstrip().endswith(b"}")
                if file.read(4096).strip() or not is_open:
                    raise _damaged(path, number, getattr(error, "msg", error)) from None
                left_out["last lines that are cut off"] += 1


def _items(file: BufferedIOBase, path: Path, head: bytes) -> Iterator[Any]:
    start = file.tell()
    try:
        prefixes = ["item" if head.startswith(b"[") else ""]
        if len(head) >= _WHOLE_BYTES / 2 and head.startswith(b"{"):
            with suppress(ijson.JSONError):
                key = next((at for at, _, _ in ijson.parse(head[:4096]) if at in _LISTS), "")
                prefixes = [f"{name}.item" for name in _LISTS.get(key, [])] or prefixes
        for prefix in prefixes:
            file.seek(start)
            yield from ijson.items(file, prefix, use_float=True, multiple_values=True)
    except (ijson.JSONError, UnicodeError) as error:
        file.seek(start)
        raise _damaged(path, _line_of_error(file), str(error).partition("\n")[0]) from None


def _line_of_error(file: BufferedIOBase) -> int:
    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, use_float=True, multiple_values=True)
    number, is_new_line = 0, True
    with suppress(ijson.JSONError, UnicodeError):
        while piece := file.readline(2**16):
            number, is_new_line = number + is_new_line, piece.endswith(b"\n")
            parser.send(piece)
            events.clear()
        parser.close()
    return number


def _damaged(path: Path, line: int, problem: object) -> InputError:
    problem = str(problem).rstrip(".")
    return InputError(f"{shown(path)}:{line}: not JSON in UTF-8: {problem}. Correct the line.")
