"""JSON, with the line on which each case starts."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..._util.files import parse_json_file
from ..._util.jsondata import parse_at, skip_space

_CASES_KEY = re.compile(r'"cases"\s*:\s*\[')


def _item_lines(text: str, start: int, count: int) -> Iterator[int]:
    """The line of each item of the array whose bracket ends at `start`."""
    line, counted = 1, 0
    for _ in range(count):
        start = skip_space(text, start)
        line, counted = line + text.count("\n", counted, start), start
        yield line
        start = skip_space(text, parse_at(text, start)[1]) + 1


def read_json_document(text: str, path: Path) -> tuple[Any, list[int]]:
    data = parse_json_file(text, path)
    if isinstance(data, list):
        return data, list(_item_lines(text, text.index("[") + 1, len(data)))
    cases = data.get("cases") if isinstance(data, dict) else None
    if isinstance(cases, list) and (key := _CASES_KEY.search(text)):
        try:
            return data, list(_item_lines(text, key.end(), len(cases)))
        except ValueError:
            pass  # that was another "cases"
    return data, []
