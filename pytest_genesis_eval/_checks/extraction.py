"""This module takes the JSON out of a reply, in linear time.

Broken JSON is never mended, and a fragment of it is never taken for the answer.
"""

import json
import re
from typing import Any

from .._util.jsondata import parse, parse_at, same, skip_space

_THINKING_START = re.compile(r"\s*<(?P<tag>think|thinking|reasoning)>")
_THINKING_END = re.compile(r"^</(?:think|thinking|reasoning)>", re.MULTILINE)
_FENCE = re.compile(r"```+")
_FENCE_OR_BRACKET = re.compile(r"```+[ \t]*(?P<language>[A-Za-z][\w+#-]*)?|[\[\]{}]")
# Brackets that prose uses too: [1], [see below], {name}.
_PLAIN_BRACKETS = re.compile(r'\[[^\[\]{}"]*\]|\{[^\[\]{}":]*\}')
# A start that was meant as JSON, even if it is badly written: {"a", ['a', [1, {a:
_JSON_START = re.compile(r"""[\[{]\s*["'\[{\d-]|\{\s*\w+\s*:""")
_BYTE_ORDER_MARK = "\ufeff"

# The json module's own wording and positions differ between Python versions.
_BROKEN = "the JSON is broken: check its brackets, quotes and commas"


class NoJson(Exception):
    """A reply holds no JSON that can be used.

    The message goes into a correction, and so into recording keys: it must not be reworded.
    """


def after_thinking(text: str) -> str:
    """Return what follows a reply's thinking block, or the whole reply if it has none."""
    start = _THINKING_START.match(text)
    if start:
        _thinking, _end_tag, rest = text.partition(f"</{start['tag']}>")
        return rest
    # Some chat templates write the opening tag themselves.
    end = _THINKING_END.search(text)
    if end:
        return text[end.end() :]
    return text


def extract_json(reply: str) -> Any:
    """Return the one JSON value that a reply holds, or raise NoJson.

    A reply that is all JSON is taken as it is. Otherwise fenced blocks come before JSON in prose.
    """
    text = after_thinking(reply).strip().removeprefix(_BYTE_ORDER_MARK)
    try:
        candidates = _candidates(text)
    except ValueError as error:
        raise NoJson(_why_unusable(error)) from None
    if not candidates:
        raise NoJson("the reply holds no JSON")
    first = candidates[0]
    for other in candidates[1:]:
        if not same(first, other):
            raise NoJson("the reply holds several different JSON values; it must hold exactly one")
    return first


def json_values_in(reply: str) -> list[Any]:
    """Return every complete object or array in a reply, or none if some JSON there is broken."""
    text = after_thinking(reply).strip()
    try:
        values = [extract_json(text)]
    except NoJson:
        values = _every_value(text)
    return [value for value in values if isinstance(value, dict | list)]


def _candidates(text: str) -> list[Any]:
    """Return the values that could be the answer. Raise ValueError if the JSON is broken."""
    try:
        return [parse(text)]
    except json.JSONDecodeError:
        scan = _Scan(text)
    if scan.fenced:
        return scan.fenced
    if scan.has_stray_bracket:
        raise json.JSONDecodeError("Stray bracket", "", 0)
    return scan.in_prose


def _every_value(text: str) -> list[Any]:
    try:
        scan = _Scan(text)
    except ValueError:
        return []
    if scan.has_stray_bracket:
        return scan.fenced
    return scan.fenced + scan.in_prose


def _why_unusable(error: ValueError) -> str:
    if isinstance(error, json.JSONDecodeError):
        return _BROKEN
    if "digits" in str(error):
        return "the JSON is not acceptable: a number is too long"
    return f"the JSON is not acceptable: {error}"


class _Scan:
    """This finds the JSON values in a text, and raises ValueError where one is broken.

    It makes one pass from left to right, so that a fence or a bracket inside a string is never
    seen. Each `_read` method returns the position from which the pass goes on.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        self.fenced: list[Any] = []
        self.in_prose: list[Any] = []
        # Beside a stray bracket, a value in the prose may be only a fragment of broken JSON.
        self.has_stray_bracket = False

        position = 0
        while mark := _FENCE_OR_BRACKET.search(text, position):
            if mark[0].startswith("`"):
                position = self._read_fenced_block(mark)
            else:
                position = self._read_bracket(mark)

    def _read_fenced_block(self, opening: re.Match[str]) -> int:
        start = skip_space(self._text, opening.end())
        language = (opening["language"] or "").lower()
        if not self._is_json_block(language, start):
            closing = _FENCE.search(self._text, start)
            return closing.end() if closing else start

        value, end = parse_at(self._text, start)
        end = skip_space(self._text, end)
        closing = _FENCE.match(self._text, end)
        if not closing and end < len(self._text):
            raise json.JSONDecodeError("Extra data", self._text, end)
        self.fenced.append(value)
        return closing.end() if closing else end

    def _is_json_block(self, language: str, start: int) -> bool:
        if language.startswith("json"):
            return True
        if language in ("", "js", "javascript"):
            return self._text.startswith(("[", "{"), start)
        return False

    def _read_bracket(self, bracket: re.Match[str]) -> int:
        start = bracket.start()
        plain = _PLAIN_BRACKETS.match(self._text, start)
        if plain:
            return self._read_plain_brackets(plain)

        meant_as_json = _JSON_START.match(self._text, start) is not None
        if self.has_stray_bracket and (self.fenced or not meant_as_json):
            # Nothing here can change the outcome, and trying every bracket would not be linear.
            return bracket.end()
        try:
            value, end = parse_at(self._text, start)
        except ValueError:
            # What follows broken JSON may be a part of it, even if it looks like a fenced block.
            if meant_as_json and not self.fenced:
                raise
            self.has_stray_bracket = True
            return bracket.end()
        self._keep_from_prose(value)
        return end

    def _read_plain_brackets(self, brackets: re.Match[str]) -> int:
        try:
            self._keep_from_prose(parse(brackets[0]))
        except json.JSONDecodeError:
            # [see below] is prose, but [1, 2,] is broken JSON.
            if _JSON_START.match(brackets[0]):
                self.has_stray_bracket = True
        except ValueError:
            # It is written as JSON, but holds something that we refuse, such as NaN.
            self.has_stray_bracket = True
        return brackets.end()

    def _keep_from_prose(self, value: Any) -> None:
        # Empty brackets in prose, such as a checkbox, are not an answer.
        if value:
            self.in_prose.append(value)
