"""Finds the long values in records and in what holds records, and tells which of them are equal.

Every sample of a case has the case's inputs, and many have the same answer or tool results.
"""

import hashlib
from collections.abc import Hashable, Iterator
from functools import cache
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic_core import to_json

SHORTEST_LONG_VALUE = 1000
"""A value is long from this many characters on, or this many bytes of JSON if it is no text."""

# These fields hold users' and models' own values. Of equal values, the first listed is kept.
_VALUE_FIELDS = (
    "prompt",
    "vars",
    "current_config",
    "generated_config",
    "reply",
    "correction_prompt",
    "retrieved",
    "arguments",
    "result",
)
# These fields lead to those: each holds a model, or a list or a dict of such.
_HOLDING_FIELDS = (
    "suites",
    "cases",
    "samples",
    "redraws",
    "of_old_prompt",
    "late",
    "records",
    "turns",
    "self_correction",
    "history",
    "steps",
    "tool_calls",
    "at_ref",
)

Steps = tuple[str | int, ...]
"""These field names, keys and indexes lead from a model to a value inside it."""


class Field(NamedTuple):
    """One field of one model holds a value of a user's or a model's."""

    owner: BaseModel
    name: str
    steps: Steps

    @property
    def value(self) -> Any:
        """The field holds this."""
        return getattr(self.owner, self.name)


def value_fields(holder: Any, steps: Steps = ()) -> Iterator[Field]:
    """Yields the fields in `holder` whose values may be long, with a case's messages last."""
    if isinstance(holder, list):
        for index, item in enumerate(holder):
            yield from value_fields(item, (*steps, index))
    elif isinstance(holder, dict):
        for key, item in holder.items():
            yield from value_fields(item, (*steps, key))
    else:
        holder_type: type = type(holder)
        for name in _fields_to_visit(holder_type):
            value = getattr(holder, name)
            if name in _HOLDING_FIELDS:
                if value:
                    yield from value_fields(value, (*steps, name))
            elif may_be_long(value):
                yield Field(holder, name, (*steps, name))


@cache
def _fields_to_visit(holder_type: type) -> list[str]:
    if not issubclass(holder_type, BaseModel):
        return []
    names = (*_VALUE_FIELDS, *_HOLDING_FIELDS, "messages")
    return [name for name in names if name in holder_type.model_fields]


def may_be_long(value: Any) -> bool:
    """Says, without writing a value out, whether it is worth measuring."""
    if isinstance(value, str):
        return len(value) >= SHORTEST_LONG_VALUE
    return isinstance(value, dict | list) and bool(value)


class Measure(NamedTuple):
    """A value has this length. Two have the same `likeness` only if their JSON is the same."""

    length: int
    likeness: Hashable


def measure(value: Any) -> Measure:
    """Measures a value. Python's `==` would not do for the likeness, since it takes 1 for true."""
    if isinstance(value, str):
        return Measure(len(value), value)
    text = to_json(value)
    is_long = len(text) >= SHORTEST_LONG_VALUE
    return Measure(len(text), hashlib.sha256(text).digest() if is_long else text)


class ValuePool:
    """Makes finished records share their equal long values, so that memory holds each once."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, Any] = {}

    def share(self, record: BaseModel) -> None:
        """Replaces each long value of a record with an equal one that came earlier, if any did."""
        for field in value_fields(record):
            if field.name == "vars" or field.steps == ("current_config",):
                continue  # These are the case's own, which its samples share from the start.
            length, likeness = measure(field.value)
            if length >= SHORTEST_LONG_VALUE:
                setattr(field.owner, field.name, self._kept.setdefault(likeness, field.value))
