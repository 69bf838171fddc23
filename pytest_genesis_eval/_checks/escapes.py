"""This module reads the escapes in the JSON that a text holds, and leaves all else as it is.

The JSON may stand in prose or in a fenced block, or in a string of other JSON. It may be broken.
"""

import json
import re
from collections.abc import Iterator

from .._util.jsondata import dump, skip_space

_JSON_START = re.compile(r'\A\s*+[\[{"]|```json\s*+"|[\[{](?:[\s\d,.+-]|true|false|null)*+"')
_STRING_OR_BRACKET = re.compile(r'"(?P<content>(?:[^"\\]++|\\.)*+)"?|[\[\]{}]', re.DOTALL)
_SURROGATE_PAIR = r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
_ESCAPE = re.compile(_SURROGATE_PAIR + r'|\\u[0-9a-fA-F]{4}|\\["\\/bfnrt]')
_DEEPEST_NESTING = 8


def without_needless_escapes(text: str, *, in_keys: bool = True) -> str:
    """Return the text with the same JSON in it, in which only what must be is still escaped."""
    return _with_escapes_read(text, in_keys=in_keys, stays_json=True)


def without_escapes(text: str, *, in_keys: bool = True) -> str:
    """Return the text with each escape as its character, even a quote or a line break."""
    return _with_escapes_read(text, in_keys=in_keys, stays_json=False)


def _character(escape: re.Match[str]) -> str:
    return str(json.loads(f'"{escape[0]}"'))


def _shortest_spelling(escape: re.Match[str]) -> str:
    return dump(_character(escape))[1:-1]


def _with_escapes_read(text: str, *, in_keys: bool, stays_json: bool, depth: int = 0) -> str:
    if "\\" not in text or depth > _DEEPEST_NESTING:
        return text
    pieces = []
    position = 0
    for string in _json_strings(text):
        is_key = text.startswith(":", skip_space(text, string.end()))
        if is_key and not in_keys:
            continue
        written = string["content"]
        content = _ESCAPE.sub(_character, written)
        read = _with_escapes_read(content, in_keys=in_keys, stays_json=stays_json, depth=depth + 1)
        if stays_json and read == content:
            read = _ESCAPE.sub(_shortest_spelling, written)
        elif stays_json:
            read = dump(read)[1:-1]
        pieces += [text[position : string.start("content")], read]
        position = string.end("content")
    pieces.append(text[position:])
    return "".join(pieces)


def _json_strings(text: str) -> Iterator[re.Match[str]]:
    """Yield each string from where some JSON starts to where its brackets are all closed."""
    position = 0
    while start := _JSON_START.search(text, position):
        depth = 0
        for token in _STRING_OR_BRACKET.finditer(text, start.start()):
            position = token.end()
            if token[0] in ("[", "{"):
                depth += 1
            elif token[0] in ("]", "}"):
                depth -= 1
            else:
                yield token
            if depth == 0:
                break
