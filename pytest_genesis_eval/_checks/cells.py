"""This module reads a list or an object that was written as text, as it is in a sheet's cell."""

import ast
import re
import warnings
from contextlib import suppress
from typing import Any, NamedTuple

from .._util.jsondata import brief, is_number, parse

_LISTED_ITEM = re.compile(r'\s*"([^"]*)"|([^,，\n]+)')
_QUOTED_LIST_START = re.compile(r"""\[\s*["'“‘]""")
_ITEM_AFTER_BRACKETS = re.compile(r"\]\s*+[,，]\s*+\S")
_UNQUOTED_LIST = re.compile(r"\[[^\[\]{},，、､،]+[,，、､،][^\[\]{}]*\]")
# A spreadsheet curls the quotes that are typed into it.
_CURLED_ITEM = r"""\s*(?:[“”"]([^“”"]*)[“”"]|‘([^‘]*)’)\s*(?:[,，]|(?=\]))"""
_CURLED_LIST = re.compile(rf"\[(?:{_CURLED_ITEM})++\s*\]")
_IN_QUOTES = r"""'[^'\n]+'|"[^"\n]+"|‘[^‘\n]+?’|“[^“”\n]+”|„[^„“\n]+“|«[^«»\n]+»|「[^「」\n]+」"""
_QUOTED_ITEM = re.compile(rf"\s*+({_IN_QUOTES})\s*?(?:[,，、､،;；\n]|\Z)")
_ALL_QUOTED = re.compile(rf"(?:{_QUOTED_ITEM.pattern}){{2,}}+\s*+")
_OTHER_COMMA = re.compile("[、､،]")
_OTHER_COMMA_OR_SEMICOLON = re.compile(r"[、､،；]|(?<=\w) ?;(?= ?\w)")


class Item(NamedTuple):
    """This is a part of a value. Reasons name it as it is written, since recordings' keys do."""

    written: Any
    meant: tuple[str, ...] = ()
    """It also stands for these texts: itself without its quotes, or the parts that it lists."""


def items_between_commas(text: str, *, in_doubt_too: bool) -> list[Item]:
    """Return the items of a list without brackets, in the commas and quotes of any script.

    `in_doubt_too` also splits at semicolons, and takes the quotes off an item among bare ones.
    """
    if _ALL_QUOTED.fullmatch(text):
        return [_unquoted(item) for item in _QUOTED_ITEM.findall(text)]
    separator = _OTHER_COMMA_OR_SEMICOLON if in_doubt_too else _OTHER_COMMA
    items = []
    for quoted, plain in _LISTED_ITEM.findall(text):
        plain = plain.strip()
        parts = [part.strip() for part in separator.split(plain) if part.strip()]
        if quoted:
            items.append(Item(quoted))
        elif in_doubt_too and re.fullmatch(_IN_QUOTES, plain):
            items.append(_unquoted(plain))
        elif plain:
            items.append(Item(plain, tuple(parts) if len(parts) > 1 else ()))
    return items


def _unquoted(item: str) -> Item:
    inside = item[1:-1]
    if item.startswith('"'):
        return Item(inside)
    return Item(item, (inside,))


def split_at_commas(text: str) -> list[str]:
    """Return the items between a text's commas and line ends. One in quotes may hold commas."""
    items = [quoted or plain.strip() for quoted, plain in _LISTED_ITEM.findall(text)]
    return [item for item in items if item]


def as_list(value: Any) -> list[Any] | None:
    """Return a list, or the list that a text spells in brackets, and None for anything else.

    `[name]` is a placeholder and no list. Raise ValueError for a list that is badly written.
    """
    if isinstance(value, list):
        return value
    if not isinstance(value, str):
        return None
    text = value.strip()
    if not text.startswith("[") or text.startswith("[["):
        return None
    with suppress(ValueError):
        return list(parse(text))
    if _QUOTED_LIST_START.match(text):
        return _quoted_items(text)
    if _UNQUOTED_LIST.fullmatch(text):
        return split_at_commas(_OTHER_COMMA.sub(",", text[1:-1]))
    return None


def as_items(value: Any) -> list[Any]:
    """Return the items of a list, or else the value as the only one. `[]` as text is that text."""
    return as_list(value) or [value]


def _quoted_items(text: str) -> list[Any] | None:
    """Read a list as Python prints it, or with curled quotes."""
    with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        with warnings.catch_warnings(action="ignore"):  # Python warns of an escape such as \d.
            items = ast.literal_eval(text)
        if isinstance(items, list) and all(isinstance(i, str) or is_number(i) for i in items):
            return items
    if _CURLED_LIST.fullmatch(text):
        return [double or single for double, single in re.findall(_CURLED_ITEM, text)]
    if _ITEM_AFTER_BRACKETS.search(text):
        return None  # In `["a"], ["b"]`, the brackets belong to the items.
    raise ValueError(
        f"value starts as a list, but is none: {brief(text)}. Write it as JSON, such as "
        '["one", "two"]. If it is one text, make it the only item of a list.'
    )


def comparable_with(found: Any, expected: Any) -> Any:
    """Return the expected value, read as an array or an object if it spells what was found."""
    if not isinstance(expected, str):
        return expected
    with suppress(ValueError):
        if isinstance(found, list):
            items = as_list(expected)
            return expected if items is None else items
        if isinstance(found, dict) and expected.lstrip().startswith("{"):
            return parse(expected)
    return expected
