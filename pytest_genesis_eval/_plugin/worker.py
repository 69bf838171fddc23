"""This is the side that runs cases: pytest's own process, or each xdist worker."""

import asyncio
from collections.abc import Generator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, InvalidStateError, wait
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import pytest

from .._gating.gated_suite import GatedSuite
from .._models.limits import Share
from .._records.record import SampleError
from .._results.artifact import CaseResult
from .._results.repeats import packed
from .._results.text.failure import headline
from .._suite.contents import Entry
from .._suite.task import Task
from .._util.files import state_folder
from . import flags, internals
from .assignment import Assignment, CasesBySuite
from .background import CaseRunner, LoopIsBlocked, Sampler, Waiter
from .items import AnyCase, CaseItem, FunctionCase, case_of
from .late_samples import LateDraws, LateSampler
from .messages import (
    ELSEWHERE,
    NOT_REACHED,
    EndingMessage,
    PlanMessage,
    PresenceMessage,
    ReadyMessage,
    SuiteItems,
    ToWorker,
    Wanted,
)
from .plan import Ending, Plan

if TYPE_CHECKING:
    from .controller import Controller

_HEAD_START_SECONDS = 0.35


class Worker:
    """Starts cases ahead of their turn, gives each item its result, and puts it on the report."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._link = internals.take_controller_link(config)
        """Under xdist, this leads to the process that judges the run."""
        self._controller: Controller | None = None
        """Without xdist, this judges the run."""
        self._planned: list[GatedSuite] = []
        self._assignment = Assignment()
        self._runner: CaseRunner | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._waiter: Waiter | None = None
        self._late_draws = LateDraws({}, self._ask_what_to_draw)
        self._has_drawn_late = False
        self._is_drawing_late = False
        """Meanwhile, the phases that pytest runs belong to no test's report."""
        self._unreported: CaseResult | None = None
        self._wanted: Future[Wanted] = Future()
        self._started: dict[CaseItem, Future[CaseResult]] = {}
        self._early: dict[tuple[GatedSuite, str], Future[CaseResult]] = {}
        """These cases were started before they had items."""
        self._final: dict[CaseItem, CaseResult] = {}
        """These are the results that a rerun gets again."""
        self._halted = False

    def start(self, session: pytest.Session, plan: Plan, selected: CasesBySuite) -> None:
        """Gives the plan to whoever judges the run, and learns which cases are this process's."""
        # A loop wakes itself through a pair of sockets, which a test may be forbidden to make.
        self._loop = None if self._runner else asyncio.new_event_loop()
        self._planned = list(selected)
        plans = dict(zip(selected, plan.suites, strict=False))  # The gone suites come last.
        self._late_draws = LateDraws(plans, self._ask_what_to_draw)
        if self._link is None:
            from .controller import Controller  # Neither a worker nor an early call needs it.

            self._controller = Controller.start(self._config, plan)
            for gated, cases in selected.items():
                self._assignment.add(gated, Share(), cases)
            return
        if self._link.dist_mode != "load":
            self._assignment.divide_unaided(selected, self._link)
        self._link.listen(partial(self._receive, session))
        self._link.send(_plan_message(session, plan, selected))

    def start_early(self, gated: GatedSuite, entries: list[Entry]) -> None:
        """Starts cases that are sure to run, while pytest is still making their items."""
        entries = [entry for entry in entries if not entry.task.case.skip]
        first_round = 0 if self._early else gated.suite.settings.run.concurrency
        # Until their calls are out, collecting would only take the interpreter from them.
        wait(self._submit_early(gated, entries[:first_round]), _HEAD_START_SECONDS, FIRST_COMPLETED)
        self._submit_early(gated, entries[first_round:])

    def _submit_early(self, gated: GatedSuite, entries: list[Entry]) -> list[Future[CaseResult]]:
        runner = self._case_runner()
        # The loop runs on meanwhile, since it may have replies to take in.
        infos = [gated.early_info(entry) for entry in entries]
        with runner.background.paused():
            for entry, info in zip(entries, infos, strict=True):
                self._early[gated, info.id] = runner.submit(gated, Share(), info, gated.task(entry))
        return [self._early[gated, info.id] for info in infos]

    def pytest_sessionfinish(self) -> None:
        """Ends the early calls of a run that was interrupted while it collected."""
        if self._runner:
            self._runner.close()

    def _receive(self, session: pytest.Session, message: ToWorker) -> None:
        """Takes the controller's message, on execnet's thread. A share arrives before its items."""
        if message["kind"] == "stop":
            internals.stop_session(session, message["reason"], keep_earlier=True)
            self._halt()
            return
        if message["kind"] == "draw":
            with suppress(InvalidStateError):  # The run was stopped while it waited.
                self._wanted.set_result(message["wanted"])
            return
        gated = self._planned[message["suite"]]
        share = Share(message["share_index"], message["share_count"])
        cases = [case_of(session.items[index]) for index in message["indices"]]
        self._assignment.add(gated, share, [case for case in cases if case is not None])

    def outcome_of(self, item: CaseItem) -> CaseResult:
        """Returns the result of an item whose fixtures are up, or skips the item.

        That is also the moment at which the cases with the same fixtures may start.
        """
        if item in self._final:  # a rerun may cure an error, but must not outvote the gate
            return self._final[item]
        self._skip_unless_due(item)

        future = self._future_of(item)
        try:
            result = self._wait(item, future)
        except CancelledError:
            pytest.skip(NOT_REACHED)
        except KeyboardInterrupt:
            self._halt()  # first, or the next call would take the cancelled one's place
            raise
        finally:
            future.cancel()  # after pytest-timeout

        if not result.node_id:  # It started before its item was made.
            result = result.but(node_id=item.nodeid)
        stops_run = result.error is not None and result.error.stops_run
        if stops_run:
            internals.stop_session(item.session, "genesis stopped the run")
        if stops_run or result.gate.outcome == "failed":
            self._final[item] = result
        return result

    def _skip_unless_due(self, case: AnyCase) -> None:
        if self._assignment.runs_elsewhere(case):
            pytest.skip(ELSEWHERE)
        if self._halted:
            pytest.skip(NOT_REACHED)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        """Skips a test function that is another worker's, or that a stopped run never reached."""
        case = case_of(item)
        if isinstance(case, FunctionCase):
            self._skip_unless_due(case)

    def start_function(
        self, case: FunctionCase, task: Task, sampler: Sampler
    ) -> Future[CaseResult] | None:
        """Has the gate begin to ask for a test function's samples, unless it is to be skipped."""
        if self._halted or self._assignment.runs_elsewhere(case):
            return None
        self._late_draws.note(case)
        share = self._assignment.share_of(case.gated)
        return self._case_runner().submit(case.gated, share, case.info, task, sampler)

    def report_function(
        self, item: pytest.Item, setup: pytest.TestReport, result: CaseResult
    ) -> None:
        """Puts a test function's result on the report of its setup."""
        self._complete_report(setup, result)
        if result.error and result.error.stops_run:
            internals.stop_session(item.session, "genesis stopped the run")

    def _future_of(self, item: CaseItem) -> Future[CaseResult]:
        """Starts the item and the cases that wait for its fixtures, unless they have started."""
        group = self._assignment.take_group(item)
        if group:
            self._submit(group)
        if item not in self._started:
            self._submit([item])
        return self._started.pop(item)

    def _case_runner(self) -> CaseRunner:
        if self._runner is None:
            state_folder(self._config.rootpath)
            self._runner = CaseRunner(flags.call_policy(self._config), self._loop)
            self._waiter = Waiter(self._config, self._link, self._runner)
            if self._link and not self._has_drawn_late:
                self._link.send(PresenceMessage(kind="begun"))
        return self._runner

    def _submit(self, items: list[CaseItem]) -> None:
        runner = self._case_runner()
        with runner.background.paused():
            for item in items:
                share = self._assignment.share_of(item.gated)
                early = self._early.pop((item.gated, item.entry.task.id), None)
                task = item.gated.task(item.entry)
                self._started[item] = early or runner.submit(item.gated, share, item.info, task)
                self._late_draws.note(item)

    def _wait(self, item: CaseItem, future: Future[CaseResult]) -> CaseResult:
        assert self._waiter is not None
        try:
            was_ready = future.done()
            result = self._waiter.wait(future, item.gated, item.name)
            if not (was_ready or result.error or self._config.option.maxfail):
                self._case_runner().let_results_gather()
            return result
        except LoopIsBlocked as blocked:
            error = SampleError(message=str(blocked), retryable=False, stops_run=True)
            return item.info.errored(error)

    def _halt(self) -> None:
        self._halted = True
        self._wanted.cancel()
        if self._runner:
            self._runner.halt()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Puts a case's result on its report, after all other hooks have had their say."""
        report = yield
        if self._is_drawing_late or not isinstance(item, CaseItem):
            return report
        if report.when == "setup":
            is_skipped = report.skipped and not self._assignment.runs_elsewhere(item)
            self._unreported = item.result or (item.info.skipped() if is_skipped else None)
        if item.result is None or report.when == "teardown":
            self._release(item)
        else:
            self._complete_report(report, item.result)
        return report

    def pytest_runtest_logreport(self) -> None:
        """Notes that the controller has the latest result, or soon will."""
        self._unreported = None

    def _release(self, item: CaseItem) -> None:
        """Drops an item's result, and cancels its case if that was started and never awaited."""
        item.result = None
        vars(item).pop("info", None)
        future = self._started.pop(item, None)
        if future:  # the item was skipped, or a fixture failed
            future.cancel()

    def _complete_report(self, report: pytest.TestReport, result: CaseResult) -> None:
        if report.when == "setup":
            if self._link:
                # Between processes, one ASCII string: anything richer can crash xdist.
                internals.attach_result(report, packed(result))
            else:
                internals.attach_result(report, result)
            if result.error:  # no xfail mark excuses a missing measurement
                internals.turn_into_failure(report)
        elif result.blocks_on_an_exception:
            internals.turn_into_failure(report)
        if result.gate.outcome != "passed" and internals.has_short_message(report):
            internals.set_short_message(report, headline(result))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_teardown(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> Generator[None, None, None]:
        """Ends a stopping run's calls, or makes a finished one's last, while fixtures are up.

        It is the outermost wrapper, so that no plugin sees one phase inside another.
        """
        failed_teardowns = []
        if internals.is_stopping(item.session):
            self._halt()
        elif not self._is_drawing_late and self._ends_the_cases(item, nextitem):
            failed_teardowns = self._draw_late(item)
        yield
        if failed_teardowns:
            pytest.fail(failed_teardowns[0], pytrace=False)

    def _ends_the_cases(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        if nextitem is not None and nextitem in item.listchain():
            return False  # `tear_down_for_rerun` names the parent: more samples are to come.
        case = case_of(item)
        return (case is not None and self._assignment.finish(case)) or nextitem is None

    def _draw_late(self, last_item: pytest.Item) -> list[str]:
        """Draws what the gate still wants, and returns how any teardowns failed meanwhile."""
        failed_teardowns = []
        if self._runner and self._waiter and not (self._halted or self._has_drawn_late):
            internals.cancel_timeout(last_item)
            sampler = LateSampler(self._runner, self._waiter, last_item)
            self._is_drawing_late = True
            try:
                self._late_draws.draw(self._runner, self._waiter, sampler)
                sampler.return_to(last_item)
            except KeyboardInterrupt:
                self._halt()
                raise
            finally:
                self._is_drawing_late = False
            failed_teardowns = sampler.failed_teardowns
        self._has_drawn_late = True  # A plugin may run the last item again.
        if self._link:
            self._link.send(PresenceMessage(kind="done"))
        return failed_teardowns

    def _ask_what_to_draw(self, drawn: Ending) -> Future[Wanted]:
        drawn.unreported = self._unreported
        self._wanted = Future()
        if self._halted:
            self._wanted.cancel()
        if self._link:
            self._link.send(ReadyMessage(kind="ready", ending_json=packed(drawn)))
        elif self._controller and not self._halted:
            self._controller.add_ending(drawn)
            self._wanted.set_result(self._controller.wanted_samples())
        return self._wanted

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        """Closes the runner however the run ends, and reports what else it did."""
        try:
            return (yield)
        finally:
            if self._runner and self._waiter:
                self._runner.close(wait=not self._waiter.found_loop_blocked)
                endings = dict(enumerate(map(self._runner.ending_of, self._planned)))
                for position, drawn in self._late_draws.unsent.items():
                    endings[position].late = drawn
                self._runner = self._waiter = None
                self._report(Ending(suites=endings))
            elif self._loop:
                self._loop.close()

    def _report(self, ending: Ending) -> None:
        if self._link:
            self._link.send(EndingMessage(kind="ending", ending_json=packed(ending)))
        else:
            assert self._controller is not None
            self._controller.add_ending(ending)


def _plan_message(session: pytest.Session, plan: Plan, selected: CasesBySuite) -> PlanMessage:
    index_of = {item: index for index, item in enumerate(session.items)}
    suites = []
    for gated, cases in selected.items():
        indices = [index_of[case.item] for case in cases]
        suites.append(SuiteItems(indices=indices, most_workers=gated.suite.most_workers))
    return PlanMessage(kind="plan", plan_json=packed(plan), suites=suites)
