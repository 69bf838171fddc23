"""Lists the changes from an earlier version of a suite, and makes the suite with any of them."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from ..._suite.layout import SETTINGS_FILE, named_path
from ..._suite.suite import Suite
from ..._suite.task import Task
from ..._suite.written_suite import WrittenSuite
from ..._util.errors import InputError
from ..._util.files import read_text
from .hunks import Edit, EditedFile
from .setting_edits import EditedSettings

MOST_CHANGES = 500
_JSON_FILES = ("examples", "tools")
_TEMPLATES = ("system", "user", "correction")

Change = tuple[Edit, ...]
"""A change is one edit, or several that make no sense apart, such as both ends of a move."""


class Changes:
    """Holds what differs between two versions of a suite's prompts, tools and model."""

    def __init__(self, earlier: WrittenSuite, suite: Suite) -> None:
        self._suite = suite
        self._settings = EditedSettings(
            suite.folder / SETTINGS_FILE, earlier.settings, suite.settings, suite.variant
        )
        self._only_earlier: dict[Path, str] = {}
        """These are the texts of files that only the earlier version uses."""
        self._files = [*self._named_files(earlier), *self._included_files(earlier)]
        edits = [edit for file in self._files for edit in file.edits]
        self.listed: list[Change] = [*_with_moves_joined(edits), *map(tuple, self._settings.groups)]
        if len(self.listed) > MOST_CHANGES:
            raise InputError(
                f"the prompt has {len(self.listed):,} changes, and the limit is {MOST_CHANGES}. "
                "Name a later commit with --ref."
            )

    def suite_with(self, kept: Collection[int]) -> Suite:
        """Makes the earlier version with the changes at these positions, or raises InputError."""
        undone = {
            edit
            for position, change in enumerate(self.listed)
            if position not in kept
            for edit in change
        }
        texts = self._only_earlier | {file.path: file.text(undone) for file in self._files}
        return self._suite.altered(
            self._settings.settings(undone),
            lambda path: texts[path] if path in texts else read_text(path),
        )

    def join_dependent(self, tasks: Sequence[Task]) -> None:
        """Makes one change of those that cannot stand apart, such as an `if` and its `endif`."""
        everything = set(range(len(self.listed)))
        dependent = [
            position
            for position in sorted(everything)
            if not self._renders({position}, tasks)
            or not self._renders(everything - {position}, tasks)
        ]
        if dependent:
            joined = tuple(edit for position in dependent for edit in self.listed[position])
            others = [self.listed[position] for position in sorted(everything - set(dependent))]
            self.listed = [joined, *others]

    def _renders(self, kept: set[int], tasks: Sequence[Task]) -> bool:
        try:
            altered = self.suite_with(kept)
            for task in tasks:
                altered.asking_again(task)
        except InputError:
            return False
        return True

    def _named_files(self, earlier: WrittenSuite) -> Iterator[EditedFile]:
        folder = self._suite.folder
        for purpose in (*_TEMPLATES, *_JSON_FILES):
            old_name = getattr(earlier.settings.prompt, purpose)
            new_name = getattr(self._suite.settings.prompt, purpose)
            if not old_name:
                continue
            old_text = read_text(named_path(earlier.folder, old_name))
            if new_name:
                path = named_path(folder, new_name)
                yield EditedFile(path, old_text, read_text(path), is_json=purpose in _JSON_FILES)
            else:
                self._only_earlier[named_path(folder, old_name)] = old_text

    def _included_files(self, earlier: WrittenSuite) -> Iterator[EditedFile]:
        present = self._suite.prompts.sources_by_name()
        for name, old_text in earlier.prompts.sources_by_name().items():
            if name in earlier.prompts.file_names:
                continue
            path = named_path(self._suite.folder, name)
            if name in present:
                yield EditedFile(path, old_text, present[name])
            else:
                self._only_earlier[path] = old_text


def _with_moves_joined(edits: list[Edit]) -> list[Change]:
    """Makes one change of a text's deletion and its insertion at another place."""
    deletions = {
        edit.old.strip(): edit for edit in edits if edit.old.strip() and not edit.new.strip()
    }
    source_of: dict[Edit, Edit] = {}
    for edit in edits:
        if not edit.old.strip() and edit.new.strip() in deletions:
            source_of[edit] = deletions.pop(edit.new.strip())
    sources = set(source_of.values())
    return [
        (edit, source_of[edit]) if edit in source_of else (edit,)
        for edit in edits
        if edit not in sources
    ]
