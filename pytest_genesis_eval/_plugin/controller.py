"""The side that judges: it gathers results, then writes the artifact and the summary."""

import time
from collections.abc import Callable, Generator
from typing import Any, Self

import pytest

from .._gate.run_info import CaseInfo, CaseResult, Decision
from .._gate.runner import unmeasured
from .._records.record import SampleError
from .._results.artifact import SuiteResult
from .._results.artifact_file import new_artifact
from .._results.assembly import assemble_suite
from .._results.outputs import Destinations, Published, publish
from .._results.text.gate import block_lines, verdict_line
from .._results.text.parts import printable, terminal_lines
from .._suite.layout import SETTINGS_FILE
from .messages import Plan
from .options import output_path, rerun_flags, shard

NOT_REACHED = "not reached: the run was stopped"
ELSEWHERE = "another worker runs this case"
_MARKUP: dict[str, dict[str, bool]] = {
    "plain": {},
    "good": {"green": True, "bold": True},
    "bad": {"red": True, "bold": True},
    "warning": {"yellow": True},
}


class Controller:
    def __init__(self, config: pytest.Config, plan: Plan, stop: Callable[[str], None]) -> None:
        self._config = config
        self._plan = plan
        self._stop_workers = stop
        self._started = time.time()
        self._cases = {case.node_id: case for suite in plan.suites for case in suite.cases}
        self._results: dict[str, CaseResult] = {}
        self._live_calls = [0] * len(plan.suites)
        self._stopped_by: SampleError | None = None
        self._failures = 0
        self._other_failure = False
        self._shown: set[str] = set()
        """The cases that pytest has reported as failed or errored."""
        self._published: Published | None = None

    @classmethod
    def start(
        cls, config: pytest.Config, plan: Plan, stop: Callable[[str], None] = lambda _: None
    ) -> Self:
        controller = cls(config, plan, stop)
        config.pluginmanager.register(controller, "genesis-controller")
        return controller

    def add_live_calls(self, counts: list[int]) -> None:
        self._live_calls = [a + b for a, b in zip(self._live_calls, counts, strict=True)]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if info := self._cases.get(report.nodeid):
            self._take(info, report)
            self._shown.update([report.nodeid] * report.failed)
        elif report.failed:
            self._other_failure = True
        self._failures += report.failed
        if report.failed and self._failures == self._config.option.maxfail:
            self._stop_workers(f"stopping after {self._failures} failures")

    def _take(self, info: CaseInfo, report: pytest.TestReport) -> None:
        result = self._results.get(report.nodeid)
        if sent := vars(report).pop("genesis", None):
            result = CaseResult.model_validate_json(sent) if isinstance(sent, str) else sent
            self._results[report.nodeid] = result
            if result.error and result.error.stops_run and report.failed:  # and is no rerun
                self._stop(result.error, report)
        elif report.when == "setup" and report.skipped:
            reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "xfail"
            if NOT_REACHED not in reason and ELSEWHERE not in reason:
                decision = Decision(outcome="skipped", reason=reason.removeprefix("Skipped: "))
                self._results[report.nodeid] = CaseResult(
                    **dict(info), status="skipped", gate=decision
                )
        elif report.when not in ("call", "teardown") and report.failed:
            lost = report.when != "setup"
            message = "Its worker was lost." if lost else "Its setup failed or timed out."
            error = SampleError(message=message, retryable=lost)
            self._results[report.nodeid] = unmeasured(info, error)
        elif result and report.when == "call" and hasattr(report, "wasxfail"):
            if result.gate.outcome != "xfail":  # a mark that a hook added
                result.marked_xfail = True
            if result.gate.outcome == "failed":
                result.gate = Decision(outcome="xfail", reason=report.wasxfail)
        elif report.failed and not (result and result.gate.outcome == "failed"):
            self._other_failure = True

    def _stop(self, error: SampleError, report: pytest.TestReport) -> None:
        if self._stopped_by is None:
            self._stopped_by = error
            self._stop_workers("genesis stopped the run")
        else:  # another worker met the same fault: one message is enough
            report.outcome = "skipped"
            report.longrepr = (report.location[0], report.location[1] or 0, NOT_REACHED)

    def _assemble(self) -> list[SuiteResult]:
        retryable = self._stopped_by.retryable if self._stopped_by else True
        unreached = SampleError(message="Not reached: the run ended first.", retryable=retryable)
        return [
            assemble_suite(
                suite.info,
                [self._results.get(c.node_id) or unmeasured(c, unreached) for c in suite.cases],
                live_calls,
            )
            for suite, live_calls in zip(self._plan.suites, self._live_calls, strict=True)
        ]

    def _report_gate(self, session: pytest.Session, suite: SuiteResult) -> None:
        """Makes a verdict that no case shows a failed test, for the last line and for JUnit."""
        shown = any(case.node_id in self._shown for case in suite.cases)
        unshown = any(block.kind != "case" for block in suite.gate.blocks)
        if not unshown and (shown or suite.gate.verdict != "incomplete"):
            return
        file = f"{suite.path}/{SETTINGS_FILE}".removeprefix("./")
        node_id, hook = f"{file}::gate", self._config.hook
        text = printable("\n".join([verdict_line(suite).text, *block_lines(suite)]))
        session.testscollected += 1
        hook.pytest_runtest_logstart(nodeid=node_id, location=(file, 0, "gate"))
        for report in (
            pytest.TestReport(node_id, (file, 0, "gate"), {}, "passed", None, "setup"),
            pytest.TestReport(node_id, (file, 0, "gate"), {}, "failed", text, "call"),
            pytest.TestReport(node_id, (file, 0, "gate"), {}, "passed", None, "teardown"),
        ):
            hook.pytest_runtest_logreport(report=report)
        # It is no item, so --lf could never rerun it.
        getattr(self._config.pluginmanager.get_plugin("lfplugin"), "lastfailed", {}).pop(
            node_id, None
        )

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        config, suites = self._config, self._assemble()
        stopped = self._stopped_by or self._failures >= (config.option.maxfail or float("inf"))
        # xdist reports an orderly stop as an interruption.
        ordinary = session.exitstatus in (0, 1, 5) or (session.exitstatus == 2 and bool(stopped))
        cut = self._plan.collection_failed or not ordinary
        artifact = new_artifact(config.rootpath, self._started, suites, cut=cut)
        artifact.shard = shard(config)
        paths = (
            output_path(config, option)
            for option in ("genesis_report", "genesis_markdown", "genesis_html")
        )
        self._published = publish(
            artifact, Destinations(config.rootpath, *paths), rerun_flags(config)
        )
        if self._plan.collection_failed and not suites and session.exitstatus != 4:
            session.exitstatus = pytest.ExitCode.INTERRUPTED  # as it is without workers
        elif ordinary and (self._other_failure or session.testsfailed > self._failures):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        elif ordinary and (self._published.status or artifact.shard):  # a shard may be empty
            session.exitstatus = self._published.status
        for suite in suites:
            self._report_gate(session, suite)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> Generator[None, None, None]:
        yield  # after pytest's own lists, where it is read first
        if self._published is None or not self._plan.suites:
            return
        for line in terminal_lines(self._published.blocks):
            if line.tone == "title":
                terminalreporter.write_sep("=", line.text)
            else:
                terminalreporter.write_line(line.text, **_MARKUP[line.tone])
        for annotation in self._published.annotations:
            terminalreporter.write_line(annotation)
