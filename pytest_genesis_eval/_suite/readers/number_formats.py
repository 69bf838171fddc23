"""Writes a spreadsheet's numbers and dates as their cells show them.

A cell's format has up to three sections for numbers, between semicolons: for positive values, for
negative ones and for zero. Where a format cannot be followed, ValueError is raised.
"""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cache
from typing import NamedTuple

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
