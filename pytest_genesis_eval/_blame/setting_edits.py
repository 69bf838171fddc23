"""Splits the difference between two versions of a suite's settings into edits of single keys."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from .._suite.settings import Settings
from .._util.files import read_text
from .._util.secrets import redact
from .file_edits import Edit

_TABLES = ("prompt", "model", "correction", "agent")
# These shape no answer, or belong to the checks.
_IGNORED_KEYS = {"timeout", "retries", "price", "depends_on", "key_variables", "run_tool"}
# A model's name means nothing at another address, so these are only undone together.
_KEYS_OF_THE_ADDRESS = {"name", "base_url", "url", "api", "api_key_env", "headers", "recording_id"}
_MAY_HOLD_A_KEY = re.compile(r"url|header|api.?key|secret|password", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class SettingEdit(Edit):
    """One key of `genesis.toml` has another value."""

    key: tuple[str, ...]
    """This is its table and its name, and then its name in `params` if it is one of those."""


class EditedSettings:
    """Holds the edits of the settings that shape answers, and undoes any of them."""

    def __init__(self, path: Path, old: Settings, new: Settings, variant: str | None) -> None:
        self._path = path
        self._old = old
        self._new = new
        self._lines = read_text(path).split("\n")
        self._variant = variant
        edits = [self._edit(key) for key in self._changed_keys()]
        self._of_the_model = [edit for edit in edits if self._goes_with_the_model(edit)]
        self.groups = [[edit] for edit in edits if edit not in self._of_the_model]
        """The edits of one group can only be undone together."""
        if self._of_the_model:
            self.groups.append(self._of_the_model)

    def settings(self, undone: Collection[Edit]) -> Settings:
        """Returns the new settings, with the old values of these edits."""
        tables = {table: getattr(self._new, table) for table in _TABLES}
        keys = [edit.key for group in self.groups for edit in group if edit in undone]
        if ("model", "provider") in keys:
            tables["model"] = self._old.model
            keys = [key for key in keys if key[0] != "model"]
        for table, name, *_ in keys:
            if name == "params":
                value = self._params({key[2] for key in keys if key[1] == "params"})
            else:
                value = _value_at(self._old, (table, name))
            tables[table] = tables[table].model_copy(update={name: value})
        return self._new.model_copy(update=tables)

    def _params(self, undone_names: set[str]) -> dict[str, Any]:
        old = self._old.model.params
        kept = {
            name: value
            for name, value in self._new.model.params.items()
            if name in old or name not in undone_names
        }
        return kept | {name: value for name, value in old.items() if name in undone_names}

    def _changed_keys(self) -> Iterator[tuple[str, ...]]:
        for key in dict.fromkeys([*_keys_of(self._new), *_keys_of(self._old)]):
            old = _value_at(self._old, key)
            new = _value_at(self._new, key)
            # Two prompt files for the same purpose are compared by their texts.
            are_two_files = key[0] == "prompt" and old and new
            if _written(old) != _written(new) and not are_two_files:
                yield key

    def _goes_with_the_model(self, edit: SettingEdit) -> bool:
        if edit.key[0] != "model":
            return False
        old, new = self._old.model, self._new.model
        if old.provider != new.provider or edit.key[1] in _KEYS_OF_THE_ADDRESS:
            return True
        # One model may refuse a parameter that the other needs.
        came_or_went = not edit.old or not edit.new
        return old.name != new.name and edit.key[1] == "params" and came_or_went

    def _edit(self, key: tuple[str, ...]) -> SettingEdit:
        old = _shown(key, _value_at(self._old, key), "(the old value)")
        new = _shown(key, _value_at(self._new, key), "(the new value)")
        return SettingEdit(self._path, self._line_of(key), old, new, key)

    def _line_of(self, key: tuple[str, ...]) -> int:
        """Finds the line that sets a key, or else that of the nearest table around it."""
        names = [f"variants.{self._variant}", *key] if self._variant else list(key)
        found = 0
        for name in names:
            word = re.compile(rf"""^[^#]*(?<![\w-]){re.escape(name)}["']?\s*[=.\]]""")
            later = range(found, len(self._lines))
            found = next((index for index in later if word.search(self._lines[index])), found)
        return found + 1


def _keys_of(settings: Settings) -> Iterator[tuple[str, ...]]:
    for table in _TABLES:
        for name in type(getattr(settings, table)).model_fields:
            if name == "params":
                yield from ((table, name, param) for param in settings.model.params)
            elif name not in _IGNORED_KEYS:
                yield table, name


def _value_at(settings: Settings, key: tuple[str, ...]) -> Any:
    if key[1] == "params":
        return settings.model.params.get(key[2])
    return getattr(getattr(settings, key[0]), key[1], None)


def _written(value: Any) -> str:
    if value is None:
        return ""
    return json.dumps(to_jsonable_python(value), ensure_ascii=False)


def _shown(key: tuple[str, ...], value: Any, in_place_of_a_secret: str) -> str:
    written = _written(value)
    if not written:
        return ""
    dotted = ".".join(key)
    if _MAY_HOLD_A_KEY.search(dotted):
        written = in_place_of_a_secret
    return redact(f"{dotted} = {written}\n")
