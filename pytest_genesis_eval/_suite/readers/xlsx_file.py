"""Reads an Excel workbook's sheets as rows of the text that their cells show.

A cell's format has up to three sections for numbers, between semicolons: for positive values, for
negative ones and for zero. Where a format cannot be followed, ValueError is raised.
"""

import re
import warnings
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import closing
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.utils.cell import coordinate_to_tuple
from openpyxl.utils.datetime import from_excel
from openpyxl.utils.escape import unescape

from ..._util.errors import InputError
from ..._util.files import shown, unreadable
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
_TOKEN = re.compile(
    r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|General|AM/PM|上午/下午|y+|m+|d+|h+|s+|E[+-]0+|.',
    re.IGNORECASE | re.DOTALL,
)
_CODE = re.compile(
    r"general|am/pm|上午/下午|[a-z]+|e[+-]0+|[0#?.,%@/;]|\[([<>=].*|h+|m+|s+|db.*)\]"
)
_DIGIT_CODES = ("0", "#", "?")
_DAY_ZERO = datetime(1899, 12, 30)
# Spreadsheets keep 15 digits, and round a half away from zero. The largest number has 309 digits.
_KEPT_DIGITS = ".15g"
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)
# These are written out since `strftime` would follow the machine's language.
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_SECONDS_IN = {"h": 3600, "m": 60, "s": 1}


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


class _Token(NamedTuple):
    """A piece of a format is a code such as `yyyy` or `#`, or else only text."""

    code: str
    text: str


def _token(written: str) -> _Token:
    if _CODE.fullmatch(written.lower()):
        return _Token(written.lower(), written)
    if written.startswith('"'):
        return _Token("", written[1:-1])
    if written.startswith("\\"):
        return _Token("", written[1:])
    if written.startswith("[$"):  # This is a currency's sign, and then the number of a language.
        return _Token("", written[2:-1].partition("-")[0])
    if written.startswith(("[", "_", "*")):  # This is a colour, or padding.
        return _Token("", "")
    return _Token("", written)


@cache
def _sections(cell_format: str) -> list[list[_Token]]:
    sections: list[list[_Token]] = [[]]
    for token in map(_token, _TOKEN.findall(cell_format)):
        if token.code == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _plain(value: float) -> str:
    """Writes all of a number's digits, where a narrow column would show `1.23E+11`."""
    if isinstance(value, int):
        return str(value)
    return f"{Decimal(format(value, _KEPT_DIGITS)):f}"


def shown_number(value: float, cell_format: str) -> str:
    """Returns the text of a cell that holds a number."""
    sections = _sections(cell_format)
    sign = ""
    if value < 0 and len(sections) > 1 and not _is_for_text(sections[1]):
        tokens = sections[1]
    elif value == 0 and len(sections) > 2 and not _is_for_text(sections[2]):
        tokens = sections[2]
    else:
        tokens = sections[0]
        sign = "-" if value < 0 else ""
    if any(token.code.startswith("[") for token in sections[0]):
        raise ValueError("it has a condition")
    text = _filled_with(abs(value), tokens).strip()
    was_rounded_to_zero = re.search("[1-9]", text) is None
    return text if was_rounded_to_zero else sign + text


def _is_for_text(tokens: list[_Token]) -> bool:
    return any(token.code == "@" for token in tokens)


def _filled_with(value: float, tokens: list[_Token]) -> str:
    codes = [token.code for token in tokens]
    if not tokens or "general" in codes or "@" in codes:
        texts = [_plain(value) if one.code in ("general", "@") else one.text for one in tokens]
        return "".join(texts)
    if "/" in codes or any(code.startswith(("e+", "e-")) for code in codes):
        raise ValueError("it is a fraction or has an exponent")

    point = codes.index(".") if "." in codes else len(tokens)
    places = sum(1 for code in codes[point:] if code in _DIGIT_CODES)
    pattern = "".join(code for code in codes if code in (*_DIGIT_CODES, ",", "."))
    # A comma between digits groups thousands. Any other divides by a thousand.
    is_grouped = re.search(r"[0#?],+[0#?]", pattern) is not None
    thousands = len(re.findall(r",(?=,*(?:\.|$))", pattern))
    scaled = Decimal(_plain(value)).scaleb(2 * codes.count("%") - 3 * thousands, _ROUNDING)
    rounded = scaled.quantize(Decimal(1).scaleb(-places), context=_ROUNDING)
    whole, _, fraction = f"{rounded:f}".partition(".")
    whole = whole.lstrip("0")
    if is_grouped:
        padded = whole.zfill(codes[:point].count("0"))
        whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", padded)
    return _whole_part(whole, tokens[:point]) + _fraction(fraction, tokens[point:])


def _whole_part(digits: str, tokens: list[_Token]) -> str:
    """Fills the places from the right. The first place takes all the digits that are left."""
    places_left = sum(1 for token in tokens if token.code in _DIGIT_CODES)
    text = ""
    for token in reversed(tokens):
        if token.code in _DIGIT_CODES:
            places_left -= 1
            taken = digits[-1:] if places_left else digits
            digits = digits.removesuffix(taken)
            text = (taken or ("0" if token.code == "0" else "")) + text
        elif token.code != ",":
            text = token.text + text
    return text + digits  # A format such as `.00` has no place, and still shows them.


def _fraction(digits: str, tokens: list[_Token]) -> str:
    """Fills the places after the point, of which only a `0` shows a last zero."""
    needed = iter(digits.rstrip("0"))
    text = ""
    for token in tokens:
        if token.code in _DIGIT_CODES:
            text += next(needed, "0" if token.code == "0" else "")
        elif token.code != ",":
            text += token.text
    return text


def shown_time(value: date | time | timedelta, cell_format: str) -> str:
    """Returns the text of a cell that holds a date, a time of day or a duration."""
    if cell_format.upper().startswith("[$-F800]"):  # This stands for the region's long date.
        cell_format = "dddd, mmmm d, yyyy"
    tokens = _sections(cell_format)[0]
    codes = [token.code for token in tokens]
    if "0" in codes or (isinstance(value, timedelta) and value < timedelta(0)):
        raise ValueError("it shows parts of a second, or a negative time")
    moment = _as_moment(value)
    has_twelve_hours = "am/pm" in codes or "上午/下午" in codes
    texts = []
    for position, token in enumerate(tokens):
        if token.code in ("m", "mm") and _means_minutes(codes, position):
            texts.append(str(moment.minute).zfill(len(token.code)))
        elif token.code in ("", "/", ".", ",", "t"):
            texts.append(token.text)
        else:
            texts.append(_part_of(moment, token.code, has_twelve_hours))
    return "".join(texts)


def _as_moment(value: date | time | timedelta) -> datetime:
    if isinstance(value, timedelta):
        return _DAY_ZERO + value
    if isinstance(value, time):
        return datetime.combine(_DAY_ZERO, value)
    if isinstance(value, datetime):
        return value
    return datetime.combine(value, time())


def _means_minutes(codes: list[str], position: int) -> bool:
    """Says whether an `m` stands after hours or before seconds. Elsewhere it is the month."""
    before = re.findall("[ymdhs]", "".join(codes[:position]))
    after = re.findall("[ymdhs]", "".join(codes[position + 1 :]))
    return before[-1:] == ["h"] or after[:1] == ["s"]


def _part_of(moment: datetime, code: str, has_twelve_hours: bool) -> str:
    if code in ("[h]", "[hh]", "[m]", "[mm]", "[s]", "[ss]"):
        elapsed = (moment - _DAY_ZERO) // timedelta(seconds=_SECONDS_IN[code[1]])
        return str(elapsed).zfill(len(code) - 2)
    hour = (moment.hour % 12 or 12) if has_twelve_hours else moment.hour
    numbers = {"m": moment.month, "d": moment.day, "h": hour, "s": moment.second}
    if code[0] in numbers and len(code) <= 2:
        return str(numbers[code[0]]).zfill(len(code))
    month = _MONTHS[moment.month - 1]
    weekday = _WEEKDAYS[moment.weekday()]
    words = {
        "yy": f"{moment.year % 100:02}",
        "yyyy": f"{moment.year:04}",
        "mmm": month[:3],
        "mmmm": month,
        "ddd": weekday[:3],
        "dddd": weekday,
        "am/pm": "AM" if moment.hour < 12 else "PM",
        "上午/下午": "上午" if moment.hour < 12 else "下午",
    }
    if code not in words:
        raise ValueError(f"it has the code {code}")
    return words[code]
