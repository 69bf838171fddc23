"""Draws the samples for the suite test's later looks, once every case has been decided."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence

from pydantic import Field

from .._gate.looks import Series, run_suite_test
from .._gate.run_info import CaseResult, SuiteInfo
from .._records.record import Record, SampleError
from .._util.formats import Stored
from .runner import Measured, SuiteRunner

_INTERRUPTED = SampleError(message="The run was stopped.", retryable=True)


class Further(Stored):
    """One process drew these further samples of one suite."""

    records: dict[str, list[Record]] = Field(default_factory=dict)
    """The samples stand under their cases' ids, in the order of their numbers."""
    stopped_by: str | None = None
    """This kept it from drawing all that the gate asked for."""

    fault: SampleError | None = None
    """That was this fault, and not a limit that the run was given."""

    def add_to(self, suite: SuiteInfo, results: Sequence[CaseResult]) -> None:
        """Puts the samples after their cases' redraws, and notes in `suite` what stopped them."""
        for result in results:
            if result.samples and not result.error:
                result.redraws += self.records.get(result.id, [])
        suite.no_more_samples = suite.no_more_samples or self.stopped_by
        suite.failed_draw = suite.failed_draw or self.fault


class Showing(Stored):
    """Each process shows the others this before a look, so that all reach the same decision."""

    series: list[Series]
    can_go_on: bool


Exchange = Callable[[Showing], Awaitable[Sequence[Showing] | None]]
"""Gives every process's showing in return for this one's, or None if a process has dropped out."""


async def alone(showing: Showing) -> Sequence[Showing]:
    """This is the exchange of a process that runs all the cases itself."""
    return [showing]


class FurtherDraws:
    """Draws the further samples of those cases of a suite that this process has measured."""

    def __init__(self, runner: SuiteRunner, cases: Sequence[Measured]) -> None:
        self._runner = runner
        self._cases = cases
        self._records: dict[str, list[Record]] = defaultdict(list)
        self._stopped_by: str | None = None
        self._fault: SampleError | None = None
        self._is_looking = False

    @property
    def drawn(self) -> Further:
        """This is what has been drawn so far."""
        fault = _INTERRUPTED if self._is_looking else self._fault
        return Further(records=self._records, stopped_by=self._stopped_by, fault=fault)

    @property
    def has_a_say(self) -> bool:
        """Some case of this process bears on the suite test's p-values."""
        return bool(self._series())

    def forbid(self, reason: str) -> None:
        """Notes why this process can draw no more, which the others then learn as well."""
        self._stopped_by = reason

    async def look_again(self, exchange: Exchange) -> None:
        """Draws more of every fresh case for as long as the suite test is in doubt.

        If one process calls this for a suite, every one that has run a case must.
        """
        self._is_looking = True  # It stays so if the work is cancelled, or never ends.
        await self._look_again(exchange)
        self._is_looking = False

    async def _look_again(self, exchange: Exchange) -> None:
        settings = self._runner.basis.settings
        # A run that is incomplete or blocked already needs no more proof.
        is_worth_it = not self._runner.errored and not any(case.blocks for case in self._cases)
        while True:
            can_go_on = is_worth_it and self._stopped_by is None
            own = self._series() if can_go_on else []
            showings = await exchange(Showing(series=[one for _, one in own], can_go_on=can_go_on))
            if showings is None:
                self._stopped_by = self._stopped_by or "another worker was lost or never began"
                return
            if not all(showing.can_go_on for showing in showings):
                return
            all_series = [series for showing in showings for series in showing.series]
            if not any(series.is_fresh for series in all_series):
                return
            wanted = run_suite_test(all_series, settings).wants
            if wanted is None:
                return
            fresh = [case for case, series in own if series.is_fresh]
            await asyncio.gather(*(self._draw_up_to(case, wanted) for case in fresh))

    def _series(self) -> list[tuple[Measured, Series]]:
        """Returns the cases that bear on a p-value. A replay does so only in a classifier."""
        found = []
        for case in self._cases:
            series = case.evidence.series()
            if series is not None and (series.label is not None or series.is_fresh):
                found.append((case, series))
        return found

    async def _draw_up_to(self, case: Measured, samples: int) -> None:
        """Draws a case's samples up to this number, or up to the first that cannot be measured."""
        numbers = range(len(case.evidence.seen) + 1, samples + 1)
        records = await asyncio.gather(*(self._runner.draw(case.task, n) for n in numbers))
        for record in records:
            if record.error:
                self._note(record.error)
                return
            case.evidence.add([record])
            self._records[case.task.id].append(record)

    def _note(self, error: SampleError) -> None:
        self._stopped_by = self._stopped_by or error.message.splitlines()[0]
        # A spent budget, a missing key and a missing recording would stop any other run too.
        is_a_limit = not error.retryable and (error.stops_run or self._runner.only_replays)
        if not is_a_limit:
            self._fault = self._fault or error
