"""Turns pytest's reports into one result for each planned case."""

from collections import defaultdict
from collections.abc import Callable

import pytest

from .._gate.run_info import CaseInfo, CaseResult, Decision
from .._gating.runner import unmeasured
from .._records.record import SampleError
from .._results.artifact import SuiteResult
from .._results.assembly import assemble_suite
from .._results.held_back import HeldBack
from .._results.repeats import unpacked
from . import internals
from .messages import ELSEWHERE, NOT_REACHED
from .plan import Ending, Plan, SuiteEnding, SuitePlan


class Gathering:
    """Holds what the reports of a run have said so far."""

    def __init__(self, plan: Plan, stop_workers: Callable[[str], None]) -> None:
        self.stopped_by: SampleError | None = None
        """This is the first fault that stopped the run."""
        self.has_other_failure = False
        """This is true once something has failed that the gate knows nothing of."""
        self.shown_as_failed: set[str] = set()
        """These are the node ids of the cases that pytest has reported as failed or errored."""
        self.held_back: dict[int, list[HeldBack]] = defaultdict(list)
        """These live replies wait for the verdict on the suite at each position."""
        self._plan = plan
        self._stop_workers = stop_workers
        self._cases: dict[str, CaseInfo] = {}
        for suite in plan.suites:
            for case in suite.cases:
                self._cases[case.node_id] = case
        self._results: dict[str, CaseResult] = {}
        self._endings: dict[int, list[SuiteEnding]] = defaultdict(list)

    def add_ending(self, ending: Ending) -> None:
        """Takes in what a process says at its end."""
        for position, suite in ending.suites.items():
            self._endings[position].append(suite)
            if suite.held_back:
                self.held_back[position].append(suite.held_back)

    def add_report(self, report: pytest.TestReport) -> None:
        """Takes in the report of any test. One that repeats the run's fault becomes a skip."""
        info = self._cases.get(report.nodeid)
        if info is None:
            if report.failed:
                self.has_other_failure = True
            return
        self._add_case_report(info, report)
        if report.failed:
            self.shown_as_failed.add(report.nodeid)

    def _add_case_report(self, info: CaseInfo, report: pytest.TestReport) -> None:
        sent = internals.detach_result(report)
        if sent is not None:
            self._add_result(sent, report)
        elif internals.is_of_lost_worker(report):
            error = SampleError(message="Its worker was lost.", retryable=True)
            self._results[report.nodeid] = unmeasured(info, error)
        elif report.when == "setup" and report.failed:
            error = SampleError(message="Its setup failed or timed out.", retryable=False)
            self._results[report.nodeid] = unmeasured(info, error)
        elif report.when == "setup" and report.skipped:
            self._add_skip(info, report)
        else:
            self._add_later_phase(report)

    def _add_result(self, sent: CaseResult | str, report: pytest.TestReport) -> None:
        result = unpacked(CaseResult, sent) if isinstance(sent, str) else sent
        self._results[report.nodeid] = result
        # The report of a try that will be rerun does not count as failed.
        if result.error and result.error.stops_run and report.failed:
            if self.stopped_by is None:
                self.stopped_by = result.error
                self._stop_workers("genesis stopped the run")
            else:  # another worker met the same fault: one message is enough
                internals.turn_into_skip(report, NOT_REACHED)

    def _add_skip(self, info: CaseInfo, report: pytest.TestReport) -> None:
        reason = internals.skip_reason(report)
        if reason is None:
            reason = "xfail"
        if NOT_REACHED in reason or ELSEWHERE in reason:
            return
        decision = Decision(outcome="skipped", reason=reason)
        self._results[report.nodeid] = CaseResult(**dict(info), status="skipped", gate=decision)

    def _add_later_phase(self, report: pytest.TestReport) -> None:
        """Notes what marks, hooks and fixtures have made of a case since its result came."""
        result = self._results.get(report.nodeid)
        xfail_reason = internals.xfail_reason(report)
        if result and report.when == "call" and xfail_reason is not None:
            if result.gate.outcome != "xfail":  # a mark that a hook added
                result.marked_xfail = True
            if result.gate.outcome == "failed":
                result.gate = Decision(outcome="xfail", reason=xfail_reason)
        elif report.failed:
            gate_failed_it = result is not None and result.gate.outcome == "failed"
            if not gate_failed_it:
                self.has_other_failure = True

    def assemble(self) -> list[SuiteResult]:
        """Returns each suite's result, in which a case that gave none counts as not measured."""
        return [
            self._assemble(suite, self._endings[position])
            for position, suite in enumerate(self._plan.suites)
        ]

    def _assemble(self, suite: SuitePlan, endings: list[SuiteEnding]) -> SuiteResult:
        retryable = self.stopped_by.retryable if self.stopped_by else True
        unreached = SampleError(message="Not reached: the run ended first.", retryable=retryable)
        results = [
            self._results.get(case.node_id) or unmeasured(case, unreached) for case in suite.cases
        ]
        for ending in endings:
            if ending.further:
                ending.further.add_to(suite.info, results)
        return assemble_suite(suite.info, results, sum(ending.live_calls for ending in endings))
