"""Under a ref, a run answers for all under the paths that it was given, whatever its flags say."""

import os
from collections.abc import Collection, Iterator
from fnmatch import fnmatch
from functools import cached_property
from os.path import abspath, normpath
from pathlib import Path

import pytest

from .._gating.gated_suite import GatedSuite
from .._gating.ref.pytest_settings import pytest_settings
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
        self._files_of_node_ids = {
            Path(normpath(start / name.partition("::")[0])) for name in config.args if "::" in name
        }
        self._paths = {Path(abspath(start / name)) for name in names}  # noqa: PTH100
        # pytest drops the entries of `testpaths` that match nothing, as a deleted suite's does.
        uses_testpaths = config.args_source == pytest.Config.ArgsSource.TESTPATHS
        testpaths = config.getini("testpaths") if uses_testpaths else []
        self._root = config.rootpath
        self._patterns = [normpath(self._root / pattern) for pattern in testpaths]
        self._patterns_at_ref = _patterns_at_ref(config, ref)
        self._ref = ref

    def _holds(self, path: Path) -> bool:
        is_given = not self._paths.isdisjoint((path, *path.parents))
        return is_given or _matches(path, self._patterns_at_ref)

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
        if self._patterns or self._patterns_at_ref:
            folders = self._ref.merge_base(self._root).suite_folders
            found.update(filter(self._is_in_testpaths, folders))
        return sorted(found)

    def _is_in_testpaths(self, folder: Path) -> bool:
        if _matches(folder, self._patterns):
            return True
        if any(Path(pattern).is_relative_to(folder) for pattern in self._patterns_at_ref):
            return True
        is_hidden = folder.is_relative_to(self._root) and _is_hidden(folder.relative_to(self._root))
        return _matches(folder, self._patterns_at_ref) and not is_hidden

    def _is_reached(self, folder: Path) -> bool:
        """Says whether the given paths lead to any part of a suite."""
        paths = self._paths | self._files_of_node_ids
        return any(folder.is_relative_to(path) or path.is_relative_to(folder) for path in paths)

    def _folders_moved_along(self) -> Iterator[Path]:
        """Yields the ref's suites in a folder that has become one of the given paths."""
        for old, new in self._ref.moved.items():
            for old_parent, new_parent in zip(old.parents, new.parents, strict=False):
                if new_parent in self._paths and not old_parent.exists():
                    folders = self._ref.merge_base(new).suite_folders
                    yield from (folder for folder in folders if folder.is_relative_to(old_parent))

    def kept_suites(self) -> list[Path]:
        """Returns the folders under the given paths that held a suite at the ref, and still do."""
        return [
            folder
            for folder in self._folders_at_ref
            if (folder / SETTINGS_FILE).is_file() and self._is_reached(folder)
        ]

    def gone_suites(self, *, accept: bool) -> list[SuiteInfo]:
        """Describes the ref's suites that were deleted, or that the paths no longer reach."""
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


def _patterns_at_ref(config: pytest.Config, ref: Ref) -> list[str]:
    """Returns what the same command ran at the ref, if the branch's settings may narrow that."""
    is_given = config.args_source == pytest.Config.ArgsSource.ARGS
    if is_given and not set(config.args).isdisjoint(_typed(config)):
        return []
    start = config.invocation_params.dir
    named = config.inipath if config.option.inifilename else None
    then = pytest_settings(ref.merge_base(start), start, named)
    if (list(then.testpaths), list(then.addopts)) == (
        config.getini("testpaths"),
        config.getini("addopts"),
    ):
        return []
    # Only a word that follows no flag, or that still is a path, is surely no flag's value.
    in_addopts = [
        word
        for before, word in zip(["", *then.addopts], then.addopts, strict=False)
        if word in config.args or not (word.startswith("-") or before.startswith("-"))
    ]
    testpaths = then.testpaths if then.folder == start else []
    return [normpath(start / pattern) for pattern in in_addopts or testpaths or ["."]]


def _matches(path: Path, patterns: Collection[str]) -> bool:
    return any(fnmatch(str(one), pattern) for one in (path, *path.parents) for pattern in patterns)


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
                "the gate would not test what is merged. No label accepts this. Remove it, and "
                "put a setting in genesis.toml, or a flag in the command that runs pytest."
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
