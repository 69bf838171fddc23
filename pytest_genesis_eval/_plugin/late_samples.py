"""After a process's last case, draws the samples that the controller asks for."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError, Future
from contextlib import suppress

from .._gating.gated_suite import GatedSuite
from .._gating.runner import LateSamples
from .._records.record import SampleError
from .._suite.functions import file_in_id
from . import internals
from .background import CaseRunner, LoopIsBlocked, Waiter
from .items import CaseItem
from .messages import Wanted
from .plan import Ending, SuiteEnding, SuitePlan

_HAS_FUNCTIONS = "a test function runs only in its own test"
_NOT_AHEAD = "run.ahead is false, so a case runs only in its own test"
_FIXTURES_ARE_GONE = "the cases' fixtures were torn down before the run's last case"
_INTERRUPTED = SampleError(message="The run was stopped.", retryable=True)


class LateDraws:
    """Hands in this process's late samples, and draws more for as long as the gate wants some."""

    def __init__(
        self, plans: Mapping[GatedSuite, SuitePlan], ask: Callable[[Ending], Future[Wanted]]
    ) -> None:
        """`ask` gives the controller what has been drawn, and returns what it wants next."""
        self.unsent: dict[int, LateSamples] = {}
        """The run was stopped before it could hand in these, by their suites' positions."""
        self._plans = plans
        self._ask = ask
        self._started: dict[GatedSuite, dict[object, CaseItem]] = defaultdict(dict)
        """Of each suite's cases that ran here, this keeps one for each set of fixtures."""

    def note(self, item: CaseItem) -> None:
        """Notes that a case runs in this process."""
        self._started[item.gated][item.parent, internals.fixture_names(item)] = item

    def draw(self, runner: CaseRunner, waiter: Waiter) -> None:
        """Draws until the gate is content or the run stops."""
        # A process that only replayed the baseline has nothing to add, and need wait for nobody.
        suites = {
            position: gated
            for position, (gated, plan) in enumerate(self._plans.items())
            if len(plan.cases) == plan.info.suite_cases
            and gated.standard.settings.max_samples > 1
            and runner.has_fresh_cases(gated)
        }
        if not suites:
            return
        self.unsent = {
            at: LateSamples(stopped_by=self._hindrance(one)) for at, one in suites.items()
        }
        try:
            with suppress(CancelledError, LoopIsBlocked):  # The suite's result says so.
                self._draw_while_wanted(suites, runner, waiter)
        finally:
            for drawn in self.unsent.values():
                drawn.fault = _INTERRUPTED

    def _draw_while_wanted(
        self, suites: Mapping[int, GatedSuite], runner: CaseRunner, waiter: Waiter
    ) -> None:
        while True:
            ending = Ending(suites={at: SuiteEnding(late=one) for at, one in self.unsent.items()})
            self.unsent = {position: LateSamples() for position in suites}
            wanted = waiter.wait(self._ask(ending), suites[min(suites)], "the other workers")
            if not wanted:
                self.unsent = {}
                return
            for position, gated in suites.items():
                future = runner.draw_late(gated, wanted.get(position, {}), self.unsent[position])
                waiter.wait(future, gated, f"more samples of {gated.suite.name}")

    def _hindrance(self, gated: GatedSuite) -> str | None:
        """Says why a suite's cases would not now run as they did in their tests, if that is so."""
        if any(file_in_id(case.id) for case in self._plans[gated].cases):
            return _HAS_FUNCTIONS
        if not gated.suite.settings.run.ahead:
            return _NOT_AHEAD
        if not all(map(internals.has_fixtures_up, self._started[gated].values())):
            return _FIXTURES_ARE_GONE
        return None
