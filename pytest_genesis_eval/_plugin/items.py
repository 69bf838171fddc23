"""A case as a pytest item."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pytest

from .._gate.loaded import LoadedSuite
from .._gate.run_info import CaseInfo, CaseResult
from .._results.text.failure import failure_text, headline
from .._suite.contents import Entry
from .._suite.settings import DEFAULT_VARIANT
from .options import runs_tests


def _case() -> None:
    """Only a Function gets fixtures, and a Function needs something to call."""


class CaseItem(pytest.Function):
    loaded: LoadedSuite
    entry: Entry
    outcome_of: Callable[["CaseItem"], CaseResult]
    result: CaseResult | None = None

    @classmethod
    def create(
        cls,
        parent: pytest.Collector,
        loaded: LoadedSuite,
        entry: Entry,
        outcome_of: Callable[["CaseItem"], CaseResult],
        like: "CaseItem | None",
    ) -> Self:
        """`like` is a case of the same folder, whose fixtures need not be looked up again."""
        case, fixtures = entry.task.case, getattr(like, "_fixtureinfo", None)
        variant = f"[{loaded.suite.variant or DEFAULT_VARIANT}]" * loaded.gate.basis.among_variants
        item = cls.from_parent(
            parent, name=entry.task.id + variant, callobj=_case, fixtureinfo=fixtures
        )
        item.loaded, item.entry, item.outcome_of = loaded, entry, outcome_of
        item.extra_keyword_matches.update(filter(None, (*case.tags, case.category)))
        item.fixturenames = list(item.fixturenames)  # a hook may add to one case's
        item.add_marker("genesis")
        if case.skip:
            item.add_marker(pytest.mark.skip(reason=case.skip))
        if case.xfail:
            item.add_marker(pytest.mark.xfail(reason=case.xfail, strict=False))
        return item

    @cached_property
    def info(self) -> CaseInfo:
        return self.loaded.case_info(self.entry, self.nodeid)

    @property
    def may_be_skipped(self) -> bool:
        for mark in self.iter_markers():
            conditions = [*mark.args, *(v for k, v in mark.kwargs.items() if k == "condition")]
            if mark.name == "skip" or (mark.name == "xfail" and not mark.kwargs.get("run", True)):
                return True
            if mark.name == "skipif" and (any(conditions) or not conditions):
                return True
        return False

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.entry.line - 1, self.name

    def setup(self) -> None:
        # The wait is here because pytest shows as an error only what fails outside the call.
        self.result = None
        super().setup()
        if runs_tests(self.config):
            self.result = self.outcome_of(self)
            if self.result.error:
                pytest.fail(failure_text(self.result, self.entry.task.thresholds), pytrace=False)

    def runtest(self) -> None:
        assert self.result is not None
        if self.result.gate.outcome == "failed":
            pytest.fail(failure_text(self.result, self.entry.task.thresholds), pytrace=False)
        if self.result.gate.outcome == "xfail":
            pytest.xfail(headline(self.result))

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException]) -> Any:  # type: ignore[override]
        if excinfo.errisinstance(pytest.xfail.Exception) and self.result:
            return failure_text(self.result, self.entry.task.thresholds)
        return super().repr_failure(excinfo)
