"""Loads suites, and makes their files pytest collectors."""

from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from .._gating.gated_suite import GatedSuite
from .._results.text.parts import printable
from .._suite.contents import Contents
from .._suite.layout import BASELINE_FILE, SETTINGS_FILE
from .._suite.own_code import check_no_shared_names
from .._suite.suite import Suite
from .._util.errors import InputError
from . import flags, internals
from .items import CaseItem, FunctionFinder, OutcomeOf
from .only_cases import is_sure_to_run_whole


class Suites:
    """Loads each suite once, whichever of its files pytest meets first."""

    def __init__(
        self,
        config: pytest.Config,
        suite_folder: Callable[[Path], Path | None],
        outcome_of: OutcomeOf,
    ) -> None:
        self.collected: dict[GatedSuite, int] = {}
        """For every suite of which pytest collected a file, this counts the unreadable ones."""
        self._config = config
        self._suite_folder = suite_folder
        self._outcome_of = outcome_of
        self._by_folder: dict[Path, list[GatedSuite] | InputError] = {}
        self._reported: set[InputError] = set()
        self.functions = FunctionFinder(self._first_variant_around)
        self._items: list[CaseItem] = []
        self._is_sure: bool | None = None
        self._first_case_in_folder: dict[object, CaseItem] = {}

    @property
    def had_errors(self) -> bool:
        """Says whether pytest was told of a suite or a case file that cannot be read."""
        return bool(self._reported) or any(self.collected.values())

    def _variants_around(self, path: Path) -> list[GatedSuite] | InputError:
        """Returns the suite that a path lies in, once for each variant, or why it cannot load."""
        folder = self._suite_folder(path.parent)
        assert folder is not None
        if folder not in self._by_folder:
            try:
                self._by_folder[folder] = self._load(folder)
            except InputError as error:
                self._by_folder[folder] = error
        return self._by_folder[folder]

    def _first_variant_around(self, path: Path) -> GatedSuite | InputError | None:
        if self._suite_folder(path.parent) is None:
            return None
        variants = self._variants_around(path)
        return variants if isinstance(variants, InputError) else variants[0]

    def complete(self) -> None:
        """Adds the test functions to their suites, now that all are known. Raises InputError."""
        for gated, entries_by_file in self.functions.found.items():
            self.collected.setdefault(gated, 0)
            gated.add_functions(entries_by_file)
        sound = [one for one in self._by_folder.values() if not isinstance(one, InputError)]
        check_no_shared_names([gated.suite for variants in sound for gated in variants])

    def forget_cases(self) -> None:
        """Drops all that was read of the cases, once the run is over."""
        for item in self._items:
            del item.entry
            vars(item).pop("info", None)
        for gated in self.collected:
            vars(gated).clear()

    def include(self, folder: Path) -> None:
        """Makes a suite part of the run, though pytest may have ignored it. Raises InputError."""
        variants = self._variants_around(folder / SETTINGS_FILE)
        if isinstance(variants, InputError):
            raise variants
        for gated in variants:
            self.collected.setdefault(gated, 0)

    def _load(self, folder: Path) -> list[GatedSuite]:
        config = self._config
        suites = [
            Suite(folder, config.rootpath, flags.overrides(config), variant)
            for variant in flags.variants(config)
        ]
        return [GatedSuite(suite, flags.gate_options(config)) for suite in suites]

    def _contents_around(self, path: Path) -> Contents | None:
        """Returns the files of the suite that a path lies in, or None if it cannot load."""
        variants = self._variants_around(path)
        if isinstance(variants, InputError):
            return None
        return variants[0].contents  # all variants have the same files

    def has_cases_in(self, folder: Path) -> bool:
        """Says whether a folder inside a suite holds a case file, readable or not."""
        contents = self._contents_around(folder)
        if contents is None:
            return False
        case_files = [*contents.files, *contents.errors]
        return any(path.is_relative_to(folder) for path in case_files)

    def is_named(self, folder: Path) -> bool:
        """Says whether the settings or a case name this folder, as they would a workspace."""
        contents = self._contents_around(folder)
        return contents is not None and folder in contents.named

    def collector(self, path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        """Returns the collector for a file inside a suite, or None if it is no case file."""
        contents = self._contents_around(path)
        is_ours = (
            path.name != BASELINE_FILE  # whichever other file pytest collects reports the fault
            if contents is None
            else path.name == SETTINGS_FILE or path in contents.files or path in contents.errors
        )
        if not is_ours:
            return None
        return SuiteFile.from_parent(parent, path=path, suites=self)

    def sure_to_run_around(self, path: Path) -> list[GatedSuite]:
        """Returns a path's suite under each variant, if all its cases are sound and will run."""
        variants = self._variants_around(path)
        if isinstance(variants, InputError):
            return []
        if self._is_sure is None:
            self._is_sure = all(map(_may_start_early, variants)) and self._runs_whole(variants[0])
        return variants if self._is_sure else []

    def _runs_whole(self, gated: GatedSuite) -> bool:
        config = self._config
        runs_here = flags.runs_tests(config) and not internals.is_xdist_worker(config)
        return runs_here and is_sure_to_run_whole(config, gated.suite.folder)

    def items(self, file: "SuiteFile") -> Iterator[CaseItem]:
        """Yields a file's cases under each variant, or raises the reason that it has none."""
        variants = self._variants_around(file.path)
        if isinstance(variants, InputError):
            if variants not in self._reported:  # once a suite, not once a file
                self._reported.add(variants)
                raise file.CollectError(printable(str(variants)))
            return

        for gated in variants:
            self.collected.setdefault(gated, 0)
        error = _first_error(variants, file.path)
        if file.path.name == SETTINGS_FILE:
            # pytest collects no dangling link, so the settings file reports those.
            faults = variants[0].contents.errors
            error = "\n".join(text for path, text in faults.items() if not path.is_file())
        if error:
            for gated in variants:
                self.collected[gated] += 1
            raise file.CollectError(printable(error))

        for gated in variants:
            for entry in gated.contents.files.get(file.path, []):
                neighbour = self._first_case_in_folder.get(file.parent)
                item = CaseItem.create(file, gated, entry, self._outcome_of, neighbour)
                self._first_case_in_folder.setdefault(file.parent, item)
                self._items.append(item)
                yield item


def _may_start_early(gated: GatedSuite) -> bool:
    """Users' code expects pytest's capture, and a run that observes files must see its imports."""
    is_plain = not (gated.runs_own_code or gated.options.observes or gated.judges_time)
    return is_plain and gated.suite.settings.run.ahead and not gated.contents.errors


def _first_error(variants: list[GatedSuite], path: Path) -> str | None:
    """Returns what is wrong with a case file, under the first variant that finds a fault."""
    for gated in variants:
        error = gated.contents.errors.get(path)
        if error:
            return error
    return None


class SuiteFile(pytest.Module):
    """Stands for a case file or a settings file in pytest's collection.

    It poses as an empty module, since a fixture of module scope fails under any other kind of file.
    """

    def __init__(self, *, suites: Suites, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._suites = suites
        self.obj = ModuleType(self.path.stem)
        self.obj.__file__ = str(self.path)

    def collect(self) -> Iterator[CaseItem]:
        """Yields the cases of this file."""
        return self._suites.items(self)
