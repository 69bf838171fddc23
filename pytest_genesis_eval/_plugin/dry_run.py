"""`--genesis-dry-run`: follows the recordings as far as they go, and counts the calls beyond."""

import asyncio
from collections import defaultdict
from typing import Any

import pytest

from .._gate.loaded import LoadedSuite
from .._gate.runner import SuiteRunner
from .._models.caller import CallPolicy, Survey
from .._models.limits import CallControl, Share
from .._results.text.parts import plural
from .items import CaseItem


async def _survey(loaded: LoadedSuite, items: list[CaseItem], mode: Any) -> Survey:
    survey = Survey()
    policy = CallPolicy(mode, survey=survey)
    runner = SuiteRunner(loaded.suite, loaded.gate.basis, policy, CallControl(), Share())
    await asyncio.gather(*(runner.run(item.info, item.entry.task) for item in items))
    return survey


class DryRun:
    def __init__(self) -> None:
        self._lines: list[str] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        if session.testsfailed:
            return None  # pytest reports the collection errors
        suites = defaultdict(list)
        for item in session.items:
            if isinstance(item, CaseItem) and not item.may_be_skipped:
                suites[item.loaded].append(item)
        for loaded, items in suites.items():
            survey = asyncio.run(_survey(loaded, items, session.config.option.genesis_mode))
            variant = f" [{loaded.suite.variant}]" if loaded.suite.variant else ""
            more = " What follows their answers (corrections, redraws) may add more."
            self._lines.append(
                f"genesis: {loaded.suite.name}{variant}: {plural(survey.live, 'call')} "
                "would be live and "
                f"{len(survey.replayed):,} replayed.{more * bool(survey.live)}"
            )
        return True

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for line in self._lines:
            terminalreporter.write_line(line)
