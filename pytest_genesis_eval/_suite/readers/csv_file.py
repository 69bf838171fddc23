"""Reads a spreadsheet's rows, under whichever delimiter and title it was saved with."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..._util.errors import InputError
from ..._util.files import MAX_FILE_BYTES, shown
from .table import Likeness, Row, Table, possible_headers, table_of

_DELIMITERS = ",;\t|"
# Excel may write a first line such as `sep=;`.
_DELIMITER_HINT = re.compile(r'\A"?sep=."?$', re.MULTILINE)


class _Layout(NamedTuple):
    """How a file is to be read. Whatever stands above `header_line` is a title."""

    delimiter: str
    header_line: int


def _rows(text: str, delimiter: str, path: Path) -> Iterator[Row]:
    """Yield the rows that are not blank."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{shown(path)}:{line}: not CSV: {error}. Close each quote; double one in a cell."
        ) from None


def _find_layout(text: str, path: Path, is_known: Callable[[str], bool]) -> _Layout:
    """Find the delimiter and line under which the most column names are ones that we know."""
    candidates: dict[_Layout, Likeness] = {}
    for delimiter in _DELIMITERS:
        with suppress(InputError):  # under the wrong delimiter, a sound file may not be CSV
            for line, likeness in possible_headers(_rows(text, delimiter, path), is_known):
                candidates[_Layout(delimiter, line)] = likeness
    if not candidates:
        return _Layout(delimiter=",", header_line=1)
    return max(candidates, key=lambda layout: candidates[layout])


def read_table(text: str, path: Path, is_known: Callable[[str], bool]) -> Table:
    """Return the columns' names, and for each row its line and its cells by name.

    `is_known` says whether a text is a column name that we know, by which the header is found.
    """
    text = _DELIMITER_HINT.sub("", text)
    # The limit on a cell's size is the whole process's, so the user's own is put back.
    users_limit = csv.field_size_limit(MAX_FILE_BYTES)
    try:
        layout = _find_layout(text, path, is_known)
        all_rows = list(_rows(text, layout.delimiter, path))
    finally:
        csv.field_size_limit(users_limit)
    rows = [row for row in all_rows if row.line >= layout.header_line]
    if not rows:
        raise InputError(f"{shown(path)} is empty. Fill it in, or delete it.")

    remedy = f"Name the column, or quote the cell before it if that holds {layout.delimiter!r}."
    return table_of(rows, shown(path), remedy)
