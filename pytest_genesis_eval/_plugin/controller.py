"""This is the side that judges: it gathers results, then writes the artifact and the summary."""

import time
from collections import defaultdict
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Self

import pytest

from .._gate.result import Decision, GateResult
from .._gating.held_back import HeldBack
from .._gating.runner import LateSamples, judge
from .._models.paid import Paid, unknown_payment
from .._publishing import Destinations, Published, publish
from .._records.record import SampleError
from .._records.statistics import Statistics
from .._results.artifact import Artifact, CaseInfo, CaseResult, SuiteResult
from .._results.artifact_file import new_artifact
from .._results.assembly import with_paid
from .._results.repeats import unpacked
from .._results.text.gate import block_lines, verdict_line
from .._results.text.parts import printable, terminal_lines
from .._suite.layout import SETTINGS_FILE
from . import flags, internals
from .messages import ELSEWHERE, NOT_REACHED, Wanted
from .plan import Ending, Plan, SuiteEnding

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
        self._wanted: Wanted = {}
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
        # Their validators are built on first use, and now the run is only waiting for its calls.
        for model in (GateResult, Statistics, SuiteResult, Artifact):
            model.model_rebuild()
        return controller

    def add_ending(self, ending: Ending | str) -> None:
        """Takes in what a process says beside its cases' results, or the JSON of that."""
        if isinstance(ending, str):
            ending = unpacked(Ending, ending)
        self._gathering.add_ending(ending)

    @property
    def has_all_results(self) -> bool:
        """Every planned case has been reported."""
        return self._gathering.has_all_results

    def wanted_samples(self) -> Wanted:
        """Says which samples the workers are to draw next. With none, the gate has decided."""
        wanted = {}
        for position in range(len(self._plan.suites)):
            numbers = self._gathering.samples_wanted_of(position)
            if numbers:
                wanted[position] = numbers
        if wanted and wanted == self._wanted:
            self.stop_drawing("No worker has the cases that the gate asked for.", retryable=True)
            return {}
        self._wanted = wanted
        return wanted

    def stop_drawing(self, reason: str, *, retryable: bool) -> None:
        """Notes why no suite can have more samples."""
        fault = SampleError(message=reason, retryable=retryable)
        self._add_to_each_suite(SuiteEnding(late=LateSamples(fault=fault)))

    def note_lost_worker(self) -> None:
        """Notes that a worker is gone, and with it its cases and the count of what it paid."""
        self.stop_drawing("A worker was lost.", retryable=True)
        self._add_to_each_suite(SuiteEnding(paid=unknown_payment()))

    def _add_to_each_suite(self, ending: SuiteEnding) -> None:
        self.add_ending(Ending(suites=dict.fromkeys(range(len(self._plan.suites)), ending)))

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
        artifact.invocation = flags.invocation(config) if artifact.shard else None
        self._published = publish(
            artifact,
            _destinations(config),
            flags.rerun_flags(config),
            self._gathering.held_back,
            verbose=config.get_verbosity() > 0,
        )
        internals.set_exit_status(session, self._exit_status(session, self._published.status))
        for suite in suites:
            if self._has_unshown_verdict(suite):
                _report_gate_as_test(session, suite)
        self._gathering.forget_results()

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


def _destinations(config: pytest.Config) -> Destinations:
    """Returns where the artifact and the summaries are to be written."""
    return Destinations(
        config.rootpath,
        artifact=_output_path(config, config.option.genesis_report),
        markdown=_output_path(config, config.option.genesis_markdown),
        html=_output_path(config, config.option.genesis_html),
    )


def _output_path(config: pytest.Config, name: str | None) -> Path | None:
    if not name:
        return None
    return config.invocation_params.dir / Path(name).expanduser()


def _report_gate_as_test(session: pytest.Session, suite: SuiteResult) -> None:
    """Makes a suite's verdict a failed test, for pytest's last line and for JUnit."""
    file = f"{suite.path}/{SETTINGS_FILE}".removeprefix("./")
    lines = [verdict_line(suite).text, *block_lines(suite)]
    internals.report_failed_test(session, file, "gate", printable("\n".join(lines)))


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
        self._node_ids = [[case.node_id for case in suite.cases] for suite in plan.suites]
        self._cases = {case.node_id: case for suite in plan.suites for case in suite.cases}
        """A result takes its case's place here, since it says all the same."""
        for suite in plan.suites:
            suite.cases.clear()
        self._results: dict[str, CaseResult] = {}
        self._paid = [Paid() for _ in plan.suites]
        self._late: dict[int, list[LateSamples]] = defaultdict(list)
        self._judged: dict[int, SuiteResult] = {}
        """Judging a large suite takes time, so its result is kept until there is news."""

    def add_ending(self, ending: Ending) -> None:
        """Takes in what a process says beside its cases' results."""
        if ending.unreported:
            self._results.setdefault(ending.unreported.node_id, ending.unreported)
        for position, suite in ending.suites.items():
            self._paid[position] += suite.paid
            if suite.late:
                self._late[position].append(suite.late)
                self._judged.pop(position, None)
            if suite.held_back:
                self.held_back[position].append(suite.held_back)

    def add_report(self, report: pytest.TestReport) -> None:
        """Takes in the report of any test. One that repeats the run's fault becomes a skip."""
        info = self._cases.get(report.nodeid)
        if info is None:
            if report.failed:
                self.has_other_failure = True
            return
        if report.when != "teardown":
            self._judged.clear()
        self._add_case_report(info, report)
        if report.failed:
            self.shown_as_failed.add(report.nodeid)

    def _add_case_report(self, info: CaseInfo, report: pytest.TestReport) -> None:
        sent = internals.detach_result(report)
        if sent is not None:
            self._add_result(sent, report)
        elif internals.is_of_lost_worker(report):
            error = SampleError(message="Its worker was lost.", retryable=True)
            self._results[report.nodeid] = info.errored(error)
        elif report.when == "setup" and report.failed:
            error = SampleError(message="Its setup failed or timed out.", retryable=False)
            self._results[report.nodeid] = info.errored(error)
        elif report.when == "setup" and report.skipped:
            self._add_skip(info, report)
        else:
            self._add_later_phase(report)

    def _add_result(self, sent: CaseResult | str, report: pytest.TestReport) -> None:
        result = unpacked(CaseResult, sent) if isinstance(sent, str) else sent
        self._results[report.nodeid] = self._cases[report.nodeid] = result
        result.lined_up()  # It keeps them, and after the last call the run would wait for that.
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
        self._results[report.nodeid] = info.skipped(reason)

    def _add_later_phase(self, report: pytest.TestReport) -> None:
        """Notes what marks, hooks and fixtures have made of a case since its result came."""
        result = self._results.get(report.nodeid)
        xfail_reason = internals.xfail_reason(report)
        if result and report.when == "call" and xfail_reason is not None:
            if result.gate.outcome != "xfail":  # a mark that a hook added
                result = result.but(marked_xfail=True)
            if result.gate.outcome == "failed":
                decision = Decision(outcome="xfail", reason=xfail_reason, excuse="marked")
                result = result.but(gate=decision)
            self._results[report.nodeid] = result
        elif report.failed:
            gate_failed_it = result is not None and result.gate.outcome == "failed"
            if not gate_failed_it:
                self.has_other_failure = True

    @property
    def has_all_results(self) -> bool:
        """Every planned case has been reported."""
        return len(self._results) == len(self._cases)

    def samples_wanted_of(self, position: int) -> dict[str, list[int]]:
        """Returns what the gate wants drawn of a suite, if some process can still draw it."""
        late = self._late[position]
        if not late or any(drawn.fault for drawn in late):
            return {}
        return self._result_of(position).gate.draw_next

    def assemble(self) -> list[SuiteResult]:
        """Returns each suite's result, in which a case that gave none counts as not measured."""
        suites = [self._result_of(position) for position in range(len(self._plan.suites))]
        return [with_paid(suite, paid) for suite, paid in zip(suites, self._paid, strict=True)]

    def forget_results(self) -> None:
        """Frees the published results, since each later collection of garbage would visit them."""
        for result in self._results.values():
            result.forget_lined_up()
        for known in (self._cases, self._results, self._judged, self._late):
            known.clear()

    def _result_of(self, position: int) -> SuiteResult:
        if position not in self._judged:
            suite = self._plan.suites[position]
            retryable = self.stopped_by.retryable if self.stopped_by else True
            error = SampleError(message="Not reached: the run ended first.", retryable=retryable)
            results = [
                self._results.get(node_id) or self._cases[node_id].errored(error)
                for node_id in self._node_ids[position]
            ]
            self._judged[position] = judge(suite.info, results, self._late[position])
        return self._judged[position]
