"""Makes each case a pytest item, and each test function that takes `genesis` a case."""

import re
from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from os.path import normpath, relpath
from pathlib import Path
from typing import Any, Self

import pytest

from .._gating.gated_suite import GatedSuite
from .._models.stand_in_keys import stand_in_keys
from .._results.artifact import CaseInfo, CaseResult
from .._results.text.failure import failure_text, headline
from .._results.text.parts import printable
from .._suite.contents import Entry
from .._suite.functions import (
    FIXTURE,
    NOT_IN_ITS_FILE,
    WrittenFunction,
    function_in_id,
    function_signature,
    function_task,
    read_functions,
)
from .._suite.settings import DEFAULT_VARIANT
from .._util.errors import InputError
from . import flags, internals

OutcomeOf = Callable[["CaseItem"], CaseResult]

_COLONS_THAT_START_A_WORD = re.compile(r"(?<!\S):(?=:)")


def _safe_line(text: str) -> str:
    """Returns text that pytest may print as it is. It wraps lines, so any word may start one."""
    return _COLONS_THAT_START_A_WORD.sub(": ", printable(text).replace("\n", "\\n"))


def _safe_reason(reason: str) -> str:
    return _safe_line(" ".join(reason.split()))


def _case() -> None:
    """Only a Function gets fixtures, and a Function needs something to call."""


class CaseItem(pytest.Function):
    """Runs one case under one variant, as an ordinary test with fixtures and marks."""

    gated: GatedSuite
    entry: Entry
    """This is gone once the run is over."""
    line: int
    outcome_of: OutcomeOf
    result: CaseResult | None = None
    """This is set from the item's setup until its teardown."""
    late_draw: Callable[[], None] | None = None
    """While this is set, the item has been reported, and is set up again only to call this."""

    @classmethod
    def create(
        cls,
        parent: pytest.Collector,
        gated: GatedSuite,
        entry: Entry,
        outcome_of: OutcomeOf,
        fixtures_like: "CaseItem | None",
    ) -> Self:
        """Makes the item for a case.

        `fixtures_like` is a case of the same folder, whose fixtures need not be looked up again.
        """
        name = entry.task.id
        if gated.options.among_variants:
            name += f"[{gated.suite.variant or DEFAULT_VARIANT}]"
        item = internals.new_function(cls, parent, _safe_line(name), _case, fixtures_like)
        item.gated = gated
        item.entry = entry
        item.line = entry.line
        item.outcome_of = outcome_of
        # pytest would work this out again from the root, which is slow for a file each.
        item.location = (normpath(entry.file), entry.line - 1, item.name)

        case = entry.task.case
        for keyword in (*case.tags, case.category):
            if keyword:
                item.extra_keyword_matches.add(keyword)
        item.add_marker("genesis")
        if case.skip:
            item.add_marker(pytest.mark.skip(reason=_safe_reason(case.skip)))
        if case.xfail:
            item.add_marker(pytest.mark.xfail(reason=_safe_reason(case.xfail), strict=False))
        return item

    @property
    def item(self) -> Self:
        """It is its own item, while a test function's case only stands beside one."""
        return self

    @cached_property
    def info(self) -> CaseInfo:
        """Describes the case for the plan and for the artifact."""
        return self.gated.case_info(self.entry, self.nodeid)

    @property
    def may_be_skipped(self) -> bool:
        """Says whether a mark may keep this case from running, so that a call could be wasted."""
        return any(_may_skip(mark) for mark in self.iter_markers())

    def reportinfo(self) -> tuple[Path, int, str]:
        """Points pytest at the case in its file. pytest counts lines from 0."""
        return self.path, self.line - 1, self.name

    def setup(self) -> None:
        """Sets up the fixtures, then waits for the case's result.

        The wait is here because pytest shows as an error only what fails outside the call.
        """
        self.result = None
        super().setup()
        if self.late_draw:
            self.late_draw()
        elif flags.runs_tests(self.config):
            self.result = self.outcome_of(self)
            if self.result.error:
                pytest.fail(self._failure_text(self.result), pytrace=False)

    def runtest(self) -> None:
        """Passes, fails or xfails, as the gate has decided."""
        assert self.result is not None
        if self.result.gate.outcome == "failed":
            pytest.fail(self._failure_text(self.result), pytrace=False)
        if self.result.gate.outcome == "xfail":
            pytest.xfail(_safe_line(headline(self.result)))

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException]) -> Any:  # type: ignore[override]
        """Shows an xfailed case as a failed one is shown, without a traceback."""
        if excinfo.errisinstance(pytest.xfail.Exception) and self.result:
            return self._failure_text(self.result)
        return super().repr_failure(excinfo)

    def _failure_text(self, result: CaseResult) -> str:
        return failure_text(result, self.entry.task.thresholds)


def _may_skip(mark: pytest.Mark) -> bool:
    if mark.name == "skip":
        return True
    if mark.name == "xfail":
        return not mark.kwargs.get("run", True)
    if mark.name == "skipif":
        conditions = list(mark.args)
        if "condition" in mark.kwargs:
            conditions.append(mark.kwargs["condition"])
        # A condition in a string counts as true: pytest evaluates it only in the item's turn.
        return not conditions or any(conditions)
    return False


@dataclass(eq=False)
class FunctionCase:
    """Stands beside a test function's item, with what a `CaseItem` has in itself."""

    item: pytest.Function
    gated: GatedSuite
    entry: Entry
    written: WrittenFunction

    @cached_property
    def info(self) -> CaseInfo:
        """Describes the case for the plan and for the artifact."""
        return self.gated.case_info(self.entry, self.item.nodeid)


AnyCase = CaseItem | FunctionCase
_FUNCTION_CASE = pytest.StashKey[FunctionCase]()


def case_of(item: pytest.Item) -> AnyCase | None:
    """Returns the case that an item runs, or None if it is an ordinary test."""
    return item if isinstance(item, CaseItem) else item.stash.get(_FUNCTION_CASE, None)


class FunctionFinder:
    """Sees the tests of each module and class, before `-k`, `--lf` or a node id picks from them."""

    def __init__(self, suite_around: Callable[[Path], GatedSuite | InputError | None]) -> None:
        self._suite_around = suite_around
        # pytest reports each class of a file apart, and one reading serves them all.
        self._functions_in = cache(read_functions)
        self.found: dict[GatedSuite, dict[Path, list[Entry]]] = defaultdict(dict)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        """Notes the cases in a module or class of a suite. Its imports need no real keys."""
        holds_tests = isinstance(collector, pytest.Module | pytest.Class)
        is_python = holds_tests and collector.path.suffix == ".py"
        gated = self._suite_around(collector.path) if is_python else None
        if gated is None:
            return (yield)
        if isinstance(gated, InputError):
            report = yield
            if any(map(_takes_the_fixture, report.result)):
                return pytest.CollectReport(collector.nodeid, "failed", printable(str(gated)), [])
            return report

        if collector.path in gated.contents.function_files:
            with stand_in_keys(gated.suite.settings.model.key_variables):
                report = yield
            if report.passed and internals.was_imported(collector):
                self.found[gated].setdefault(collector.path, [])
                _note_classes(gated, collector, report.result)
        else:
            report = yield
        self._add(gated, collector.path, report.result)
        return report

    def _add(self, gated: GatedSuite, path: Path, nodes: Sequence[object]) -> None:
        items = [
            one for one in nodes if isinstance(one, pytest.Function) and _takes_the_fixture(one)
        ]
        if not items:
            return
        suite = gated.suite
        written = self._functions_in(path)
        entries = {entry.task.id: entry for entry in self.found[gated].get(path, [])}
        for item in items:
            case_id = _id_in_suite(gated, item)
            function = written.get(function_in_id(case_id), NOT_IN_ITS_FILE)
            signature = function_signature(case_id, function, internals.parameters(item))
            from_root = Path(relpath(path, suite.root)).as_posix()
            line = (item.location[1] or 0) + 1
            entries[case_id] = Entry(function_task(suite, case_id), from_root, line, signature)
            item.stash[_FUNCTION_CASE] = FunctionCase(item, gated, entries[case_id], function)
            item.add_marker("genesis")
        self.found[gated][path] = list(entries.values())


def _id_in_suite(gated: GatedSuite, node: pytest.Item | pytest.Collector) -> str:
    file = node.path.relative_to(gated.suite.folder).as_posix()
    return f"{file}::{node.nodeid.partition('::')[2]}"


def _note_classes(gated: GatedSuite, parent: pytest.Collector, nodes: Sequence[object]) -> None:
    """Counts the classes among the nodes as uncollected, until each comes here as a `parent`."""
    uncollected = gated.contents.uncollected_classes
    own_id = _id_in_suite(gated, parent)
    uncollected[:] = [one for one in uncollected if one != own_id]
    uncollected += [_id_in_suite(gated, one) for one in nodes if isinstance(one, pytest.Class)]


def _takes_the_fixture(node: object) -> bool:
    return isinstance(node, pytest.Function) and FIXTURE in internals.fixture_names(node)
