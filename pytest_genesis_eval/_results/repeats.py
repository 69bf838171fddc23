"""Writes JSON in which a long value stands only once, and reads it back whole.

The value stays in the first place that has it. Each later place lacks its key, and a list
`repeats` at the end of the document says where the value goes.
"""

from collections.abc import Hashable, Iterator
from typing import Any, TypeVar

from pydantic import BaseModel
from pydantic.alias_generators import to_camel
from pydantic_core import from_json

from .._records.long_values import (
    SHORTEST_LONG_VALUE,
    Field,
    Measure,
    Steps,
    may_be_long,
    measure,
    value_fields,
)
from .._util.formats import Stored
from .._util.jsondata import brief

ModelT = TypeVar("ModelT", bound=BaseModel)
JsonSteps = list[str | int]


class Repeat(Stored):
    """One value belongs in several places, each given as the keys and indexes that lead to it."""

    of: JsonSteps
    """The value stands here."""
    at: list[JsonSteps]
    """It was left out of these places."""


class Repeats:
    """Finds the long values that a model holds more than once."""

    def __init__(self, model: BaseModel) -> None:
        self.length = 0
        """The later copies of all the values are this long together."""
        self._model = model
        self._first_places: dict[Hashable, Steps] = {}
        self._later_places: dict[Steps, list[Steps]] = {}
        self._measures: dict[Hashable, Measure] = {}
        for field in value_fields(model):
            if not self._note(field.steps, field.value):
                for steps, part in _parts_of(field):
                    self._note(steps, part)

    def _note(self, steps: Steps, value: Any) -> bool:
        """Notes a value's place, and says whether that is a repeat."""
        if not may_be_long(value):
            return False
        length, likeness = self._measure(value)
        if length < SHORTEST_LONG_VALUE or any(map(_is_special, steps)):
            return False
        first_place = self._first_places.setdefault(likeness, steps)
        if first_place == steps:
            return False
        self._later_places.setdefault(first_place, []).append(steps)
        self.length += length
        return True

    def _measure(self, value: Any) -> Measure:
        """Measures each long object only once, however many samples hold it."""
        identity: Hashable = id(value)
        if isinstance(value, dict):  # Each record has a dict of its own around the same vars.
            identity = (tuple(value), tuple(map(id, value.values())))
        found = self._measures.get(identity) or measure(value)
        if found.length >= SHORTEST_LONG_VALUE:
            self._measures[identity] = found
        return found

    def compact_json(self, *, ensure_ascii: bool = False, **changed_fields: Any) -> str:
        """Returns the model's JSON without the later copies, and with the list of them."""
        model = self._model.model_copy(update=changed_fields)
        text = model.model_dump_json(exclude=self._left_out(), ensure_ascii=ensure_ascii)
        listed = ",".join(one.model_dump_json(ensure_ascii=ensure_ascii) for one in self._listed())
        return f'{text.removesuffix("}")},"repeats":[{listed}]}}'

    def _left_out(self) -> dict[Any, Any]:
        """Returns the later places as the tree that pydantic's `exclude` takes."""
        tree: dict[Any, Any] = {}
        for places in self._later_places.values():
            for *way, last in places:
                branch = tree
                for step in way:
                    branch = branch.setdefault(step, {})
                branch[last] = True
        return tree

    def _listed(self) -> Iterator[Repeat]:
        for first, later in self._later_places.items():
            yield Repeat(of=self._in_json(first), at=[self._in_json(steps) for steps in later])

    def _in_json(self, steps: Steps) -> JsonSteps:
        """Turns the steps through the model into the steps through its JSON."""
        json_steps: JsonSteps = []
        holder: Any = self._model
        for step in steps:
            if isinstance(holder, BaseModel):
                json_steps.append(to_camel(str(step)))
                holder = getattr(holder, str(step))
            else:
                json_steps.append(str(step) if isinstance(holder, dict) else step)
                holder = holder[step]
        return json_steps


def _is_special(step: str | int) -> bool:
    """To pydantic, `__all__` stands for every key, and JavaScript cannot assign `__proto__`."""
    return step in ("__all__", "__proto__")


def _parts_of(field: Field) -> Iterator[tuple[Steps, Any]]:
    """Yields each var and each message's text, which cases that differ may have in common."""
    if field.name == "vars":
        for name, value in field.value.items():
            yield (*field.steps, name), value
    elif field.name == "messages":
        for index, message in enumerate(field.value):
            yield (*field.steps, index, "content"), message.get("content")


def put_back(document: dict[str, Any]) -> None:
    """Makes a parsed document whole, without copying any value, or raises ValueError."""
    repeats = document.pop("repeats", [])
    if not isinstance(repeats, list):
        raise ValueError("its `repeats` are no list")
    for repeat in repeats:
        try:
            value = _follow(document, repeat["of"])
            for *way, key in repeat["at"]:
                _follow(document, way)[key] = value
        except (LookupError, TypeError, ValueError):
            raise ValueError(f"the repeat {brief(repeat)} names a place that it lacks") from None


def _follow(document: Any, steps: JsonSteps) -> Any:
    for step in steps:
        document = document[step]
    return document


def packed(model: BaseModel) -> str:
    """Returns a model as ASCII JSON for another process, or for a page, without its repeats."""
    repeats = Repeats(model)
    if repeats.length:
        return repeats.compact_json(ensure_ascii=True)
    return model.model_dump_json(ensure_ascii=True)


def unpacked(model_type: type[ModelT], text: str) -> ModelT:
    """Reads what `packed` wrote. The places of a repeat then share one value in memory."""
    if '"repeats":' not in text:  # Most have none, and this way is quicker.
        return model_type.model_validate_json(text)
    document = from_json(text)
    put_back(document)
    return model_type.model_validate(document)
