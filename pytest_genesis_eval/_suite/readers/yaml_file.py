"""Reads YAML as JSON data, and finds the line on which each case starts.

Of unquoted scalars, only what JSON would also read as a number is one: `007` and `no` are text.
"""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from ..._util.errors import InputError
from ..._util.files import MAX_FILE_BYTES, shown
from ..._util.jsondata import MAX_DEPTH, TOO_DEEP, check_depth, dump, parse

# The keys that lead from a document's top to a node. A step into a list, or to a key, is "".
_Location = tuple[str, ...]
_CASE_LIST_LOCATIONS = ((), ("cases",))
_STRING_TAG = "tag:yaml.org,2002:str"
# What each node counts for, beside its text, towards the limit on a file's size.
_BYTES_PER_NODE = 20

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,300})(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
# Under these keys, `1.10` or `True` would reach the model, or a text check, as something else.
_TEXT_KEYS = {"id", "prompt", "category", "description", "tags", "content", "value"}


class _Anchored(NamedTuple):
    """A node that an alias may repeat, and the size that each repetition adds."""

    node: Any
    size: int


def _line_of(event: events.Event) -> int:
    return int(event.start_mark.line) + 1


class _Builder:
    """Builds documents from a YAML parser's events. What JSON cannot hold raises ValueError."""

    def __init__(self, stream: Iterator[events.Event]) -> None:
        self._events = stream
        self._anchors: dict[str, _Anchored] = {}
        self._expanded_size = 0
        self._case_lines: list[int] = []
        self.line = 1
        """The line of the node that was begun last, for error messages."""

    def documents(self) -> Iterator[tuple[Any, list[int]]]:
        """Yield each document with the lines of its cases, or else with its own first line."""
        for event in self._events:
            if not isinstance(event, events.NodeEvent):
                continue
            self._case_lines = []
            document = self._node(event, ())
            check_depth(document)  # aliases can nest it deeper than it is written
            yield _resolve_document(document), self._case_lines or [_line_of(event)]

    def _children(self) -> Iterator[events.Event]:
        """Yield the first event of each node, up to the end of the list or mapping being read."""
        for event in self._events:
            if isinstance(event, events.CollectionEndEvent):
                return
            yield event

    def _node(self, event: Any, location: _Location) -> Any:
        """Build the node that `event` begins, using up the events of everything inside it."""
        self.line = _line_of(event)
        if len(location) > MAX_DEPTH:
            raise ValueError(TOO_DEEP)
        if isinstance(event, events.AliasEvent):
            return self._alias(event.anchor)
        if event.tag not in (None, _STRING_TAG):
            raise ValueError(f"the tag {event.tag} is not supported. Quote text that starts with !")

        size_before = self._expanded_size
        self._expanded_size += _BYTES_PER_NODE
        node: Any
        if isinstance(event, events.ScalarEvent):
            node = self._scalar(event)
        elif isinstance(event, events.SequenceStartEvent):
            node = self._sequence(location)
        else:
            node = self._mapping(location)
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(node, self._expanded_size - size_before)
        return node

    def _alias(self, name: str) -> Any:
        if name not in self._anchors:
            raise ValueError(f"*{name} names no anchor. Quote text that starts with *")
        anchored = self._anchors[name]
        self._expanded_size += anchored.size
        if self._expanded_size > MAX_FILE_BYTES:
            raise ValueError("its aliases make it larger than the limit of 50 MB")
        return anchored.node

    def _scalar(self, event: events.ScalarEvent) -> str:
        text: str = event.value
        self._expanded_size += len(text)
        text.encode()  # refuses half of a surrogate pair
        if event.style or event.tag:
            return text
        return _Unquoted(text)

    def _sequence(self, location: _Location) -> list[Any]:
        items = []
        for event in self._children():
            if location in _CASE_LIST_LOCATIONS:
                self._case_lines.append(_line_of(event))
            items.append(self._node(event, (*location, "")))
        return items

    def _mapping(self, location: _Location) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for event in self._children():
            key = self._node(event, (*location, ""))
            if not isinstance(key, str):
                raise ValueError("a key must be text. Quote a value that starts with {{")
            if key in mapping:
                raise ValueError(f"the key {key!r} is repeated")
            mapping[str(key)] = self._node(next(self._events), (*location, key))
        return _with_merged_keys(mapping)


def _with_merged_keys(mapping: dict[str, Any]) -> dict[str, Any]:
    """Replace a `<<` key with what it inherits. Its own keys win, and then the earlier parent's."""
    parents = mapping.pop("<<", [])
    if not isinstance(parents, list):
        parents = [parents]
    for parent in parents:
        if not isinstance(parent, dict):
            raise ValueError("<< can only merge a mapping")
        mapping = parent | mapping
    return mapping


def read_yaml_documents(text: str, path: Path) -> list[tuple[Any, list[int]]]:
    """Return each document that is not empty, with the line of each case in it.

    A document's cases are the items of its top list or of its `cases`, or else the whole of it.
    """
    builder = _Builder(iter(YAML(typ="safe", pure=True).parse(text)))
    try:
        return [(data, lines) for data, lines in builder.documents() if data is not None]
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else builder.line
        problem = getattr(error, "problem", error)
        raise InputError(
            f"{shown(path)}:{line}: not YAML: {problem}. "
            "Indent with spaces, and quote text that holds a colon."
        ) from None
    except ValueError as error:
        raise InputError(f"{shown(path)}:{builder.line}: {error}.") from None


class _Unquoted(str):
    """An unquoted scalar, whose meaning depends on where it stands."""


def _resolve_document(document: Any) -> Any:
    """Resolve the scalars of a whole document. A dataset's version `1.10` is not `1.1`."""
    resolved = _resolve_scalars(document)
    if isinstance(document, dict) and "cases" in document and "version" in document:
        resolved["version"] = _resolve_scalars(document["version"], keep_spelling=True)
    return resolved


def _resolve_scalars(node: Any, *, keep_spelling: bool = False, is_vars: bool = False) -> Any:
    """Return a copy of `node` in which every `_Unquoted` is text, a number, a boolean or None.

    With `keep_spelling`, a scalar stays text unless JSON would write its value in the same way.
    `is_vars` says that `node` is a case's vars, which all keep their spelling.
    """
    if isinstance(node, dict):
        resolved = {}
        for key, value in node.items():
            is_text = is_vars or _holds_text(key, node)
            resolved[key] = _resolve_scalars(value, keep_spelling=is_text, is_vars=key == "vars")
        return resolved
    if isinstance(node, list):
        return [_resolve_scalars(item, keep_spelling=keep_spelling) for item in node]
    if isinstance(node, _Unquoted):
        return _scalar_value(str(node), keep_spelling)
    return node


def _holds_text(key: str, mapping: dict[str, Any]) -> bool:
    if key == "value" and "path" in mapping:
        return False  # it is compared with JSON at that path, and not with the answer's text
    return key in _TEXT_KEYS


def _scalar_value(text: str, keep_spelling: bool) -> Any:
    if _NUMBER.fullmatch(text) and math.isfinite(float(text)):
        value = parse(text)
    else:
        value = _WORDS.get(text.lower(), text)
    if keep_spelling and text and dump(value) != text:
        return text
    return value
