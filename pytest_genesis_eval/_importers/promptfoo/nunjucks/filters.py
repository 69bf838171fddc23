"""The filters and tests of Nunjucks, and the methods of JavaScript, that the importer knows."""

import json
import math
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from ...._util.jsondata import dump, is_number, parse
from .javascript import (
    DECIMAL,
    UNDEFINED,
    is_absent,
    is_identical,
    is_true,
    member,
    printed,
    to_number,
    to_text,
    whole_if_possible,
)

_HTML_ESCAPES = str.maketrans(
    {"&": "&amp;", '"': "&quot;", "'": "&#39;", "<": "&lt;", ">": "&gt;", "`": "&#96;"}
    | {"\\": "&#92;"}
)


def _text(value: Any) -> str:
    """Returns the text that a filter of text works on, or raises TypeError as Nunjucks does."""
    if is_absent(value) or value is False:
        return ""
    if not isinstance(value, str):
        raise TypeError(f"{to_text(value)} is not text")
    return value


def _default(value: Any, fallback: Any = UNDEFINED, also_if_false: bool = False) -> Any:
    if value is UNDEFINED or (also_if_false and not is_true(value)):
        return fallback
    return value


def _dump(value: Any, indent: int = 0) -> Any:
    if value is UNDEFINED:
        return UNDEFINED
    if indent:
        return json.dumps(value, ensure_ascii=False, indent=indent)
    return dump(value)


def _join(items: list[Any], separator: Any = "", key: str | None = None) -> str:
    if not isinstance(items, list):
        raise TypeError(f"{to_text(items)} is not a list")
    if key:
        items = [member(item, key) for item in items]
    return printed(separator).join(printed(item) for item in items)


def _length(value: Any) -> Any:
    if isinstance(value, dict):
        return len(value)
    if is_absent(value) or value is False:
        return 0
    return member(value, "length")


def _list(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [{"key": key, "value": item} for key, item in value.items()]
    return list(value)


def _indent(value: Any, width: int = 4, also_first_line: bool = False) -> str:
    text = _text(value)
    margin = " " * (width or 4)
    indented = text.replace("\n", "\n" + margin)
    return margin + indented if text and also_first_line else indented


def _replace(value: Any, old: Any, new: Any, count: int = -1) -> Any:
    if not all(isinstance(one, str) or is_number(one) for one in (value, old)):
        return value
    return to_text(value).replace(to_text(old), to_text(new), count)


def _truncate(value: Any, length: int = 255, cuts_words: bool = False, end: str = "...") -> str:
    text = _text(value)
    if len(text) <= length:
        return text
    last_space = text.rfind(" ", 0, length + 1)
    if cuts_words or last_space == -1:
        return text[:length] + end
    return text[:last_space] + end


def _round(value: Any, digits: int = 0, method: str = "") -> float:
    scale = 10**digits
    scaled = to_number(value) * scale
    if method == "ceil":
        rounded = math.ceil(scaled)
    elif method == "floor":
        rounded = math.floor(scaled)
    else:
        rounded = math.floor(scaled + 0.5)  # Python would round a half to the even number.
    return whole_if_possible(rounded / scale)


def _leading_float(value: Any, fallback: Any = UNDEFINED) -> Any:
    digits = DECIMAL.match(to_text(value).lstrip())
    return whole_if_possible(float(digits[0])) if digits else fallback


def _leading_int(value: Any, fallback: Any = UNDEFINED) -> Any:
    digits = re.match(r"\s*[+-]?[0-9]+", to_text(value))
    return int(digits[0]) if digits else fallback


def _sort(
    items: list[Any], reverse: bool = False, case_sensitive: bool = False, attribute: str = ""
) -> list[Any]:
    def order(item: Any) -> Any:
        value = member(item, attribute) if attribute else item
        return value.lower() if isinstance(value, str) and not case_sensitive else value

    return sorted(items, key=order, reverse=reverse)


def _sum(items: list[Any], key: str | None = None, start: float = 0) -> float:
    total = start
    for item in items:
        total += member(item, key) if key else item
    return whole_if_possible(total)


FILTERS: dict[str, Callable[..., Any]] = {
    "abs": lambda value: abs(to_number(value)),
    "capitalize": lambda value: _text(value).capitalize(),
    "d": _default,
    "default": _default,
    "dictsort": lambda value: [[key, value[key]] for key in sorted(value, key=str.upper)],
    "dump": _dump,
    "e": lambda value: printed(value).translate(_HTML_ESCAPES),
    "escape": lambda value: printed(value).translate(_HTML_ESCAPES),
    "first": lambda items: items[0] if len(items) else UNDEFINED,
    "float": _leading_float,
    "indent": _indent,
    "int": _leading_int,
    "join": _join,
    "last": lambda items: items[-1] if len(items) else UNDEFINED,
    "length": _length,
    "list": _list,
    "load": lambda value: parse(to_text(value)),
    "lower": lambda value: _text(value).lower(),
    "rejectattr": lambda items, key: [one for one in items if not is_true(member(one, key))],
    "replace": _replace,
    "reverse": lambda items: items[::-1],
    "round": _round,
    "safe": printed,
    "selectattr": lambda items, key: [one for one in items if is_true(member(one, key))],
    "sort": _sort,
    "string": to_text,
    "sum": _sum,
    "title": lambda value: " ".join(word.capitalize() for word in _text(value).split(" ")),
    "trim": lambda value: value.strip(),
    "truncate": _truncate,
    "upper": lambda value: _text(value).upper(),
    "urlencode": lambda value: quote(_text(value), safe="!*'()"),
    "wordcount": lambda value: len(re.findall(r"\w+", _text(value), re.ASCII)) or None,
}

TESTS: dict[str, Callable[..., bool]] = {
    "defined": lambda value: value is not UNDEFINED,
    "divisibleby": lambda value, divisor: to_number(value) % divisor == 0,
    "even": lambda value: to_number(value) % 2 == 0,
    "falsy": lambda value: not is_true(value),
    "iterable": lambda value: isinstance(value, str | list),
    "mapping": lambda value: isinstance(value, dict),
    "none": lambda value: value is None,
    "number": is_number,
    "odd": lambda value: math.fmod(to_number(value), 2) == 1,
    "string": lambda value: isinstance(value, str),
    "truthy": is_true,
    "undefined": lambda value: value is UNDEFINED,
}


def contains(whole: Any, part: Any) -> bool:
    """Says whether a text has a part, a list an item or an object a key."""
    if isinstance(whole, list):
        return any(is_identical(item, part) for item in whole)
    return to_text(part) in whole


METHODS: dict[str, Callable[..., Any]] = {
    "endsWith": str.endswith,
    "includes": contains,
    "join": lambda items, separator=",": _join(items, separator),
    "slice": lambda value, start=0, end=None: value[start:end],
    "split": lambda text, separator: text.split(separator) if separator else list(text),
    "startsWith": str.startswith,
    "substring": lambda text, start, end=None: text[max(start, 0) : end],
    "toLowerCase": str.lower,
    "toString": to_text,
    "toUpperCase": str.upper,
    "trim": str.strip,
}
