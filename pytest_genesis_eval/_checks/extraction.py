"""Takes the JSON out of a reply, in linear time. Nothing is mended and no fragment is taken."""

import json
import re
from typing import Any

from .._util.jsondata import parse, parse_at, same, skip_space

_THINKING_START = re.compile(r"\s*<(think|thinking|reasoning)>")
_THINKING_END = re.compile(r"^</(?:think|thinking|reasoning)>", re.MULTILINE)
_MARK = re.compile(r"```+[ \t]*(?P<language>[A-Za-z][\w+#-]*)?|[\[\]{}]")
_FENCE = re.compile(r"```+")
# Brackets that prose uses too: [1], [see below], {name}.
_PLAIN_BRACKETS = re.compile(r'\[[^\[\]{}"]*\]|\{[^\[\]{}":]*\}')
_JSON_START = re.compile(r"""[\[{]\s*["'\[{\d-]|\{\s*\w+\s*:""")


class NoJson(Exception):
    """Says why, in words that go into a correction, and so into recording keys."""


def _broken(error: ValueError) -> NoJson:
    # The json module's own wording and positions differ between Python versions.
    if isinstance(error, json.JSONDecodeError):
        return NoJson("the JSON is broken: check its brackets, quotes and commas")
    cause = "a number is too long" if "digits" in str(error) else error
    return NoJson(f"the JSON is not acceptable: {cause}")


def after_thinking(text: str) -> str:
    if start := _THINKING_START.match(text):
        return text.partition(f"</{start[1]}>")[2]
    # Some chat templates write the opening tag themselves.
    end = _THINKING_END.search(text)
    return text[end.end() :] if end else text


class _Scan:
    """One pass from left to right, so that a fence or a bracket inside a string is never seen."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.fenced: list[Any] = []
        self.loose: list[Any] = []
        self.stray_bracket = False
        position = 0
        while mark := _MARK.search(text, position):
            position = self._fence(mark) if mark[0][0] == "`" else self._bracket(mark)

    def _fence(self, mark: re.Match[str]) -> int:
        start = skip_space(self.text, mark.end())
        language = (mark["language"] or "").lower()
        is_json = language.startswith("json") or (
            language in ("", "js", "javascript") and self.text.startswith(("[", "{"), start)
        )
        if not is_json:
            close = _FENCE.search(self.text, start)
            return close.end() if close else start
        value, end = parse_at(self.text, start)
        end = skip_space(self.text, end)
        close = _FENCE.match(self.text, end)
        if not close and end < len(self.text):
            raise json.JSONDecodeError("Extra data", self.text, end)
        self.fenced.append(value)
        return close.end() if close else end

    def _bracket(self, mark: re.Match[str]) -> int:
        start = mark.start()
        if plain := _PLAIN_BRACKETS.match(self.text, start):
            try:
                self._found(parse(plain[0]))
            except ValueError as error:
                if _JSON_START.match(plain[0]) or not isinstance(error, json.JSONDecodeError):
                    self.stray_bracket = True
            return plain.end()
        if self.stray_bracket and self.fenced:
            return mark.end()
        if not _JSON_START.match(self.text, start) and self.stray_bracket:
            return mark.end()
        try:
            value, end = parse_at(self.text, start)
        except ValueError:
            # What follows broken JSON may be a part of it, even if it looks like a fenced block.
            if _JSON_START.match(self.text, start) and not self.fenced:
                raise
            self.stray_bracket = True
            return mark.end()
        self._found(value)
        return end

    def _found(self, value: Any) -> None:
        if value:
            self.loose.append(value)


def extract_json(reply: str) -> Any:
    text = after_thinking(reply).strip().removeprefix("\ufeff")
    try:
        try:
            return parse(text)
        except json.JSONDecodeError:
            scan = _Scan(text)
        if scan.stray_bracket and not scan.fenced:
            raise json.JSONDecodeError("Stray bracket", "", 0)
    except ValueError as error:
        raise _broken(error) from None
    candidates = scan.fenced or scan.loose
    if not candidates:
        raise NoJson("the reply holds no JSON")
    if not all(same(candidates[0], other) for other in candidates[1:]):
        raise NoJson("the reply holds several different JSON values; it must hold exactly one")
    return candidates[0]


def json_values_in(reply: str) -> list[Any]:
    """Every complete object or array that stands in a text; none if some JSON there is broken."""
    text = after_thinking(reply).strip()
    try:
        values = [extract_json(text)]
    except NoJson:
        try:
            scan = _Scan(text)
        except ValueError:
            return []
        values = scan.fenced + scan.loose * (not scan.stray_bracket)
    return [value for value in values if isinstance(value, dict | list)]
