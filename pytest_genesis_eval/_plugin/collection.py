"""Case files as pytest collectors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from .._base.errors import InputError
from .._report.text import printable
from .._suite.contents import Contents, read_contents
from .._suite.layout import SETTINGS_FILE
from .._suite.suite import Suite
from .items import CaseItem
from .options import overrides
from .worker import Worker


@dataclass
class _Loaded:
    suite: Suite
    contents: Contents


class Suites:
    """Loads each suite once, whichever of its files pytest meets first."""

    def __init__(self, config: pytest.Config, folder_of: Callable[[Path], Path | None]) -> None:
        self._config = config
        self._folder_of = folder_of
        self._loaded: dict[Path, _Loaded | InputError] = {}
        self._reported: set[InputError] = set()
        self._worker = Worker(config)
        config.pluginmanager.register(self._worker, "genesis-worker")

    def _load(self, path: Path) -> _Loaded | InputError:
        folder = self._folder_of(path.parent)
        assert folder is not None
        if folder not in self._loaded:
            try:
                suite = Suite(folder, self._config.rootpath, overrides(self._config))
                self._loaded[folder] = _Loaded(suite, read_contents(suite))
            except InputError as error:
                self._loaded[folder] = error
        return self._loaded[folder]

    def has_cases_in(self, folder: Path) -> bool:
        loaded = self._load(folder)
        files = (
            ()
            if isinstance(loaded, InputError)
            else (*loaded.contents.files, *loaded.contents.errors)
        )
        return any(path.is_relative_to(folder) for path in files)

    def collector(self, path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        loaded = self._load(path)
        if isinstance(loaded, InputError) or path.name == SETTINGS_FILE:
            return SuiteFile.from_parent(parent, path=path, suites=self)
        is_case_file = path in loaded.contents.files or path in loaded.contents.errors
        return SuiteFile.from_parent(parent, path=path, suites=self) if is_case_file else None

    def items(self, file: "SuiteFile") -> Iterator[CaseItem]:
        loaded = self._load(file.path)
        if isinstance(loaded, InputError):
            if loaded not in self._reported:  # once a suite, not once a file
                self._reported.add(loaded)
                self._worker.collection_failed = True
                raise file.CollectError(printable(str(loaded)))
            return
        self._worker.suites[loaded.suite] = loaded.contents
        if error := loaded.contents.errors.get(file.path):
            self._worker.collection_failed = True
            self._worker.unreadable[loaded.suite] += 1
            raise file.CollectError(printable(error))
        for entry in loaded.contents.files.get(file.path, ()):
            yield CaseItem.create(file, loaded.suite, entry, self._worker.outcome_of)


class SuiteFile(pytest.File):
    def __init__(self, *, suites: Suites, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._suites = suites

    def collect(self) -> Iterator[CaseItem]:
        return self._suites.items(self)
