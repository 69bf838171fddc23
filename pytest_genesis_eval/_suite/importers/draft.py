"""A suite that is about to be written, and what could not be put into it."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomli_w

from ..._util.files import write_new_files
from ..layout import SETTINGS_FILE

DEFAULT_MODEL = {"provider": "openai", "name": "gpt-5.4-mini"}


def slug(text: str) -> str:
    return re.sub(r"[^\w.]+", "-", text.lower()).strip("-")[:60]


@dataclass
class Draft:
    settings: dict[str, Any] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    cases: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _names: Counter[str] = field(default_factory=Counter)

    def note(self, text: str) -> None:
        self.notes.append(text)

    def unique(self, name: str) -> str:
        self._names[name] += 1
        return name if self._names[name] == 1 else self.unique(f"{name}-{self._names[name]}")

    def write(self, folder: Path) -> None:
        cases = json.dumps(self.cases, indent=2, ensure_ascii=False) + "\n"
        ours = {SETTINGS_FILE: tomli_w.dumps(self.settings), "cases.json": cases}
        write_new_files(folder, self.files | ours)
