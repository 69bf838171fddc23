"""Reads a reply as 0.1.0 did, which took every bracket in prose for JSON.

No verdict comes from this. A correction says why a reply is invalid, in words that are part of its
recording's key, so this only serves to find the corrections that 0.1.0 recorded.
"""

import json
import math
import re
from typing import Any

_THINKING_START = re.compile(r"\s*<(?P<tag>think|thinking|reasoning)>")
_THINKING_END = re.compile(r"^</(?:think|thinking|reasoning)>", re.MULTILINE)
_MARK = re.compile(r"```+[ \t]*(?P<language>[A-Za-z][\w+#-]*)?[ \t\r\n]*|[\[\]{}]")
_FENCE = re.compile(r"```+")
_END_OF_BLOCK = re.compile(r"[ \t\r\n]*(?:```+|\Z)")
_PLAIN_BRACKETS = re.compile(r'\[[^\[\]{}"]*+\]|\{[^\[\]{}":]*+\}')
_JSON_START = re.compile(r"""[\[{]\s*["'\[{\d-]|\{\s*\w+\s*:""")
_TOO_DEEP = "it is nested more than 100 levels deep"


def text_in(reply: str) -> str:
    """Returns what follows the first block of reasoning."""
    if start := _THINKING_START.match(reply):
        return reply.partition(f"</{start['tag']}>")[2].lstrip()
    if end := _THINKING_END.search(reply):
        return reply[end.end() :].lstrip()
    return reply


def json_in(text: str) -> Any:
    """Returns the one JSON value in a text, or raises ValueError in that release's words."""
    text = text.strip().removeprefix("\ufeff").lstrip(" \t\r\n")
    try:
        try:
            value, end = _parse_at(text, 0)
            values = [value] if end == len(text) else _values_in(text)
        except json.JSONDecodeError:
            values = _values_in(text)
    except json.JSONDecodeError:
        raise ValueError("the JSON is broken: check its brackets, quotes and commas") from None
    except ValueError as error:
        why = "a number is too long" if "digits" in str(error) else error
        raise ValueError(f"the JSON is not acceptable: {why}") from None
    if not values:
        raise ValueError("the reply holds no JSON")
    if any(_comparable(other) != _comparable(values[0]) for other in values[1:]):
        raise ValueError("the reply holds several different JSON values; it must hold exactly one")
    return values[0]


def _values_in(text: str) -> list[Any]:
    """Returns the values of the fenced blocks, or else those in the prose."""
    fenced, in_prose = [], []
    has_stray_bracket = False
    position = 0
    while mark := _MARK.search(text, position):
        start, position = mark.span()
        if mark[0].startswith("`"):
            language = (mark["language"] or "").lower()
            may_be_json = language in ("", "js", "javascript")
            if language.startswith("json") or (
                may_be_json and text.startswith(("[", "{"), position)
            ):
                value, position = _parse_at(text, position)
                fenced.append(value)
                if not (closing := _END_OF_BLOCK.match(text, position)):
                    raise json.JSONDecodeError("Extra data", "", 0)
            else:
                closing = _FENCE.search(text, position)
            position = closing.end() if closing else position
        elif plain := _PLAIN_BRACKETS.match(text, start):
            position = plain.end()
            try:
                in_prose.append(_parse_at(plain[0], 0)[0])
            except json.JSONDecodeError:
                has_stray_bracket |= bool(_JSON_START.match(plain[0]))
            except ValueError:
                has_stray_bracket = True
        elif not has_stray_bracket or (not fenced and _JSON_START.match(text, start)):
            try:
                value, position = _parse_at(text, start)
                in_prose.append(value)
            except ValueError:
                if not fenced and _JSON_START.match(text, start):
                    raise
                has_stray_bracket = True
    if has_stray_bracket and not fenced:
        raise json.JSONDecodeError("Stray bracket", "", 0)
    return fenced or [value for value in in_prose if value]


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = {}
    for key, value in pairs:
        if key in result:
            quoted = json.dumps(key, ensure_ascii=False)
            shown = quoted if len(quoted) <= 80 else quoted[:77] + "..."
            raise ValueError(f"the key {shown} is repeated")
        result[key] = value
    return result


def _number(text: str) -> float:
    if not math.isfinite(float(text)):
        raise ValueError(f"{text[:20]} is not a JSON number")
    return float(text)


_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_float=_number, parse_constant=_number)


def _parse_at(text: str, start: int) -> tuple[Any, int]:
    try:
        value, end = _DECODER.raw_decode(text, start)
        _comparable(value)
        json.dumps(value, ensure_ascii=False).encode()
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    except UnicodeEncodeError:
        raise ValueError("a string holds half of a surrogate pair") from None
    return value, end


def _comparable(value: Any, depth: int = 0) -> Any:
    """Returns a value in which `true` is not 1. Raises ValueError if it is nested too deeply."""
    if not isinstance(value, dict | list):
        return isinstance(value, bool), value
    if depth == 100:
        raise ValueError(_TOO_DEEP)
    if isinstance(value, dict):
        return {key: _comparable(inner, depth + 1) for key, inner in value.items()}
    return [_comparable(inner, depth + 1) for inner in value]
