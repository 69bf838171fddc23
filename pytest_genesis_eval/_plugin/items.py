"""Makes a case a pytest item."""

import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pytest

from .._gate.run_info import CaseInfo, CaseResult
from .._gating.loaded import LoadedSuite
from .._results.text.failure import failure_text, headline
from .._results.text.parts import printable
from .._suite.contents import Entry
from .._suite.settings import DEFAULT_VARIANT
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

    loaded: LoadedSuite
    entry: Entry
    outcome_of: OutcomeOf
    result: CaseResult | None = None
    """This is set from the item's setup until its teardown."""

    @classmethod
    def create(
        cls,
        parent: pytest.Collector,
        loaded: LoadedSuite,
        entry: Entry,
        outcome_of: OutcomeOf,
        fixtures_like: "CaseItem | None",
    ) -> Self:
        """Makes the item for a case.

        `fixtures_like` is a case of the same folder, whose fixtures need not be looked up again.
        """
        name = entry.task.id
        if loaded.gate.basis.among_variants:
            name += f"[{loaded.suite.variant or DEFAULT_VARIANT}]"
        item = internals.new_function(cls, parent, _safe_line(name), _case, fixtures_like)
        item.loaded = loaded
        item.entry = entry
        item.outcome_of = outcome_of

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
        return self.loaded.case_info(self.entry, self.nodeid)

    @property
    def may_be_skipped(self) -> bool:
        """Says whether a mark may keep this case from running, so that a call could be wasted."""
        return any(_may_skip(mark) for mark in self.iter_markers())

    def reportinfo(self) -> tuple[Path, int, str]:
        """Points pytest at the case in its file. pytest counts lines from 0."""
        return self.path, self.entry.line - 1, self.name

    def setup(self) -> None:
        """Sets up the fixtures, then waits for the case's result.

        The wait is here because pytest shows as an error only what fails outside the call.
        """
        self.result = None
        super().setup()
        if flags.runs_tests(self.config):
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
