"""This module takes the JSON out of a reply, in linear time.

Broken JSON is never mended, and a fragment of it is never taken for the answer.
"""

import json
import re
from typing import Any, NamedTuple

from .._util.jsondata import parse, parse_at, same, skip_space
from .prose_brackets import (
    follows_a_label,
    has_its_own_line,
    is_given_as_a_value,
    is_subscript_or_link,
    looks_like_a_citation,
)
from .reasoning import without_reasoning

_FENCE = re.compile(r"```+")
_FENCE_OR_BRACKET = re.compile(
    r"```+[ \t]*(?P<language>[A-Za-z][\w+#-]*)?"
    r"|(?P<interval>\[-?[\d.]++, ?-?[\d.∞]++\)|\(-?[\d.∞]++, ?-?[\d.]++\])"
    r"|[\[\]{}]"
)
# Brackets that prose uses too: [1], [see below], [[a page]], {name}, {{name}}.
_PLAIN_BRACKETS = re.compile(
    r'\[[^\[\]{}"]*+\]|\[\[[^\[\]{}"]*+\]\]|\{[^\[\]{}":]*+\}|\{\{[^\[\]{}":]*+\}\}'
)
# Plain brackets that are badly written JSON wherever they stand: [1, 2,], ['a'].
_BROKEN_LIST = re.compile(r"[\[{]++\s*+'|\[++[\d,.\s]++\]")
# A start that was meant as JSON, even if it is badly written: {"a", ['a', [1, {a:
_JSON_START = re.compile(r"""[\[{]\s*["'\[{\d-]|\{\s*\w+\s*:""")
_BYTE_ORDER_MARK = "\ufeff"

# The json module's own wording and positions differ between Python versions.
_BROKEN = "the JSON is broken: check its brackets, quotes and commas"


class NoJson(Exception):
    """A reply holds no JSON that can be used.

    The message goes into a correction, and so into recording keys: it must not be reworded.
    """


class Found(NamedTuple):
    """A reply holds this JSON value, between these two texts."""

    value: Any
    before: str
    after: str


class Candidate(NamedTuple):
    """This value stands between these positions, together with its fence if it has one."""

    value: Any
    start: int
    end: int


def extract_json(reply: str) -> Any:
    """Return the one JSON value that a reply holds, or raise NoJson."""
    return find_json(reply).value


def find_json(reply: str) -> Found:
    """Return the one JSON value that a reply holds with the text around it, or raise NoJson.

    A reply that is all JSON is taken as it is. Otherwise fenced blocks come before JSON in prose.
    """
    return one_value(_answer_in(reply), Scan)


def json_values_in(reply: str) -> list[Any]:
    """Return every complete object or array in a reply, or none if some JSON there is broken."""
    text = _answer_in(reply)
    try:
        values = [one_value(text, Scan).value]
    except NoJson:
        values = [candidate.value for candidate in _every_candidate(text)]
    return [value for value in values if isinstance(value, dict | list)]


def _answer_in(reply: str) -> str:
    return without_reasoning(reply).strip().removeprefix(_BYTE_ORDER_MARK)


def one_value(text: str, scan_type: type["Scan"]) -> Found:
    """Return the one value that this kind of scan finds in a text, or raise NoJson."""
    try:
        candidates = _candidates(text, scan_type)
    except ValueError as error:
        raise NoJson(_why_unusable(error)) from None
    if not candidates:
        raise NoJson("the reply holds no JSON")
    first = candidates[0]
    for other in candidates[1:]:
        if not same(first.value, other.value):
            raise NoJson("the reply holds several different JSON values; it must hold exactly one")
    return Found(first.value, text[: first.start], text[first.end :])


def _candidates(text: str, scan_type: type["Scan"]) -> list[Candidate]:
    """Return the values that could be the answer. Raise ValueError if the JSON is broken."""
    try:
        return [Candidate(parse(text), 0, len(text))]
    except json.JSONDecodeError:
        scan = scan_type(text)
    if scan.fenced:
        return scan.fenced
    if scan.has_stray_bracket:
        raise json.JSONDecodeError("Stray bracket", "", 0)
    if scan.has_a_value_like_a_citation:
        # In "it is [1] or [2]", the second is as much an answer as the first.
        return scan.in_prose + scan.citations
    if scan.has_numbers_on_their_own_line:
        # After [1, 2], the line "Korrektur: [3, 4]" may take the answer back.
        return scan.in_prose + scan.labelled_citations
    return scan.in_prose


def _every_candidate(text: str) -> list[Candidate]:
    try:
        scan = Scan(text)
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


class Scan:
    """This finds the JSON values in a text, and raises ValueError where one is broken.

    It makes one pass from left to right, so that a fence or a bracket inside a string is never
    seen. Each `_read` method returns the position from which the pass goes on.
    """

    _marks = _FENCE_OR_BRACKET
    _plain_brackets = _PLAIN_BRACKETS

    def __init__(self, text: str) -> None:
        self._text = text
        self.fenced: list[Candidate] = []
        self.in_prose: list[Candidate] = []
        self.citations: list[Candidate] = []
        self.labelled_citations: list[Candidate] = []
        self.has_a_value_like_a_citation = False
        self.has_numbers_on_their_own_line = False
        # Beside a stray bracket, a value in the prose may be only a fragment of broken JSON.
        self.has_stray_bracket = False

        position = 0
        while mark := self._marks.search(text, position):
            if mark[0].startswith("`"):
                position = self._read_fenced_block(mark)
            elif mark.lastgroup == "interval":
                position = mark.end()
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
        if closing:
            end = closing.end()
        self.fenced.append(Candidate(value, opening.start(), end))
        return end

    def _is_json_block(self, language: str, start: int) -> bool:
        if language.startswith("json"):
            return True
        if language in ("", "js", "javascript"):
            return self._text.startswith(("[", "{"), start)
        return False

    def _read_bracket(self, bracket: re.Match[str]) -> int:
        start = bracket.start()
        plain = self._plain_brackets.match(self._text, start)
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
        self._keep_from_prose(Candidate(value, start, end))
        return end

    def _read_plain_brackets(self, brackets: re.Match[str]) -> int:
        try:
            self._keep_from_prose(Candidate(parse(brackets[0]), *brackets.span()))
        except json.JSONDecodeError:
            if _JSON_START.match(brackets[0]) and self._is_broken_json(brackets):
                self.has_stray_bracket = True
        except ValueError:
            # It is written as JSON, but holds something that we refuse, such as NaN.
            self.has_stray_bracket = True
        return brackets.end()

    def _is_broken_json(self, brackets: re.Match[str]) -> bool:
        """Tell [1, 2,] from the brackets of prose, such as [1-3]."""
        start, end = brackets.span()
        if is_subscript_or_link(self._text, start, end):
            return False
        if _BROKEN_LIST.match(brackets[0]):
            return True
        return is_given_as_a_value(self._text, start, end)

    def _keep_from_prose(self, candidate: Candidate) -> None:
        value, start, end = candidate
        # Empty brackets in prose, such as a checkbox, are not an answer.
        if not value or is_subscript_or_link(self._text, start, end):
            return
        if looks_like_a_citation(self._text[start:end]):
            if not is_given_as_a_value(self._text, start, end):
                self.citations.append(candidate)
                if follows_a_label(self._text, start):
                    self.labelled_citations.append(candidate)
                return
            if has_its_own_line(self._text, start, end):
                self.has_numbers_on_their_own_line = True
            else:
                self.has_a_value_like_a_citation = True
        self.in_prose.append(candidate)
