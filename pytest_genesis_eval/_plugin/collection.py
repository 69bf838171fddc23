"""Case files as pytest collectors, and the selection that comes of them."""

from collections import Counter
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from .._gate.loaded import LoadedSuite
from .._results.shards import ids_in_shard
from .._results.text.parts import printable
from .._suite.contents import Contents
from .._suite.layout import SETTINGS_FILE
from .._suite.suite import Suite
from .._util.errors import InputError
from .items import CaseItem
from .messages import Plan, SuitePlan
from .options import gate_options, overrides, runs_tests, shard, variants
from .worker import Worker


class Suites:
    """Loads each suite once, whichever of its files pytest meets first."""

    def __init__(self, config: pytest.Config, folder_of: Callable[[Path], Path | None]) -> None:
        self._config = config
        self._folder_of = folder_of
        self._loaded: dict[Path, list[LoadedSuite] | InputError] = {}
        self._reported: set[InputError] = set()
        self._unreadable: Counter[LoadedSuite] = Counter()
        """Has a key for every suite of which pytest collected a file."""
        self._first_in: dict[object, CaseItem] = {}
        self._sharded: set[LoadedSuite] = set()
        self._worker = Worker(config)
        config.pluginmanager.register(self, "genesis-suites")
        config.pluginmanager.register(self._worker, "genesis-worker")

    def _variants(self, path: Path) -> list[LoadedSuite] | InputError:
        folder, config = self._folder_of(path.parent), self._config
        assert folder is not None
        if folder not in self._loaded:
            try:
                suites = [
                    Suite(folder, config.rootpath, overrides(config), v) for v in variants(config)
                ]
                self._loaded[folder] = [
                    LoadedSuite(suite, gate_options(config)) for suite in suites
                ]
            except InputError as error:
                self._loaded[folder] = error
        return self._loaded[folder]

    def _contents(self, path: Path) -> Contents | None:
        """All variants have the same files."""
        loaded = self._variants(path)
        return None if isinstance(loaded, InputError) else loaded[0].contents

    def has_cases_in(self, folder: Path) -> bool:
        files = [*contents.files, *contents.errors] if (contents := self._contents(folder)) else []
        return any(path.is_relative_to(folder) for path in files)

    def is_named(self, folder: Path) -> bool:
        return (contents := self._contents(folder)) is not None and folder in contents.named

    def collector(self, path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        contents = self._contents(path)
        ours = (
            not contents
            or path.name == SETTINGS_FILE
            or path in contents.files
            or path in contents.errors
        )
        return SuiteFile.from_parent(parent, path=path, suites=self) if ours else None

    def items(self, file: "SuiteFile") -> Iterator[CaseItem]:
        all_loaded = self._variants(file.path)
        if isinstance(all_loaded, InputError):
            if all_loaded not in self._reported:  # once a suite, not once a file
                self._reported.add(all_loaded)
                raise file.CollectError(printable(str(all_loaded)))
            return
        error = next(filter(None, (one.contents.errors.get(file.path) for one in all_loaded)), None)
        for loaded in all_loaded:
            self._unreadable[loaded] += error is not None
        if error:
            raise file.CollectError(printable(error))
        for loaded in all_loaded:
            for entry in loaded.contents.files.get(file.path, ()):
                like = self._first_in.get(file.parent)
                item = CaseItem.create(file, loaded, entry, self._worker.outcome_of, like)
                self._first_in.setdefault(file.parent, item)
                yield item

    def _selected(self, items: list[pytest.Item]) -> dict[LoadedSuite, list[CaseItem]]:
        selected: dict[LoadedSuite, list[CaseItem]] = {loaded: [] for loaded in self._unreadable}
        for item in items:
            if isinstance(item, CaseItem):
                selected[item.loaded].append(item)
        # A suite whose cases were all deleted must still meet its gate.
        return {
            loaded: own
            for loaded, own in selected.items()
            if own or not loaded.contents.entries or loaded in self._sharded
        }

    def _keep_shard(self, items: list[pytest.Item]) -> None:
        if part := shard(self._config):
            selected = self._selected(items)
            self._sharded = set(selected)
            ids = {loaded: ids_in_shard(loaded.contents, part) for loaded in selected}
            others = {
                i for own in selected.values() for i in own if i.entry.task.id not in ids[i.loaded]
            }
            items[:] = [item for item in items if item not in others]
            self._config.hook.pytest_deselected(items=list(others))

    def _aborted(self, session: pytest.Session) -> bool:
        return bool(session.testsfailed) and not self._config.option.continue_on_collection_errors

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> Generator[None, None, None]:
        yield
        self._keep_shard(items)
        for loaded, own in self._selected(items).items():
            if (damage := loaded.gate.damage) and len(own) < loaded.size:
                self._reported.add(damage)
                report = pytest.CollectReport(
                    loaded.suite.name, "failed", printable(str(damage)), []
                )
                self._config.hook.pytest_collectreport(report=report)
        # Without workers a collection error ends the run; with them, cases would still be paid for.
        if hasattr(self._config, "workerinput") and self._aborted(session):
            items[:] = [item for item in items if not isinstance(item, CaseItem)]

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        aborted = self._aborted(session)
        selected = {} if aborted else self._selected(session.items)
        failed = self._reported or self._unreadable.total() or (aborted and self._unreadable)
        if runs_tests(self._config) and (selected or failed):
            suites = [
                SuitePlan(info=loaded.info(self._unreadable[loaded]), cases=[i.info for i in own])
                for loaded, own in selected.items()
            ]
            self._worker.start(
                session, Plan(suites=suites, collection_failed=bool(failed)), selected
            )


class SuiteFile(pytest.File):
    def __init__(self, *, suites: Suites, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._suites = suites

    def collect(self) -> Iterator[CaseItem]:
        return self._suites.items(self)
