"""Reads a spreadsheet's rows, under whichever delimiter and title it was saved with."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from ..._util.errors import InputError
from ..._util.files import MAX_FILE_BYTES, shown

_DELIMITERS = ",;\t|"
_ROWS_SEARCHED_FOR_HEADER = 10
# Excel may write a first line such as `sep=;`.
_DELIMITER_HINT = re.compile(r'\A"?sep=."?$', re.MULTILINE)


class _Row(NamedTuple):
    """A row's cells, and the line of the file on which it starts."""

    line: int
    cells: list[str]


class _Layout(NamedTuple):
    """How a file is to be read. Whatever stands above `header_line` is a title."""

    delimiter: str
    header_line: int


class _Likeness(NamedTuple):
    """How much a row looks like the header. These compare field by field, and greater wins."""

    known_names: int
    has_several_names: bool
    earliness: int
    names: int


def _rows(text: str, delimiter: str, path: Path) -> Iterator[_Row]:
    """Yield the rows that are not blank."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield _Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{shown(path)}:{line}: not CSV: {error}. Close each quote; double one in a cell."
        ) from None


def _likeness(row: _Row, is_known: Callable[[str], bool]) -> _Likeness:
    names = {cell.strip() for cell in row.cells} - {""}
    known_names = [name for name in names if is_known(name)]
    return _Likeness(
        known_names=len(known_names),
        has_several_names=len(names) > 1,
        earliness=-row.line,
        names=len(names),
    )


def _find_layout(text: str, path: Path, is_known: Callable[[str], bool]) -> _Layout:
    """Find the delimiter and line under which the most column names are ones that we know."""
    candidates: dict[_Layout, _Likeness] = {}
    for delimiter in _DELIMITERS:
        with suppress(InputError):  # under the wrong delimiter, a sound file may not be CSV
            for row in islice(_rows(text, delimiter, path), _ROWS_SEARCHED_FOR_HEADER):
                likeness = _likeness(row, is_known)
                if likeness.known_names or likeness.has_several_names:
                    candidates[_Layout(delimiter, row.line)] = likeness
    if not candidates:
        return _Layout(delimiter=",", header_line=1)
    return max(candidates, key=lambda layout: candidates[layout])


def _column_names(row: _Row, path: Path) -> list[str]:
    """Return the header's names, with "" for a column that has none."""
    names = [cell.strip() for cell in row.cells]
    for name in names:
        if name and names.count(name) > 1:
            raise InputError(
                f"{shown(path)}:{row.line}: the column {name!r} is repeated. Rename one."
            )
    return names


def _cells_by_name(row: _Row, header: list[str], delimiter: str, path: Path) -> dict[str, str]:
    """Return the row's cell for each named column. Cells missing at its end are empty."""
    cells = {}
    for index, (name, cell) in enumerate(zip_longest(header, row.cells, fillvalue="")):
        is_row_number = index == 0 and cell.isdecimal()
        if name:
            cells[name] = cell
        elif cell.strip() and not is_row_number:
            raise InputError(
                f"{shown(path)}:{row.line}: cell {index + 1} has no column name. Name the column, "
                f"or quote the cell before it if that holds {delimiter!r}."
            )
    if len(row.cells) == 1 and len(cells) > 1:
        raise InputError(f"{shown(path)}:{row.line}: this row has one cell. Complete or delete it.")
    return cells


def read_table(
    text: str, path: Path, is_known: Callable[[str], bool]
) -> tuple[list[str], list[tuple[int, dict[str, str]]]]:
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

    header = _column_names(rows[0], path)
    table = []
    for row in rows[1:]:
        if [cell.strip() for cell in row.cells] == header:
            continue  # the header comes again where two exports were joined
        table.append((row.line, _cells_by_name(row, header, layout.delimiter, path)))
    return [name for name in header if name], table
