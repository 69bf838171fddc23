"""After a process's last case, draws the further samples that the gate asks for."""

from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import CancelledError
from contextlib import suppress

from .._gating.further import Exchange
from .._gating.loaded import LoadedSuite
from .._suite.functions import file_in_id
from . import internals
from .ahead import CaseRunner
from .items import CaseItem
from .plan import SuitePlan
from .waiting import LoopIsBlocked, Waiter

_HAS_FUNCTIONS = "a test function runs only in its own test"
_NOT_AHEAD = "run.ahead is false, so a case runs only in its own test"
_FIXTURES_ARE_GONE = "the cases' fixtures were torn down before the run's last case"


def _may_look_again(plan: SuitePlan) -> bool:
    basis = plan.info.basis
    is_whole = len(plan.cases) == plan.info.suite_cases
    return is_whole and basis.is_compared and basis.settings.max_samples > 1


class LastDraws:
    """Takes the suites in the plan's order, as every worker does, so that they look together."""

    def __init__(self, plans: Mapping[LoadedSuite, SuitePlan], exchange: Exchange) -> None:
        self._plans = plans
        self._exchange = exchange
        self._started: dict[LoadedSuite, dict[object, CaseItem]] = defaultdict(dict)
        """Of each suite's cases that ran here, this keeps one for each set of fixtures."""

    def note(self, item: CaseItem) -> None:
        """Notes that a case runs in this process."""
        self._started[item.loaded][item.parent, internals.fixture_names(item)] = item

    def draw(self, runner: CaseRunner, waiter: Waiter) -> None:
        """Draws for each suite in turn, until the gate is content or the run stops."""
        suites = [loaded for loaded, plan in self._plans.items() if _may_look_again(plan)]
        # A process that only replayed the baseline has nothing to add, and need wait for nobody.
        if not any(map(runner.has_a_say, suites)):
            return
        with suppress(CancelledError, LoopIsBlocked):  # The suite's result says so.
            for loaded in suites:
                future = runner.look_again(loaded, self._exchange, self._hindrance(loaded))
                waiter.wait(future, loaded, f"more samples of {loaded.suite.name}")

    def _hindrance(self, loaded: LoadedSuite) -> str | None:
        """Says why a suite's cases would not now run as they did in their tests, if that is so."""
        if any(file_in_id(case.id) for case in self._plans[loaded].cases):
            return _HAS_FUNCTIONS
        if not loaded.suite.settings.run.ahead:
            return _NOT_AHEAD
        if not all(map(internals.has_fixtures_up, self._started[loaded].values())):
            return _FIXTURES_ARE_GONE
        return None
