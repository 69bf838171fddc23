"""Lists the changes from an earlier version of a suite, and makes the suite with any of them."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from os.path import relpath
from pathlib import Path

from rapidfuzz import fuzz, process

from .._gate.instructions import Versions
from .._gating.earlier import included_for
from .._gating.places import Place, Sources
from .._results.instruction_changes import which_prompt
from .._suite.layout import SETTINGS_FILE, named_path
from .._suite.suite import Suite
from .._suite.task import Task
from .._suite.written_suite import WrittenSuite
from .._util.errors import InputError
from .._util.files import read_text
from .edits import Edit, EditedFile, EditedSettings
from .request_edits import EditedPrompt

MOST_CHANGES = 500
_MOST_CANDIDATES = 5
_LEAST_LIKENESS_OF_A_MOVE = 80
_JSON_FILES = ("examples", "tools")
_TEMPLATES = ("system", "user", "correction")

Change = tuple[Edit, ...]
"""A change is one edit, or several that make no sense apart, such as both ends of a move."""


class Changes:
    """Holds what differs between two versions of a suite's prompts, tools and model."""

    def __init__(
        self, earlier: WrittenSuite, suite: Suite, tasks: Sequence[Task], sent: Sequence[Versions]
    ) -> None:
        """The `tasks` show which files a var includes. An application has `sent` these prompts."""
        self._suite = suite
        self._settings = EditedSettings(
            suite.folder / SETTINGS_FILE, earlier.settings, suite.settings, suite.variant
        )
        self._only_earlier: dict[Path, str] = {}
        """These are the texts of files that only the earlier version uses."""
        self._files = [*self._named_files(earlier), *self._included_files(earlier, tasks)]
        edits = [edit for file in self._files for edit in file.edits]
        self.has_edited_files = bool(edits)
        self.listed: list[Change] = [*_with_moves_joined(edits), *map(tuple, self._settings.groups)]
        self._prompts = [EditedPrompt(one, which_prompt(one, sent)) for one in sent]
        for prompt in self._prompts:
            self.listed += [*_with_moves_joined(prompt.edits), *prompt.setting_groups]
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
        texts = self._only_earlier | {
            file.path: file.text(undone) for file in self._files if file.path
        }
        altered = self._suite.altered(
            self._settings.settings(undone),
            lambda path: texts[path] if path in texts else read_text(path),
        )
        return altered.rewritten([prompt.rewrite(undone) for prompt in self._prompts])

    def place_of(self, edit: Edit, edited_lines: Callable[[], Sources]) -> Place | str:
        """Returns an edit's file and line, or failing that, the name of its part of a request."""
        if edit.path:
            return Place(edit.path, edit.first_changed_line)
        prompt = next(one for one in self._prompts if edit in one.part_of)
        places = prompt.places_of(edit, edited_lines())
        hint = f" (perhaps at {' or '.join(map(str, places[:_MOST_CANDIDATES]))})" if places else ""
        return places[0] if len(places) == 1 else prompt.part_of[edit] + hint

    def join_dependent(self, tasks: Sequence[Task]) -> None:
        """Makes one change of those that cannot stand apart, such as an `if` and its `endif`."""
        everything = set(range(len(self.listed)))
        # Each try compiles the whole prompt, and no rewording of plain text decides how it ends.
        plain = {edit for file in self._files for edit in file.edits if _is_rewording(edit)}
        deciding = frozenset(at for at in everything if not plain.issuperset(self.listed[at]))
        renders = cache(lambda kept: self._renders(kept, tasks))

        def stands_apart(positions: set[int]) -> bool:
            return renders(deciding & positions) and renders(deciding - positions)

        groups: list[list[int]] = []
        waiting: list[int] = []
        for position in sorted(everything):
            if stands_apart({position}):
                groups.append([position])
                continue
            waiting.append(position)
            if stands_apart(set(waiting)):
                groups.append(waiting)
                waiting = []
        if waiting:
            groups.append(waiting)
        self.listed = [
            tuple(edit for position in group for edit in self.listed[position]) for group in groups
        ]

    def _renders(self, kept: Collection[int], tasks: Sequence[Task]) -> bool:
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

    def _included_files(self, earlier: WrittenSuite, tasks: Sequence[Task]) -> Iterator[EditedFile]:
        folder = self._suite.folder
        by_name_then = _included_by_name(earlier, folder)
        by_name_now = _included_by_name(self._suite, folder)
        present = by_name_now | included_for(self._suite, tasks)
        self._only_earlier |= {
            path: text for path, text in by_name_then.items() if path not in present
        }
        for path, text in present.items():
            earlier_path = earlier.folder / relpath(path, folder)
            if earlier_path.is_file():
                yield EditedFile(path, read_text(earlier_path), text)
            elif path in by_name_now and earlier.prompts.files().is_whole:
                yield EditedFile(path, "", text)
            # Any other file may be a generated one, which git lacks and both versions use.


def _is_rewording(edit: Edit) -> bool:
    return all(text.strip() and "{" not in text for text in (edit.old, edit.new))


def _included_by_name(suite: WrittenSuite, folder: Path) -> dict[Path, str]:
    return {
        named_path(folder, name): text
        for name, text in suite.prompts.files().texts.items()
        if name not in suite.prompts.file_names
    }


def _with_moves_joined(edits: list[Edit]) -> list[Change]:
    """Makes one change of a text's deletion and its insertion, perhaps reworded, elsewhere."""
    deletions = {edit: edit.old.strip() for edit in edits if not edit.new.strip()}
    insertions = [edit for edit in edits if edit.new.strip() and not edit.old.strip()]
    source_of: dict[Edit, Edit] = {}
    # What only moved is paired first, so that a look-alike cannot take its place.
    for least in (100, _LEAST_LIKENESS_OF_A_MOVE):
        for edit in insertions:
            if edit in source_of:
                continue
            best = process.extractOne(
                edit.new.strip(), deletions, scorer=fuzz.ratio, score_cutoff=least
            )
            if best is not None:
                source_of[edit] = best[2]
                del deletions[best[2]]
    sources = set(source_of.values())
    return [
        (edit, source_of[edit]) if edit in source_of else (edit,)
        for edit in edits
        if edit not in sources
    ]
