"""Splits the difference between two versions of an application's prompt into edits."""

import json
from collections.abc import Collection
from typing import Any

from .._gate.instructions import Versions, changed_settings
from .._gating.places import Place, Sources
from .._models.application.wiretap import Rewrite
from .._util.jsondata import dump
from .edits import Edit, EditedFile


class EditedPrompt:
    """Holds the edits of one prompt, and rewrites its requests with any of them undone."""

    def __init__(self, versions: Versions, which: str) -> None:
        """`which` tells the prompt from the application's others."""
        then, now = versions.then, versions.now
        self._now = now
        self._system = EditedFile(None, then.system, now.system)
        self._user = EditedFile(None, then.user, now.user)
        self._examples = _edited_list(then.examples, now.examples)
        self._tools = _edited_list(then.tools, now.tools)
        self._settings = {
            Edit(None, 0, _setting(name, old), _setting(name, new)): (name, old)
            for name, old, new in changed_settings(versions)
        }
        parts = {
            "system prompt": self._system.edits,
            "user's message": self._user.edits,
            "examples": self._examples.edits,
            "tools": self._tools.edits,
            "request": self._settings,
        }
        self.part_of = {
            edit: f"the {name}{which}" for name, edits in parts.items() for edit in edits
        }
        """This has each edit, with what messages call the part that it is in."""
        self.edits = [edit for edit in self.part_of if edit not in self._settings]

    @property
    def setting_groups(self) -> list[tuple[Edit, ...]]:
        """One model may refuse a parameter that the other needs, so those go with the model."""
        model = [edit for edit, (name, _) in self._settings.items() if name == "model"]
        if model:
            model += [edit for edit in self._settings if not (edit.old and edit.new)]
        groups = [tuple(model), *((edit,) for edit in self._settings if edit not in model)]
        return list(filter(None, groups))

    def rewrite(self, undone: Collection[Edit]) -> Rewrite:
        """Returns what takes these edits out of the prompt's requests."""

        def listed(file: EditedFile) -> list[Any] | None:
            is_touched = any(edit in undone for edit in file.edits)
            return json.loads(file.text(undone)) if is_touched else None

        settings = dict(old for edit, old in self._settings.items() if edit in undone)
        if (tools := listed(self._tools)) is not None:
            settings["tools"] = tools or None
        system, user = self._system.stretches(undone), self._user.stretches(undone)
        return Rewrite(self._now, system, user, listed(self._examples), settings)

    def places_of(self, edit: Edit, edited_lines: Sources) -> list[Place]:
        """Looks for an edit among the lines that have changed in the repository."""
        now = self._now
        prompt = f"{now.system}\n{now.user}\n{dump(now.tools)}"
        changed = edit.diff.split("\n")
        written = [line[1:] for line in changed if line.startswith("+") and line[1:].strip()]
        deleted = [line[1:] for line in changed if line.startswith("-")]
        texts = written or deleted
        # Code has its own name for a key of the request, but the same value.
        is_data = edit not in (*self._system.edits, *self._user.edits)
        values = [text.partition(": ")[2] for text in texts if is_data]
        for text in ["\n".join(texts), *sorted(values, key=len, reverse=True)]:
            new, old = (text, "\n".join(deleted)) if written else ("", text)
            if places := edited_lines.candidates(new, prompt, old):
                return places
        return []


def _edited_list(old: Any, new: Any) -> EditedFile:
    texts = (
        json.dumps(one if old != new else [], indent=1, ensure_ascii=False) for one in (old, new)
    )
    return EditedFile(None, *texts, is_json=True)


def _setting(name: str, value: Any) -> str:
    return "" if value is None else f"{name}: {json.dumps(value, indent=1, ensure_ascii=False)}"
