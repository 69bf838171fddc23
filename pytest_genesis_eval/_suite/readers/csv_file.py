"""A spreadsheet's rows, under whichever delimiter and title it was saved with."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ..._util.errors import InputError
from ..._util.files import MAX_FILE_BYTES, shown

_DELIMITERS = ",;\t|"
_ROWS_ABOVE_HEADER = 10
Row = tuple[int, list[str]]


def _rows(text: str, delimiter: str, path: Path) -> Iterator[Row]:
    csv.field_size_limit(MAX_FILE_BYTES)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=True, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{shown(path)}:{line}: not CSV: {error}. Close each quote; double one in a cell."
        ) from None


def _find_header(text: str, path: Path, is_known: Callable[[str], bool]) -> tuple[str, int]:
    """The delimiter and line under which the most column names are ones that we know."""
    candidates = [((0, False, 0, 0), ",", 0)]
    for delimiter in _DELIMITERS:
        with suppress(InputError):
            for line, cells in islice(_rows(text, delimiter, path), _ROWS_ABOVE_HEADER):
                names = {cell.strip() for cell in cells} - {""}
                known = sum(map(is_known, names))
                candidates.append(((known, len(names) > 1, -line, len(names)), delimiter, line))
    (known, wide, *_), delimiter, line = max(candidates, key=lambda candidate: candidate[0])
    return (delimiter, line) if known or wide else (",", 0)


def read_table(
    text: str, path: Path, is_known: Callable[[str], bool]
) -> tuple[list[str], list[tuple[int, dict[str, str]]]]:
    """The header, and each row's line and cells."""
    text = re.sub(r'\A"?sep=."?$', "", text, flags=re.MULTILINE)
    delimiter, header_line = _find_header(text, path, is_known)
    rows = [row for row in _rows(text, delimiter, path) if row[0] >= header_line]
    if not rows:
        raise InputError(f"{shown(path)} is empty. Fill it in, or delete it.")
    header = [name.strip() for name in rows[0][1]]
    if repeated := next((name for name in header if name and header.count(name) > 1), None):
        raise InputError(
            f"{shown(path)}:{rows[0][0]}: the column {repeated!r} is repeated. Rename one."
        )
    table = []
    for line, cells in rows[1:]:
        if [cell.strip() for cell in cells] == header:
            continue  # two exports, joined
        for index, cell in enumerate(cells):
            is_row_number = index == 0 and cell.isdecimal()
            if cell.strip() and not is_row_number and not "".join(header[index : index + 1]):
                raise InputError(
                    f"{shown(path)}:{line}: cell {index + 1} has no column name. Name the column, "
                    f"or quote the cell before it if that holds {delimiter!r}."
                )
        if len(cells) == 1 < sum(map(bool, header)):
            raise InputError(f"{shown(path)}:{line}: this row has one cell. Complete or delete it.")
        padded = zip(header, [*cells, *[""] * len(header)], strict=False)
        table.append((line, {name: cell for name, cell in padded if name}))
    return [name for name in header if name], table
