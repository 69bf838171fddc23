"""JSON values as JavaScript prints, tests and compares them."""

import json
import math
import re
from decimal import Decimal
from enum import Enum
from typing import Any

from ...._util.jsondata import dump, is_number


class _Missing(Enum):
    UNDEFINED = "undefined"


UNDEFINED = _Missing.UNDEFINED
"""This is the value of a name or a key that is not there. `None` is JavaScript's null."""

DECIMAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def is_absent(value: Any) -> bool:
    """Says whether a value is null or undefined."""
    return value is None or value is UNDEFINED


def is_true(value: Any) -> bool:
    """Says whether a condition holds. Unlike in Python, it does for an empty list or object."""
    if isinstance(value, list | dict):
        return True
    if isinstance(value, float) and math.isnan(value):
        return False
    return value is not UNDEFINED and bool(value)


def whole_if_possible(number: float) -> float:
    """Returns 2 for 2.0, since JavaScript has one kind of number and prints it so."""
    if isinstance(number, float) and number.is_integer() and abs(number) < 1e21:
        return int(number)
    return number


def _number_text(number: float) -> str:
    number = whole_if_possible(number)
    if isinstance(number, int):
        return str(number)
    if not math.isfinite(number):
        return json.dumps(number)
    if 1e-6 <= abs(number) < 1e21:
        return format(Decimal(repr(number)), "f")
    return repr(number).replace("e-0", "e-")


def holds_an_object(value: Any) -> bool:
    """Says whether JavaScript would print `[object Object]` for a value, or for part of it."""
    if isinstance(value, list):
        return any(holds_an_object(item) for item in value)
    return isinstance(value, dict)


def to_text(value: Any) -> str:
    """Returns a value as JavaScript's `String` does, except that an object becomes its JSON."""
    if value is UNDEFINED:
        return "undefined"
    if isinstance(value, str):
        return value
    if is_number(value):
        return _number_text(value)
    if isinstance(value, list) and not holds_an_object(value):
        return ",".join(printed(item) for item in value)
    return dump(value)


def printed(value: Any) -> str:
    """Returns what `{{ value }}` shows, which is nothing for null and undefined."""
    return "" if is_absent(value) else to_text(value)


def to_number(value: Any) -> float:
    """Returns a value as JavaScript's `Number` does."""
    if value is None:
        return 0
    if isinstance(value, int | float):
        return value + 0  # `True` becomes 1.
    text = to_text(value).strip()
    if not text:
        return 0
    return whole_if_possible(float(text)) if DECIMAL.fullmatch(text) else math.nan


def is_identical(left: Any, right: Any) -> bool:
    """Compares two values as `===` does."""
    if isinstance(left, list | dict | bool) or isinstance(right, bool):
        return left is right
    return bool(left == right)


def is_equal(left: Any, right: Any) -> bool:
    """Compares two values as `==` does, for which the text "1" is the number 1."""
    if is_absent(left) or is_absent(right):
        return is_absent(left) and is_absent(right)
    if isinstance(left, list | dict) and isinstance(right, list | dict):
        return left is right
    if isinstance(left, int | float) or isinstance(right, int | float):
        return to_number(left) == to_number(right)
    return to_text(left) == to_text(right)


def length_of(value: str | list[Any]) -> int:
    """Returns `value.length`, which counts a text in UTF-16, where an emoji is two."""
    if isinstance(value, str):
        return len(value.encode("utf-16-le")) // 2
    return len(value)


def member(value: Any, key: Any) -> Any:
    """Returns `value[key]`. In Nunjucks that is never an error, even where the value is null."""
    name = to_text(key)
    if isinstance(value, dict):
        return value.get(name, UNDEFINED)
    if isinstance(value, str | list):
        if name == "length":
            return length_of(value)
        if name.isdecimal() and int(name) < len(value):
            return value[int(name)]
    return UNDEFINED
