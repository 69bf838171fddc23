"""Draws the samples that the gate asks for once the cases' own tests are over."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import suppress

import pytest

from .._gating.gated_suite import GatedSuite
from .._gating.runner import LateSamples
from .._records.record import SampleError
from .._util.secrets import redact
from . import internals
from .assignment import fixture_group
from .background import CaseRunner, LoopIsBlocked, Waiter
from .items import AnyCase, CaseItem, FunctionCase
from .messages import Wanted
from .plan import Ending, SuiteEnding, SuitePlan

Numbers = Mapping[str, Sequence[int]]
"""These are the numbers of the wanted samples, by their cases' ids."""

INTERRUPTED = SampleError(message="The run was stopped.", retryable=True)


class LateSampler:
    """Has pytest set cases up again, so that late samples have the fixtures that the first had.

    As between any two tests, the fixtures that both need stay up. pytest reports none of this.
    """

    def __init__(self, runner: CaseRunner, waiter: Waiter, set_up: pytest.Item | None) -> None:
        """`set_up` is the test whose teardown is still to come, if there is one."""
        self.failed_teardowns: list[str] = []
        self._runner = runner
        self._waiter = waiter
        self._set_up = set_up
        self._has_moved = False

    def draw(self, cases: Iterable[AnyCase], numbers: Numbers, drawn: LateSamples) -> None:
        """Adds to `drawn` the wanted samples of these cases of one suite, up to the first fault."""
        groups: dict[object, list[CaseItem]] = defaultdict(list)
        functions = []
        for case in cases:
            if case.entry.task.id not in numbers:
                continue
            if isinstance(case, FunctionCase):
                functions.append(case)
            else:
                runs_ahead = case.gated.suite.settings.run.ahead
                groups[fixture_group(case) if runs_ahead else case].append(case)
        for group in groups.values():
            if drawn.fault is None:
                self._draw_group(group, numbers, drawn)
        for function in functions:
            if drawn.fault is None:
                self._draw_function(function, numbers, drawn)

    def _draw_group(self, items: list[CaseItem], numbers: Numbers, drawn: LateSamples) -> None:
        """Draws cases side by side, under the fixtures of the first."""
        first = items[0]
        gated = first.gated

        def draw() -> None:
            tasks = [gated.task(item.entry) for item in items]
            future = self._runner.draw_late(gated, tasks, numbers, drawn)
            self._wait(future, gated, drawn)

        self._make_way_for(first)
        first.late_draw = draw
        try:
            setup = internals.set_up(first)
        finally:
            first.late_draw = None
        if not setup.passed:
            cause = redact(internals.short_message(setup))
            message = f"The fixtures of {first.name} could not be set up again: {cause}"
            drawn.stop(SampleError(message=message, retryable=False))

    def _draw_function(self, case: FunctionCase, numbers: Numbers, drawn: LateSamples) -> None:
        from .function_runs import SampleQueue, run_once  # Most suites have no test function.

        queue = SampleQueue(case)
        tasks = [case.gated.task(case.entry)]
        future = self._runner.draw_late(case.gated, tasks, numbers, drawn, queue.sampler)
        queue.end_with(future)
        while (wanted := queue.take()) is not None:
            self._make_way_for(case.item)
            record = run_once(case, wanted.sample, may_skip=False).record
            assert record is not None
            wanted.answer(record)
        self._wait(future, case.gated, drawn)

    def _wait(self, future: Future[None], gated: GatedSuite, drawn: LateSamples) -> None:
        try:
            self._waiter.wait(future, gated, f"more samples of {gated.suite.name}")
        except CancelledError:
            drawn.stop(INTERRUPTED)
        except LoopIsBlocked as blocked:
            drawn.stop(SampleError(message=str(blocked), retryable=False))
        except KeyboardInterrupt:
            self._runner.halt()
            raise

    def _make_way_for(self, item: pytest.Item | None) -> None:
        """Tears down the test that is set up, as far as `item` does not need its fixtures."""
        last, self._set_up = self._set_up, item
        self._has_moved = True
        if last is None:
            return
        if last is item:
            teardown = internals.tear_down_for_rerun(last)
        else:
            teardown = internals.tear_down(last, item)
        if teardown.failed:
            self.failed_teardowns.append(teardown.longreprtext)

    def return_to(self, item: pytest.Item | None) -> None:
        """Leaves pytest ready for the teardown of `item`, or with none, tears all down."""
        if self._has_moved:
            self._make_way_for(item)
            if item is not None:
                internals.set_up_as_skipped(item)


def _may_want_more(gated: GatedSuite, plan: SuitePlan) -> bool:
    """The suite test needs every case, but a habit is confirmed in any run that is no shard."""
    settings = gated.standard.settings
    is_whole = len(plan.cases) == plan.info.suite_cases
    has_habits = settings.behaviour != "off" and not plan.info.is_shard
    return has_habits or (is_whole and settings.max_samples > 1)


class LateDraws:
    """Hands in this process's late samples, and draws more for as long as the gate wants some."""

    def __init__(
        self, plans: Mapping[GatedSuite, SuitePlan], ask: Callable[[Ending], Future[Wanted]]
    ) -> None:
        """`ask` gives the controller what has been drawn, and returns what it wants next."""
        self.unsent: dict[int, LateSamples] = {}
        """The run was stopped before it could hand in these, by their suites' positions."""
        self._suites = {
            position: gated
            for position, (gated, plan) in enumerate(plans.items())
            if _may_want_more(gated, plan)
        }
        self._ask = ask
        self._started: dict[GatedSuite, dict[str, AnyCase]] = defaultdict(dict)

    def note(self, case: AnyCase) -> None:
        """Notes that a case runs in this process."""
        self._started[case.gated][case.entry.task.id] = case

    def draw(self, runner: CaseRunner, waiter: Waiter, sampler: LateSampler) -> None:
        """Draws until the gate is content or the run stops."""
        # A process that only replayed the baseline has nothing to add, and need wait for nobody.
        suites = {at: gated for at, gated in self._suites.items() if runner.has_fresh_cases(gated)}
        if not suites:
            return
        self.unsent = {position: LateSamples() for position in suites}
        try:
            with suppress(CancelledError, LoopIsBlocked):  # The suite's result says so.
                self._draw_while_wanted(suites, waiter, sampler)
        finally:
            for drawn in self.unsent.values():
                drawn.stop(INTERRUPTED)

    def _draw_while_wanted(
        self, suites: Mapping[int, GatedSuite], waiter: Waiter, sampler: LateSampler
    ) -> None:
        while True:
            ending = Ending(suites={at: SuiteEnding(late=one) for at, one in self.unsent.items()})
            self.unsent = {position: LateSamples() for position in suites}
            wanted = waiter.wait(self._ask(ending), suites[min(suites)], "the other workers")
            if not wanted:
                self.unsent = {}
                return
            for position, gated in suites.items():
                cases = self._started[gated].values()
                sampler.draw(cases, wanted.get(position, {}), self.unsent[position])
