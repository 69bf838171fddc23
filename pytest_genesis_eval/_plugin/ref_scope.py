"""Under a ref, a run answers for all under the paths that it was given, whatever its flags say."""

import os
from collections.abc import Collection, Iterator
from fnmatch import fnmatch
from functools import cached_property
from os.path import abspath, normpath
from pathlib import Path

import pytest

from .._gating.gated_suite import GatedSuite
from .._gating.ref.standard import gone_suite
from .._gating.ref.suites import Ref
from .._results.artifact import SuiteInfo
from .._suite.layout import SETTINGS_FILE
from .._util.errors import InputError
from .._util.files import shown


class Scope:
    """Holds the files and folders that pytest was asked to run. A node id is neither."""

    def __init__(self, config: pytest.Config, ref: Ref) -> None:
        start = config.invocation_params.dir
        names = [name for name in config.args if "::" not in name]
        self._paths = {Path(abspath(start / name)) for name in names}  # noqa: PTH100
        # pytest drops the entries of `testpaths` that match nothing, as a deleted suite's does.
        uses_testpaths = config.args_source == pytest.Config.ArgsSource.TESTPATHS
        self._patterns: list[str] = config.getini("testpaths") if uses_testpaths else []
        self._root = config.rootpath
        self._ref = ref

    def _holds(self, path: Path) -> bool:
        return not self._paths.isdisjoint((path, *path.parents))

    @cached_property
    def _folders_at_ref(self) -> list[Path]:
        """These folders under the given paths held a suite at the ref."""
        found = set()
        for path in sorted(self._paths):
            if not path.is_dir():
                continue
            for folder in self._ref.merge_base(path).suite_folders:
                if folder.is_relative_to(path) and not _is_hidden(folder.relative_to(path)):
                    found.add(folder)
        if self._patterns:
            found.update(
                filter(self._is_in_testpaths, self._ref.merge_base(self._root).suite_folders)
            )
        return sorted(found)

    def _is_in_testpaths(self, folder: Path) -> bool:
        patterns = [normpath(self._root / pattern) for pattern in self._patterns]
        return any(
            fnmatch(str(path), one) for path in (folder, *folder.parents) for one in patterns
        )

    def _folders_moved_along(self) -> Iterator[Path]:
        """Yields the ref's suites in a folder that has become one of the given paths."""
        for old, new in self._ref.moved.items():
            for old_parent, new_parent in zip(old.parents, new.parents, strict=False):
                if new_parent in self._paths and not old_parent.exists():
                    folders = self._ref.merge_base(new).suite_folders
                    yield from (folder for folder in folders if folder.is_relative_to(old_parent))

    def kept_suites(self) -> list[Path]:
        """Returns the folders under the given paths that held a suite at the ref, and still do."""
        return [folder for folder in self._folders_at_ref if (folder / SETTINGS_FILE).is_file()]

    def gone_suites(self, *, accept: bool) -> list[SuiteInfo]:
        """Describes the ref's suites under the given paths that were neither kept nor moved."""
        accounted_for = {*self.kept_suites(), *self._ref.moved}
        return [
            gone_suite(self._ref, folder, self._root, accept=accept)
            for folder in sorted({*self._folders_at_ref, *self._folders_moved_along()})
            if folder not in accounted_for
        ]

    def left_out(self, gated: GatedSuite, selected_ids: Collection[str]) -> list[str]:
        """Returns the suite's cases under the given paths that will not run, by their titles."""
        contents = gated.contents
        left_out = [
            shown(path)
            for path in (*contents.errors, *contents.uncollected_files)
            if self._holds(path)
        ]
        for path, entries in contents.files.items():
            if self._holds(path):
                left_out += [entry.title for entry in entries if entry.task.id not in selected_ids]
        return left_out


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") or part == "node_modules" for part in path.parts)


_SWITCHES = ("--genesis-accept", "--genesis-dry-run", "--genesis-update-baseline")
_FLAGS_WITH_A_VALUE = ("--genesis-set", "--genesis-shard", "--genesis-variant")
# With any of these, pytest runs no test and exits 0.
_FLAGS_THAT_ONLY_SHOW = (
    "--cache-show",
    "--co",
    "--collect-only",
    "--collectonly",
    "--fixtures",
    "--fixtures-per-test",
    "--funcargs",
    "--markers",
    "--setup-only",
    "--setup-plan",
    "--setuponly",
    "--setupplan",
    "--version",
    "-V",
)


def check_addopts_let_tests_run(config: pytest.Config) -> None:
    """Raises UsageError if a flag there keeps tests from running, and the user typed none such.

    Neither the ref nor a reviewer can allow that, since the run would have no verdict.
    """
    flags = _that_only_show(config.getini("addopts"))
    if flags and not _that_only_show(_typed(config)):
        raise pytest.UsageError(
            f"addopts has {flags[0]}, so no case would run and the gate would judge nothing. "
            "Remove it, and type it on the command line when you need it."
        )


def check_addopts(config: pytest.Config, ref: Ref) -> None:
    """Raises InputError for a new flag there that changes what is tested, unless it is accepted."""
    flags = list(_flags_in(config.getini("addopts")))
    if not flags or config.inipath is None or "--genesis-accept" in _typed(config):
        return
    at_ref = ref.merge_base(config.inipath.parent).text_of(config.inipath)
    for flag, value in flags:
        if flag not in at_ref or value not in at_ref:
            written = f"{flag} {value.partition('=')[0]}".strip()  # A value may hold a key.
            raise InputError(
                f"{config.inipath.name}: addopts has {written}, which it lacks at {ref.name}, so "
                "the gate would not test what is merged. Remove it, or have a reviewer accept it."
            )


def _typed(config: pytest.Config) -> list[str]:
    return [*map(str, config.invocation_params.args), *os.environ.get("PYTEST_ADDOPTS", "").split()]


def _that_only_show(words: list[str]) -> list[str]:
    return [word for word in words if word.partition("=")[0] in _FLAGS_THAT_ONLY_SHOW]


def _flags_in(words: list[str]) -> Iterator[tuple[str, str]]:
    for word, next_word in zip(words, [*words[1:], ""], strict=False):
        flag, equals, value = word.partition("=")
        if flag in _SWITCHES:
            yield flag, ""
        elif flag in _FLAGS_WITH_A_VALUE:
            yield flag, value if equals else next_word
