"""An answer is a model's reply in the form that every check looks at: its text, and its JSON.

The JSON is the whole reply, or else a fenced block, or else the one object or array in the prose.
There, lists of small whole numbers are citations, unless one has a line to itself and the reply
holds no object. It is found in linear time. Broken JSON is never mended, and a fragment of it is
never taken for the answer.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypedDict

from .._models.recording import RecordedCall
from .._models.replies import Envelope
from .._util.jsondata import (
    MAX_DEPTH,
    Flaw,
    Unacceptable,
    parse,
    parse_at,
    parse_or,
    same,
    skip_space,
)
from .corrections import Phrase, Violation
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
_CITATION = re.compile(r"\[\s*+\d{1,4}(?:\s*+,\s*+\d{1,4})*+\s*+\]|\[\[\d{1,4}\]\]")
_SUBSCRIPT = re.compile(r'(?<=[A-Za-z_\])])\[(?:-?\d+|"[^"\n]*+")\]')
_LINK_TARGET = re.compile(r"(?<=\])\((?:https?:|[#/.])")
_MARKUP = r"(?:[ \t\r*`]|</?\w++>)*+"
_BRACKETS_ALONE = re.compile(
    rf"^{_MARKUP}(\[++[^\[\]\n]*+\]++){_MARKUP}\.?{_MARKUP}$", re.MULTILINE
)

_NO_JSON = Phrase("the reply holds no JSON", "回复中没有 JSON")
_SEVERAL = Phrase(
    "the reply holds several different JSON values; it must hold exactly one",
    "回复中有多个不同的 JSON 值；必须只有一个",
)
# The json module's own wording and positions differ between Python versions.
_BROKEN = Phrase(
    "the JSON is broken: check its brackets, quotes and commas",
    "JSON 格式有误：请检查括号、引号和逗号",
)
_UNACCEPTABLE = Phrase("the JSON is not acceptable: {}", "JSON 不可接受：{}")
_LONG_NUMBER = Phrase("a number is too long", "数字过长")
_FLAWS: dict[Flaw, Phrase] = {
    "repeated key": Phrase("the key {} is repeated", "键 {} 重复"),
    "no number": Phrase("{} is not a JSON number", "{} 不是 JSON 数字"),
    "too deep": Phrase(
        f"it is nested more than {MAX_DEPTH} levels deep", f"嵌套超过 {MAX_DEPTH} 层"
    ),
    "half a pair": Phrase("a string holds half of a surrogate pair", "字符串中有不完整的代理对"),
}


class ParsedToolCall(TypedDict):
    """A call to a tool looks like this to the checks, under `$.toolCalls`."""

    name: str
    arguments: Any


class NoJson(Exception):
    """A reply holds no JSON that can be used."""

    def __init__(self, why: Phrase) -> None:
        super().__init__(why.en)
        self.why = why


class Found(NamedTuple):
    """This value stands between these positions, together with its fence if it has one."""

    value: Any
    start: int
    end: int


def json_in(text: str) -> Any:
    """Return the one JSON value in a text, or raise NoJson."""
    return find_json(text).value


@dataclass
class Answer:
    """This holds one reply, and reads the JSON out of it when a check first asks."""

    text: str
    error: Violation | None = None
    """Why this is no answer at all: it was cut off, refused or empty, or the agent is stuck."""
    tool_calls: list[RecordedCall] | None = None
    """The calls that the model made in this reply, or None if they cannot be seen."""
    calls_are_the_answer: bool = False
    """Tools are on offer and nothing answers them, so the checks look at the calls themselves."""
    context: Any = None
    """What the answer was based on, such as retrieved documents."""
    leaks_key: bool = False
    """Whether the reply held a key before it was redacted."""
    envelope: Envelope | None = None
    """The reply is an application's object, of which checks of text read only one part."""
    chat_text: str | None = None
    """If it is set, this goes back in the chat in place of `text`."""
    read_text: Callable[[str], str] = without_reasoning
    read_json: Callable[[str], Any] = json_in
    """With other functions for these two, it is another reading of the same reply."""

    @cached_property
    def said(self) -> str:
        """Give the text without its reasoning, where a wrong answer often weighs the right one."""
        return self.read_text(self.envelope.text if self.envelope else self.text)

    @cached_property
    def in_full(self) -> "Answer | None":
        """Give the answer with what only may be reasoning, or None if nothing is in doubt."""
        if self.read_text is not without_reasoning:
            return None
        full = replace(self, read_text=partial(without_reasoning, only_if_certain=True))
        return None if full.said == self.said else full

    @cached_property
    def calls(self) -> list[ParsedToolCall]:
        """Give the tool calls with their arguments parsed."""
        return [_parse_call(call) for call in self.tool_calls or []]

    @property
    def with_calls(self) -> dict[str, Any]:
        """Give the text and the tool calls as one object."""
        return {"text": self.said, "toolCalls": self.calls}

    @property
    def fault(self) -> str | None:
        """Say why the reply is no answer at all, or give None if it is one."""
        return self.error.worded().message if self.error else None

    @property
    def value(self) -> Any:
        """Give the JSON in the reply, or None if it holds none.

        Where the calls are the answer, it is an object with the keys `text` and `toolCalls`.
        """
        return None if self.json_error else self._json

    @property
    def json_error(self) -> Violation | None:
        """Say why the reply holds no JSON. `value` alone cannot, since `null` is JSON too."""
        return self._json if isinstance(self._json, Violation) else None

    @property
    def no_json(self) -> str | None:
        """Give `json_error` in words."""
        return self.json_error.worded().message if self.json_error else None

    @cached_property
    def _json(self) -> Any:
        if self.error:
            return self.error
        if self.calls_are_the_answer:
            return (self.envelope.data if self.envelope else {}) | self.with_calls
        if self.envelope:
            return self.envelope.data
        try:
            return self.read_json(self.said)
        except NoJson as error:
            return Violation("json", error.why)


def _parse_call(call: RecordedCall) -> ParsedToolCall:
    # Arguments that are not JSON stay text, which no tool's schema takes.
    arguments = parse_or(call.arguments.strip() or "{}", call.arguments)
    return {"name": call.name, "arguments": arguments}


def trimmed(text: str) -> str:
    """Return a text without the white space around it, and without a byte order mark."""
    return text.strip().removeprefix("\ufeff")


def find_json(text: str) -> Found:
    """Return a text's one JSON value with its place in the trimmed text, or raise NoJson."""
    text = trimmed(text)
    try:
        return Found(parse(text), 0, len(text))
    except json.JSONDecodeError:
        scan = _Scan(text)
    except ValueError as error:
        raise NoJson(_why_unusable(error)) from None
    if scan.error:
        raise NoJson(_why_unusable(scan.error))
    if scan.has_stray_bracket and not scan.fenced:
        raise NoJson(_BROKEN)
    candidates = scan.fenced or scan.values_in_prose()
    if not candidates:
        raise NoJson(_NO_JSON)
    if not all(same(candidates[0].value, other.value) for other in candidates[1:]):
        raise NoJson(_SEVERAL)
    return candidates[0]


def json_values_in(reply: str, *, with_doubtful: bool = False) -> list[Any]:
    """Return every complete object or array in a reply, or none if some JSON there is broken.

    `with_doubtful` adds what may be a citation, a fragment of broken JSON, or prose beside a block.
    """
    text = reply if with_doubtful else without_reasoning(reply)
    try:
        found = [find_json(text)]
    except NoJson:
        scan = _Scan(text)
        in_prose = [] if scan.has_stray_bracket else scan.values_in_prose()
        found = [] if scan.error else scan.fenced + in_prose
    if with_doubtful:
        scan = _Scan(text)
        found += scan.fenced + scan.in_prose + scan.citations
    return [one.value for one in found if isinstance(one.value, dict | list)]


def holds_an_object(value: Any) -> bool:
    """Say whether an object or an array is an object, or has one as an item."""
    return isinstance(value, dict) or any(isinstance(item, dict) for item in value)


def brackets_alone(text: str) -> set[int]:
    """Return where each pair of brackets starts that has a line to itself, apart from markup."""
    return {line.start(1) for line in _BRACKETS_ALONE.finditer(text)}


def _why_unusable(error: ValueError) -> Phrase:
    if isinstance(error, json.JSONDecodeError):
        return _BROKEN
    if isinstance(error, Unacceptable):
        return _UNACCEPTABLE.format(_FLAWS[error.flaw].format(error.quoted))
    # Python has no type of error for its limit on a number's length, which is all that is left.
    return _UNACCEPTABLE.format(_LONG_NUMBER)


class _Scan:
    """This finds the JSON values in a text, up to the first that is broken.

    It makes one pass from left to right, so that a fence or a bracket inside a string is never
    seen. Each `_read` method returns the position from which the pass goes on.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        self._alone = brackets_alone(text)
        self.fenced: list[Found] = []
        self.in_prose: list[Found] = []
        self.citations: list[Found] = []
        # Beside a stray bracket, a value in the prose may be only a fragment of broken JSON.
        self.has_stray_bracket = False
        self.error: ValueError | None = None

        position = 0
        try:
            while mark := _FENCE_OR_BRACKET.search(text, position):
                if mark[0].startswith("`"):
                    position = self._read_fenced_block(mark)
                elif mark.lastgroup == "interval":
                    position = mark.end()
                else:
                    position = self._read_bracket(mark)
        except ValueError as error:
            self.error = error

    def values_in_prose(self) -> list[Found]:
        """Return the values that could be the answer, where no block is fenced."""
        values = [one.value for one in self.in_prose]
        is_one_alone = any(one.start in self._alone for one in self.citations)
        has_rival = any(isinstance(item, int | float) for value in values for item in value)
        if (is_one_alone or has_rival) and not any(isinstance(value, dict) for value in values):
            # All of them count, since a later list may take the answer back.
            return self.in_prose + self.citations
        return self.in_prose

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
        self.fenced.append(Found(value, opening.start(), end))
        return end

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
        self._keep_from_prose(Found(value, start, end))
        return end

    def _read_plain_brackets(self, brackets: re.Match[str]) -> int:
        try:
            self._keep_from_prose(Found(parse(brackets[0]), *brackets.span()))
        except json.JSONDecodeError:
            if _JSON_START.match(brackets[0]) and self._is_broken_json(brackets):
                self.has_stray_bracket = True
        except ValueError:
            # It is written as JSON, but holds something that we refuse, such as NaN.
            self.has_stray_bracket = True
        return brackets.end()

    def _is_broken_json(self, brackets: re.Match[str]) -> bool:
        """Tell [1, 2,] from the brackets of prose, such as [1-3]."""
        if self._is_subscript_or_link(*brackets.span()):
            return False
        return brackets.start() in self._alone or _BROKEN_LIST.match(brackets[0]) is not None

    def _keep_from_prose(self, found: Found) -> None:
        value, start, end = found
        # Empty brackets in prose, such as a checkbox, are not an answer.
        if value and not self._is_subscript_or_link(start, end):
            is_a_citation = _CITATION.fullmatch(self._text, start, end)
            (self.citations if is_a_citation else self.in_prose).append(found)

    def _is_subscript_or_link(self, start: int, end: int) -> bool:
        """Say whether brackets belong to their neighbour, as in `row["id"]` and `[1](/a)`."""
        text = self._text
        return bool(_SUBSCRIPT.fullmatch(text, start, end) or _LINK_TARGET.match(text, end))
