"""Reads an Excel workbook's sheets as rows of the text that their cells show."""

import re
import warnings
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import closing
from datetime import date, time, timedelta
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.utils.cell import coordinate_to_tuple
from openpyxl.utils.datetime import from_excel
from openpyxl.utils.escape import unescape

from ..._util.errors import InputError
from ..._util.files import shown, unreadable
from .number_formats import shown_number, shown_time
from .table import Row

_MAX_UNPACKED_BYTES = 200 * 1024 * 1024
_MERGED_RANGE = re.compile(rb'mergeCell ref="([A-Z]+[0-9]+):([A-Z]+[0-9]+)"')
# A workbook stores only the number of these formats, and each reader's region decides their look.
# One case must be the same text everywhere, so the short dates are written as in ISO 8601.
_REGIONAL_FORMATS = {
    **dict.fromkeys([14, *range(27, 37), *range(50, 59)], "yyyy-mm-dd"),
    22: "yyyy-mm-dd hh:mm",
    31: 'yyyy"年"m"月"d"日"',
    **dict.fromkeys([32, 33, 34, 35, 55, 56], "hh:mm:ss"),
    57: 'yyyy"年"m"月"',
    58: 'm"月"d"日"',
}


def read_sheets(path: Path) -> dict[str, list[Row]]:
    """Returns the rows of each sheet that is not empty, hidden or named with a leading _."""
    try:
        with ZipFile(path) as archive:
            unpacked_bytes = sum(part.file_size for part in archive.infolist())
        if unpacked_bytes > _MAX_UNPACKED_BYTES:
            raise InputError(f"{shown(path)} is over the limit of 200 MB unpacked. Split it.")
        # openpyxl warns of all that it could not save again, and nothing is saved here.
        with warnings.catch_warnings(action="ignore"):
            return dict(_sheets(path))
    except InputError:
        raise
    except (FileNotFoundError, PermissionError) as error:
        raise unreadable(path, error) from None
    except Exception as error:  # A damaged workbook makes openpyxl raise errors of any type.
        raise InputError(
            f"{shown(path)} is not an Excel workbook ({error}). Save it as .xlsx, with no password."
        ) from None


def _sheets(path: Path) -> Iterator[tuple[str, list[Row]]]:
    # openpyxl gives a cell's last result or its formula, but never both.
    with (
        closing(load_workbook(path, read_only=True, data_only=True)) as results,
        closing(load_workbook(path, read_only=True)) as formulas,
    ):
        for sheet in results.worksheets:
            if sheet.sheet_state != "visible" or sheet.title.startswith("_"):
                continue
            rows = list(_rows(sheet, formulas[sheet.title], f"{shown(path)}[{sheet.title}]"))
            _fill_merged_cells(rows, sheet)
            if rows:
                yield sheet.title, rows


def _fill_merged_cells(rows: list[Row], sheet: Any) -> None:
    """Gives a cell that is merged over several rows to each of them. Only the first stores it."""
    lines = [row.line for row in rows]
    with sheet._get_source() as source:  # A read-only sheet has no other way to its merges.
        ranges = _MERGED_RANGE.findall(source.read())
    for first, last in ranges:
        first_line, column = coordinate_to_tuple(first.decode())
        last_line, _ = coordinate_to_tuple(last.decode())
        covered = rows[bisect_right(lines, first_line - 1) : bisect_right(lines, last_line)]
        if not covered or covered[0].line != first_line or len(covered[0].cells) < column:
            continue  # The merged cell is empty.
        for row in covered[1:]:
            row.cells.extend([""] * (column - len(row.cells)))
            row.cells[column - 1] = covered[0].cells[column - 1]


def _rows(results: Any, formulas: Any, where: str) -> Iterator[Row]:
    # Some programs state too small a size, past which no row would be read.
    results.reset_dimensions()
    formulas.reset_dimensions()
    for line, (cells, as_written) in enumerate(zip(results.rows, formulas.rows, strict=True), 1):
        texts = []
        for cell, written in zip(cells, as_written, strict=True):
            if written.data_type == "f" and cell.value is None and cell.data_type != "str":
                raise InputError(
                    f"{where}: the formula in {cell.coordinate} has no stored result. "
                    "Open the file in a spreadsheet program, and save it."
                )
            try:
                texts.append(_text_of(cell))
            except ValueError as error:
                raise InputError(
                    f"{where}: {cell.coordinate} has the format {cell.number_format!r}, which "
                    f"cannot be read, since {error}. Give the cell a plainer format."
                ) from None
        if any(text.strip() for text in texts):
            yield Row(line, texts)


def _text_of(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return unescape(value).replace("\r\n", "\n").replace("\r", "\n")
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"

    regional_format = _REGIONAL_FORMATS.get(cell.style_array.numFmtId)
    if regional_format and isinstance(value, int | float):
        value = from_excel(value, cell.parent.parent.epoch)
    if isinstance(value, date | time | timedelta):
        return shown_time(value, regional_format or cell.number_format)
    return shown_number(value, cell.number_format)
