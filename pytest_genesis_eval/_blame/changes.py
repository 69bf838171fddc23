"""Finds a suite's earlier version, lists the changes since, and makes the suite with any."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from os.path import relpath
from pathlib import Path

from rapidfuzz import fuzz, process

from .._gate.baseline import Baseline
from .._gating.baseline_file import read_baseline
from .._gating.gated_suite import GatedSuite
from .._gating.own_standard import prompt_hash
from .._gating.ref.suites import Ref
from .._models.input_hashes import dependency_hashes
from .._models.settings import WithDependencies
from .._suite.layout import BASELINE_FILE, SETTINGS_FILE, named_path
from .._suite.suite import Suite
from .._suite.task import Task
from .._suite.written_suite import WrittenSuite, import_folders
from .._trials.prompt_files import included_for
from .._util.errors import InputError
from .._util.files import read_text
from .._util.git import git
from .edits import Edit, EditedFile, EditedSettings

_OVERRIDES_UNDER_TEST = ("prompt", "model.name", "model.params", "correction")
"""Other overrides of `[model]` may only say how to reach it, and then hold for both versions."""
MOST_CHANGES = 500
_LEAST_LIKENESS_OF_A_MOVE = 80
_JSON_FILES = ("examples", "tools")
_TEMPLATES = ("system", "user", "correction")

Change = tuple[Edit, ...]
"""A change is one edit, or several that make no sense apart, such as both ends of a move."""


@dataclass(frozen=True)
class Earlier:
    """The present suite is compared with this version."""

    name: str
    """Messages call it this, such as "main"."""
    written: WrittenSuite
    baseline: Baseline | None
    has_same_application: bool = True
    """The code and the files behind an application's answers are the present ones."""


def usual_ref(suite: Suite) -> str | None:
    """Returns the commit that last changed the baseline, or None if flags make the difference."""
    if suite.variant or any(map(_is_under_test, suite.overrides)):
        return None
    try:
        commit = git(suite.folder, "log", "-1", "--format=%h", "--", BASELINE_FILE)
    except InputError as error:
        raise InputError(
            f"there is no earlier version to compare with ({error}). "
            "Commit the suite to git, or name a variant with --variant."
        ) from None
    return commit or "HEAD"


def _is_under_test(override: str) -> bool:
    return override.strip().startswith(_OVERRIDES_UNDER_TEST)


def _not_under_test(overrides: Sequence[str]) -> list[str]:
    return [override for override in overrides if not _is_under_test(override)]


def without_flags(suite: Suite) -> Earlier:
    """Returns the suite without its variant, or if it has none, without its overrides."""
    if suite.variant:
        name = "the default variant"
        overrides = suite.overrides
    else:
        name = "the suite without --set"
        overrides = _not_under_test(suite.overrides)
    written = WrittenSuite(suite.folder, suite.root, overrides)
    return Earlier(name, written, read_baseline(suite.folder))


def at_ref(gated: GatedSuite, ref: Ref) -> Earlier:
    """Returns the suite at the merge base with a ref. It can be read until the ref is closed."""
    suite = gated.suite
    # Hashing the application notes its files, so that the copy of the ref has them too.
    application = _application_of(suite)
    included = included_for(suite, [entry.task for entry in gated.contents.entries])
    contents = replace(gated.contents, named={*gated.contents.named, *included})
    found = ref.counterpart(suite, contents)
    if found is None:
        raise InputError(f"{ref.name} does not have the suite {suite.name}. Name another --ref.")
    if found.written is None:
        raise InputError(f"the suite cannot be read at {ref.name}: {found.problem}")
    written = found.written
    if suite.variant or suite.overrides:
        written = _as_its_baseline_was_drawn(written, found.baseline, suite)
    return Earlier(ref.name, written, found.baseline, _application_of(written) == application)


def _as_its_baseline_was_drawn(
    written: WrittenSuite, baseline: Baseline | None, suite: Suite
) -> WrittenSuite:
    """Reads the ref's suite with those of the run's flags that its baseline was drawn with.

    A flag that the baseline lacks is one of the changes, since the gate compared with the baseline.
    """
    others = _not_under_test(suite.overrides)
    none_of_the_model = [one for one in others if not one.strip().startswith("model")]

    def read_with(*choices: Sequence[str], variant: str | None) -> Iterator[WrittenSuite]:
        for overrides in choices:
            with suppress(InputError):  # The ref may lack the variant, or a file that a flag names.
                yield WrittenSuite(
                    written.folder, written.root, overrides, variant, import_folders(suite.root)
                )

    for variant in dict.fromkeys([suite.variant, None]):
        for one in read_with(suite.overrides, others, none_of_the_model, variant=variant):
            if baseline and _prompt_hash_of(one, suite) == baseline.prompt_hash:
                return one
    return next(read_with(others, variant=None), written)


def _prompt_hash_of(written: WrittenSuite, suite: Suite) -> str | None:
    """Hashes the ref's prompt and model as a run would, or returns None if it cannot be run."""
    try:
        altered = suite.altered(
            written.settings, lambda path: read_text(written.folder / relpath(path, suite.folder))
        )
    except InputError:
        return None
    return prompt_hash(altered)


def _application_of(suite: WrittenSuite) -> list[object]:
    """Returns the hashes of what shapes the answers, other than the files of `[prompt]`."""
    model = suite.settings.model
    hashes: list[object] = [suite.sources.code.of(name) for name in model.code_names()]
    if isinstance(model, WithDependencies):
        names = [*suite.prompts.files().texts, *suite.settings.prompt.model_dump().values()]
        prompt_files = {named_path(suite.folder, name) for name in names if name}
        for name, file_hash in dependency_hashes(model.depends_on, suite.folder).items():
            if named_path(suite.folder, name) not in prompt_files:
                hashes.append((name, file_hash))
    return hashes


class Changes:
    """Holds what differs between two versions of a suite's prompts, tools and model."""

    def __init__(self, earlier: WrittenSuite, suite: Suite, tasks: Sequence[Task]) -> None:
        """The `tasks` show which files are included under a name that a var gives."""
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

        def stands_apart(positions: set[int]) -> bool:
            return self._renders(positions, tasks) and self._renders(everything - positions, tasks)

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
