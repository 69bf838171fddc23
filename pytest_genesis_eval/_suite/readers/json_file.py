"""Reads a JSON case file, and finds the line on which each case starts."""

import re
from pathlib import Path
from typing import Any

from ..._util.files import parse_json_file
from ..._util.jsondata import parse_at, skip_space

_CASES_KEY = re.compile(r'"cases"\s*:\s*\[')


def _item_lines(text: str, after_bracket: int, count: int) -> list[int]:
    """Return the line of each of the `count` items of the array that opens at this position."""
    lines = []
    line = 1
    counted_up_to = 0
    position = after_bracket
    for _ in range(count):
        item_start = skip_space(text, position)
        line += text.count("\n", counted_up_to, item_start)
        counted_up_to = item_start
        lines.append(line)
        _, item_end = parse_at(text, item_start)
        position = skip_space(text, item_end) + 1  # past the comma
    return lines


def _case_lines(data: Any, text: str) -> list[int]:
    if isinstance(data, list):
        return _item_lines(text, text.index("[") + 1, len(data))
    if not isinstance(data, dict) or not isinstance(data.get("cases"), list):
        return []
    key = _CASES_KEY.search(text)
    if key is None:
        return []
    try:
        return _item_lines(text, key.end(), len(data["cases"]))
    except ValueError:
        return []  # the search found another "cases", deeper in the document


def read_json_document(text: str, path: Path) -> tuple[Any, list[int]]:
    """Return a file's JSON value, and the line of each item of its top list or of its `cases`.

    There are no lines if it has no such list, or if they cannot be found.
    """
    data = parse_json_file(text, path)
    return data, _case_lines(data, text)
