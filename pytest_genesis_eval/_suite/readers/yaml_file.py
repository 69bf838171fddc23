"""YAML as JSON data. Only what JSON would also read as a number is one: `007` and `no` are text."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from ..._util.errors import InputError
from ..._util.files import MAX_FILE_BYTES, shown
from ..._util.jsondata import MAX_DEPTH, TOO_DEEP, check_depth, dump, parse

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,300})(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
# Here `1.10` or `True` would reach the model, or a text check, as something else.
_TEXT_KEYS = {"id", "prompt", "category", "description", "tags", "content", "value"}
_PATH_KEY = "path"


class _Plain(str):
    """An unquoted scalar, whose meaning depends on where it stands."""


def _typed(node: Any, as_text: bool = False, in_vars: bool = False) -> Any:
    if isinstance(node, dict):
        textual = _TEXT_KEYS - ({"value"} if _PATH_KEY in node else set())
        return {k: _typed(v, in_vars or k in textual, k == "vars") for k, v in node.items()}
    if isinstance(node, list):
        return [_typed(item, as_text) for item in node]
    if not isinstance(node, _Plain):
        return node
    text = str(node)
    is_number = _NUMBER.fullmatch(text) and math.isfinite(float(text))
    value = parse(text) if is_number else _WORDS.get(text.lower(), text)
    return text if as_text and text and dump(value) != text else value


class _Builder:
    def __init__(self, stream: Iterator[Any]) -> None:
        self._events = stream
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0
        self.line = 1
        self.lines: list[int] = []
        """Of the items of the top list, or of `cases`."""

    def documents(self) -> Iterator[tuple[Any, list[int]]]:
        for event in self._events:
            if isinstance(event, events.NodeEvent):
                self.lines, first = [], event.start_mark.line + 1
                check_depth(document := self._node(event, ()))
                yield _typed(document), self.lines or [first]

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), events.CollectionEndEvent):
            yield event

    def _node(self, event: Any, place: tuple[str, ...]) -> Any:
        self.line, before = event.start_mark.line + 1, self._size
        if len(place) > MAX_DEPTH:
            raise ValueError(TOO_DEEP)
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self._anchors:
                raise ValueError(f"*{event.anchor} names no anchor. Quote text that starts with *")
            node, size = self._anchors[event.anchor]
            self._size += size
            if self._size > MAX_FILE_BYTES:
                raise ValueError("its aliases make it larger than the limit of 50 MB")
            return node
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise ValueError(f"the tag {event.tag} is not supported. Quote text that starts with !")
        self._size += 20 + len(getattr(event, "value", ""))
        if isinstance(event, events.ScalarEvent):
            event.value.encode()  # refuses half of a surrogate pair
            node = event.value if event.style or event.tag else _Plain(event.value)
        elif isinstance(event, events.SequenceStartEvent):
            node = []
            for child in self._children():
                self.lines += [child.start_mark.line + 1] * (place in ((), ("cases",)))
                node.append(self._node(child, (*place, "")))
        else:
            node = self._mapping(place)
        if event.anchor:
            self._anchors[event.anchor] = node, self._size - before
        return node

    def _mapping(self, place: tuple[str, ...]) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for child in self._children():
            if not isinstance(key := self._node(child, (*place, "")), str):
                raise ValueError("a key must be text. Quote a value that starts with {{")
            if key in own:
                raise ValueError(f"the key {key!r} is repeated")
            own[str(key)] = self._node(next(self._events), (*place, key))
        merged = own.pop("<<", [])
        for inherited in merged if isinstance(merged, list) else [merged]:
            if not isinstance(inherited, dict):
                raise ValueError("<< can only merge a mapping")
            own = inherited | own
        return own


def read_yaml_documents(text: str, path: Path) -> list[tuple[Any, list[int]]]:
    builder = _Builder(iter(YAML(typ="safe", pure=True).parse(text)))
    try:
        return [document for document in builder.documents() if document[0] is not None]
    except YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        raise InputError(
            f"{shown(path)}:{mark.line + 1 if mark else builder.line}: not YAML: {problem}. "
            "Indent with spaces, and quote text that holds a colon."
        ) from None
    except ValueError as error:
        raise InputError(f"{shown(path)}:{builder.line}: {error}.") from None
