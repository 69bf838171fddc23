"""Holds a suite that is about to be written, and notes on what could not be put into it."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Required, TypedDict

import tomli_w

from ..._util.files import write_new_files
from ..layout import SETTINGS_FILE

DEFAULT_MODEL = {"provider": "openai", "name": "gpt-5.4-mini"}


class DraftMessage(TypedDict):
    """A chat message, as a case file holds it."""

    role: str
    content: str


DraftAssertion = dict[str, Any]
"""An assertion, as a case file holds it. Its keys depend on its `type`."""


# A case, as a case file holds it. The class syntax could not name the key `assert`.
DraftCase = TypedDict(
    "DraftCase",
    {
        "id": Required[str],
        "description": str,
        "category": str,
        "tags": list[str],
        "prompt": str,
        "history": list[DraftMessage],
        "vars": dict[str, Any],
        "assert": list[DraftAssertion],
        "turns": list[dict[str, Any]],
        "skip": str,
    },
    total=False,
)


def slug(text: str) -> str:
    """Make a short lower-case name from text, fit for a case's id or a file's name."""
    return re.sub(r"[^\w.]+", "-", text.lower()).strip("-")[:60]


@dataclass
class Draft:
    """An imported suite. Its values are checked only once it is written and read as any other."""

    settings: dict[str, Any] = field(default_factory=dict)
    """The contents of genesis.toml."""
    files: dict[str, str] = field(default_factory=dict)
    """The text of the prompts and other files, by their paths in the suite's folder."""
    cases: list[DraftCase] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _times_asked: Counter[str] = field(default_factory=Counter)

    def note(self, text: str) -> None:
        """Tell the user of something that was left out or changed."""
        self.notes.append(text)

    def unique(self, name: str) -> str:
        """Return `name` the first time that it is asked for, and then `name-2`, `name-3`..."""
        self._times_asked[name] += 1
        times = self._times_asked[name]
        if times == 1:
            return name
        return self.unique(f"{name}-{times}")  # the numbered name may be taken too

    def write(self, folder: Path) -> None:
        """Write the suite into `folder`. If any of its files exists, raise an InputError."""
        files = dict(self.files)
        files[SETTINGS_FILE] = tomli_w.dumps(self.settings)
        files["cases.json"] = json.dumps(self.cases, indent=2, ensure_ascii=False) + "\n"
        write_new_files(folder, files)
