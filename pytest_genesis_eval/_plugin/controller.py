"""This is the side that judges: it gathers results, then writes the artifact and the summary."""

import time
from collections.abc import Callable, Generator
from typing import Self

import pytest

from .._publishing import Published, publish
from .._results.artifact import SuiteResult
from .._results.artifact_file import new_artifact
from .._results.repeats import unpacked
from .._results.text.gate import block_lines, verdict_line
from .._results.text.parts import printable, terminal_lines
from .._suite.layout import SETTINGS_FILE
from . import flags, internals
from .gathering import Gathering
from .plan import Ending, Plan

_MARKUP: dict[str, dict[str, bool]] = {
    "plain": {},
    "good": {"green": True, "bold": True},
    "bad": {"red": True, "bold": True},
    "warning": {"yellow": True},
}
_ORDINARY_STATUSES = (
    pytest.ExitCode.OK,
    pytest.ExitCode.TESTS_FAILED,
    pytest.ExitCode.NO_TESTS_COLLECTED,
)


def _no_workers_to_stop(reason: str) -> None:
    """Without xdist, the worker is in this process and stops by itself."""


class Controller:
    """Judges a run in the same way with and without xdist. A run has only one."""

    def __init__(
        self, config: pytest.Config, plan: Plan, stop_workers: Callable[[str], None]
    ) -> None:
        self._config = config
        self._plan = plan
        self._stop_workers = stop_workers
        self._started_at = time.time()
        self._gathering = Gathering(plan, stop_workers)
        self._failures = 0
        self._published: Published | None = None

    @classmethod
    def start(
        cls,
        config: pytest.Config,
        plan: Plan,
        stop_workers: Callable[[str], None] = _no_workers_to_stop,
    ) -> Self:
        """Makes the run's controller, and registers its hooks."""
        controller = cls(config, plan, stop_workers)
        config.pluginmanager.register(controller, "genesis-controller")
        return controller

    def add_ending(self, ending: Ending | str) -> None:
        """Takes in what a process says at its end, or the JSON of that."""
        if isinstance(ending, str):
            ending = unpacked(Ending, ending)
        self._gathering.add_ending(ending)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Gathers a report, and stops the workers at the failure that reaches `--maxfail`."""
        self._gathering.add_report(report)
        if report.failed:
            self._failures += 1
            if self._failures == self._config.option.maxfail:
                self._stop_workers(f"stopping after {self._failures} failures")

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Judges the run, writes its outputs, and sets the exit status."""
        config = self._config
        suites = self._gathering.assemble()
        cut = self._plan.collection_failed or not self._ended_in_order(session)
        artifact = new_artifact(config.rootpath, self._started_at, suites, cut=cut)
        artifact.collection_errors = self._plan.collection_errors
        artifact.shard = flags.shard(config)
        self._published = publish(
            artifact,
            flags.destinations(config),
            flags.rerun_flags(config),
            self._gathering.held_back,
        )
        internals.set_exit_status(session, self._exit_status(session, self._published.status))
        for suite in suites:
            if self._has_unshown_verdict(suite):
                _report_gate_as_test(session, suite)

    def _ended_in_order(self, session: pytest.Session) -> bool:
        """Says whether the run ended by itself, and not by Ctrl-C, a crash or a usage error."""
        status = internals.exit_status(session)
        if status == pytest.ExitCode.INTERRUPTED:
            # xdist reports an orderly stop as an interruption.
            return self._gathering.stopped_by is not None or self._reached_maxfail()
        return status in _ORDINARY_STATUSES

    def _reached_maxfail(self) -> bool:
        maxfail = self._config.option.maxfail
        return bool(maxfail) and self._failures >= maxfail

    def _exit_status(self, session: pytest.Session, gate_status: int) -> int:
        """Chooses between pytest's exit status and the one that the suites' verdicts ask for."""
        pytest_status = internals.exit_status(session)
        nothing_ran = self._plan.collection_failed and not self._plan.suites
        if nothing_ran and pytest_status != pytest.ExitCode.USAGE_ERROR:
            return pytest.ExitCode.INTERRUPTED  # as it is without workers
        if not self._ended_in_order(session):
            return pytest_status
        failed_outside_tests = internals.failure_count(session) > self._failures
        if self._gathering.has_other_failure or failed_outside_tests:
            return pytest.ExitCode.TESTS_FAILED
        if gate_status != 0 or flags.shard(self._config):  # a shard may be empty
            return gate_status
        return pytest_status

    def _has_unshown_verdict(self, suite: SuiteResult) -> bool:
        """Says whether a suite's gate objects for a reason that no failed case shows."""
        if any(blocker.kind != "case" for blocker in suite.gate.blocks):
            return True
        if suite.gate.verdict != "incomplete":
            return False
        return not any(case.node_id in self._gathering.shown_as_failed for case in suite.cases)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(
        self, terminalreporter: pytest.TerminalReporter
    ) -> Generator[None, None, None]:
        """Writes the summary after pytest's own lists, where it is read first."""
        yield
        if self._published is None or not self._plan.suites:
            return
        for line in terminal_lines(self._published.blocks):
            if line.tone == "title":
                terminalreporter.write_sep("=", line.text)
            else:
                terminalreporter.write_line(line.text, **_MARKUP[line.tone])
        for annotation in self._published.annotations:
            terminalreporter.write_line(annotation)


def _report_gate_as_test(session: pytest.Session, suite: SuiteResult) -> None:
    """Makes a suite's verdict a failed test, for pytest's last line and for JUnit."""
    file = f"{suite.path}/{SETTINGS_FILE}".removeprefix("./")
    lines = [verdict_line(suite).text, *block_lines(suite)]
    internals.report_failed_test(session, file, "gate", printable("\n".join(lines)))
