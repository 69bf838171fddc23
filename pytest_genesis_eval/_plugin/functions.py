"""Makes the test functions that take the `genesis` fixture cases of their suites."""

from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from os.path import relpath
from pathlib import Path

import pytest

from .._gate.run_info import CaseInfo
from .._gating.loaded import LoadedSuite
from .._models.stand_in_keys import stand_in_keys
from .._results.text.parts import printable
from .._suite.contents import Entry
from .._suite.functions import (
    FIXTURE,
    NOT_IN_ITS_FILE,
    WrittenFunction,
    function_in_id,
    function_standard,
    function_task,
    read_functions,
)
from .._util.errors import InputError
from . import internals
from .items import CaseItem


@dataclass(eq=False)
class FunctionCase:
    """Stands beside a test function's item, with what a `CaseItem` has in itself."""

    item: pytest.Function
    loaded: LoadedSuite
    entry: Entry
    written: WrittenFunction

    @cached_property
    def info(self) -> CaseInfo:
        """Describes the case for the plan and for the artifact."""
        return self.loaded.case_info(self.entry, self.item.nodeid)


AnyCase = CaseItem | FunctionCase
_FUNCTION_CASE = pytest.StashKey[FunctionCase]()


def case_of(item: pytest.Item) -> AnyCase | None:
    """Returns the case that an item runs, or None if it is an ordinary test."""
    return item if isinstance(item, CaseItem) else item.stash.get(_FUNCTION_CASE, None)


class FunctionFinder:
    """Sees the tests of each module and class, before `-k`, `--lf` or a node id picks from them."""

    def __init__(self, suite_around: Callable[[Path], LoadedSuite | InputError | None]) -> None:
        self._suite_around = suite_around
        # pytest reports each class of a file apart, and one reading serves them all.
        self._functions_in = cache(read_functions)
        self.found: dict[LoadedSuite, dict[Path, list[Entry]]] = defaultdict(dict)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        """Notes the cases in a module or class of a suite. Its imports need no real keys."""
        holds_tests = isinstance(collector, pytest.Module | pytest.Class)
        is_python = holds_tests and collector.path.suffix == ".py"
        loaded = self._suite_around(collector.path) if is_python else None
        if loaded is None:
            return (yield)
        if isinstance(loaded, InputError):
            report = yield
            if any(map(_takes_the_fixture, report.result)):
                return pytest.CollectReport(collector.nodeid, "failed", printable(str(loaded)), [])
            return report

        if collector.path in loaded.contents.function_files:
            with stand_in_keys(loaded.suite.settings.model.key_variables):
                report = yield
            if report.passed and internals.was_imported(collector):
                self.found[loaded].setdefault(collector.path, [])
                _note_classes(loaded, collector, report.result)
        else:
            report = yield
        self._add(loaded, collector.path, report.result)
        return report

    def _add(self, loaded: LoadedSuite, path: Path, nodes: Sequence[object]) -> None:
        items = [
            one for one in nodes if isinstance(one, pytest.Function) and _takes_the_fixture(one)
        ]
        if not items:
            return
        suite = loaded.suite
        written = self._functions_in(path)
        entries = {entry.task.id: entry for entry in self.found[loaded].get(path, [])}
        for item in items:
            case_id = _id_in_suite(loaded, item)
            function = written.get(function_in_id(case_id), NOT_IN_ITS_FILE)
            standard = function_standard(case_id, function, internals.parameters(item))
            from_root = Path(relpath(path, suite.root)).as_posix()
            line = (item.location[1] or 0) + 1
            entries[case_id] = Entry(function_task(suite, case_id), from_root, line, standard, True)
            item.stash[_FUNCTION_CASE] = FunctionCase(item, loaded, entries[case_id], function)
            item.add_marker("genesis")
        self.found[loaded][path] = list(entries.values())


def _id_in_suite(loaded: LoadedSuite, node: pytest.Item | pytest.Collector) -> str:
    file = node.path.relative_to(loaded.suite.folder).as_posix()
    return f"{file}::{node.nodeid.partition('::')[2]}"


def _note_classes(loaded: LoadedSuite, parent: pytest.Collector, nodes: Sequence[object]) -> None:
    """Counts the classes among the nodes as uncollected, until each comes here as a `parent`."""
    uncollected = loaded.contents.uncollected_classes
    own_id = _id_in_suite(loaded, parent)
    uncollected[:] = [one for one in uncollected if one != own_id]
    uncollected += [_id_in_suite(loaded, one) for one in nodes if isinstance(one, pytest.Class)]


def _takes_the_fixture(node: object) -> bool:
    return isinstance(node, pytest.Function) and FIXTURE in internals.fixture_names(node)
