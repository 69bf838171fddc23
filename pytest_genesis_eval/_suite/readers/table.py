"""Finds the header among a spreadsheet's rows, and names each row's cells by it.

A CSV file is read under whichever delimiter and title it was saved with.
"""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from ..._util.errors import InputError
from ..._util.files import MAX_FILE_BYTES, shown

_ROWS_SEARCHED_FOR_HEADER = 10

_DELIMITERS = ",;\t|"
# Excel may write a first line such as `sep=;`.
_DELIMITER_HINT = re.compile(r'\A"?sep=."?$', re.MULTILINE)


class Row(NamedTuple):
    """These are a row's cells, and the line of the file on which it starts."""

    line: int
    cells: list[str]


class Table(NamedTuple):
    """These are the columns' names, and for each row its line and its cells by name."""

    header: list[str]
    rows: list[tuple[int, dict[str, str]]]


class Likeness(NamedTuple):
    """How much a row looks like the header. These compare field by field, and greater wins."""

    known_names: int
    has_several_names: bool
    earliness: int
    names: int


def possible_headers(
    rows: Iterable[Row], is_known: Callable[[str], bool]
) -> Iterable[tuple[int, Likeness]]:
    """Yield the line of each early row that may be the header. What stands above it is a title."""
    for row in islice(rows, _ROWS_SEARCHED_FOR_HEADER):
        names = {cell.strip() for cell in row.cells} - {""}
        known_names = [name for name in names if is_known(name)]
        if known_names or len(names) > 1:
            yield row.line, Likeness(len(known_names), len(names) > 1, -row.line, len(names))


def _column_names(row: Row, where: str) -> list[str]:
    """Return the header's names, with "" for a column that has none."""
    names = [cell.strip() for cell in row.cells]
    for name in names:
        if name and names.count(name) > 1:
            raise InputError(f"{where}:{row.line}: the column {name!r} is repeated. Rename one.")
    return names


def _cells_by_name(row: Row, header: list[str], where: str, remedy: str) -> dict[str, str]:
    """Return the row's cell for each named column. Cells missing at its end are empty."""
    cells = {}
    for index, (name, cell) in enumerate(zip_longest(header, row.cells, fillvalue="")):
        is_row_number = index == 0 and cell.isdecimal()
        if name:
            cells[name] = cell
        elif cell.strip() and not is_row_number:
            raise InputError(f"{where}:{row.line}: cell {index + 1} has no column name. {remedy}")
    if len(row.cells) == 1 and len(cells) > 1:
        raise InputError(f"{where}:{row.line}: this row has one cell. Complete or delete it.")
    return cells


def _table_of(rows: list[Row], where: str, remedy: str = "Name the column.") -> Table:
    """Read rows of which the first is the header. `remedy` is for a cell that has no column."""
    header = _column_names(rows[0], where)
    named_rows = []
    for row in rows[1:]:
        if [cell.strip() for cell in row.cells] == header:
            continue  # the header comes again where two exports were joined
        named_rows.append((row.line, _cells_by_name(row, header, where, remedy)))
    return Table([name for name in header if name], named_rows)


def sheet_table(rows: list[Row], where: str, is_known: Callable[[str], bool]) -> Table:
    """Read a workbook's sheet as its export would be read, in which all rows are equally long."""
    headers = dict(possible_headers(rows, is_known))
    header_line = max(headers, key=lambda line: headers[line], default=1)
    from_header = [row for row in rows if row.line >= header_line]
    width = len(from_header[0].cells)
    padded = [Row(line, cells + [""] * (width - len(cells))) for line, cells in from_header]
    return _table_of(padded, where)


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
    return _table_of(rows, shown(path), remedy)
