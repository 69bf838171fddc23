"""Replaces each `{$ref: "file#/pointer"}` in a config with what it points to."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ..._suite.layout import named_path
from ..._util.errors import InputError
from ..._util.files import shown
from ..._util.jsondata import MAX_DEPTH, TOO_DEEP
from .data import read_data

_MOST_VALUES = 2_000_000
# Under these keys stands a JSON Schema, whose own references stay for its validator.
_SCHEMA_KEYS = {"value", "parameters", "input_schema", "schema"}


def _at_pointer(document: Any, steps: list[str]) -> Any:
    """Returns the value that the steps lead to, or raises LookupError."""
    for step in steps:
        if isinstance(document, list) and step.isdecimal():
            document = document[int(step)]
        elif isinstance(document, dict):
            document = document[step]
        else:
            raise KeyError(step)
    return document


@dataclass
class References:
    """Resolves the references of one config, and of the files that they lead to."""

    path: Path
    config: dict[str, Any]
    used_keys: set[str] = field(default_factory=set)
    """A reference has pointed into each of these keys of the config."""
    _documents: dict[Path, Any] = field(default_factory=dict)
    _values_made: int = 0

    def resolved(self) -> dict[str, Any]:
        """Returns the config without references, or raises InputError."""
        self._documents[self.path] = self.config
        return dict(self._copy(self.config, self.path, depth=0, is_schema=False))

    def _copy(self, value: Any, file: Path, depth: int, is_schema: bool) -> Any:
        self._values_made += 1
        if depth > MAX_DEPTH:
            raise InputError(f"{shown(file)}: {TOO_DEEP}. Does a $ref lead back to itself?")
        if self._values_made > _MOST_VALUES:
            raise InputError(f"{shown(file)} comes to over {_MOST_VALUES:,} values. Split it.")
        if isinstance(value, list):
            return [self._copy(item, file, depth + 1, is_schema) for item in value]
        if not isinstance(value, dict):
            return value

        copy = {
            key: self._copy(item, file, depth + 1, is_schema or key in _SCHEMA_KEYS)
            for key, item in value.items()
        }
        reference = value.get("$ref")
        if not isinstance(reference, str):
            return copy
        try:
            target, its_file = self._target(reference, file)
        except LookupError:
            if is_schema:
                return copy
            raise InputError(
                f"{shown(file)}: the $ref {reference} points to nothing here. Correct it."
            ) from None
        target = self._copy(target, its_file, depth + 1, is_schema)
        del copy["$ref"]
        return target | copy if isinstance(target, dict) else target

    def _target(self, reference: str, file: Path) -> tuple[Any, Path]:
        """Returns what a reference in this file points to, and the file that it is in."""
        name, _, pointer = unquote(reference).removeprefix("file://").partition("#")
        if "://" in name or not (name or pointer):
            raise LookupError(reference)  # Nothing is fetched, and `#` is a schema's own root.
        if name:
            file = named_path(file.parent, name)
        if file not in self._documents:
            self._documents[file] = read_data(file)
        steps = [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]
        target = _at_pointer(self._documents[file], steps)
        if file == self.path:
            self.used_keys.update(steps[:1])
        return target, file
