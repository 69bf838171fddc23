"""Draws the samples that the gate asks for once every case has been decided.

They confirm that a known failure is fixed, and serve the suite test's later looks.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence

from pydantic import Field

from .._records.record import Record
from .._util.formats import Stored
from .looks import Series, run_suite_test
from .run_info import CaseResult, SuiteInfo
from .runner import Measured, SuiteRunner


class Further(Stored):
    """One process drew these further samples of one suite."""

    records: dict[str, list[Record]] = Field(default_factory=dict)
    """The samples stand under their cases' ids, in the order of their numbers."""
    stopped_by: str | None = None
    """This kept it from drawing all that the gate asked for."""

    def add_to(self, suite: SuiteInfo, results: Sequence[CaseResult]) -> None:
        """Puts the samples after their cases' redraws, and notes in `suite` what stopped them."""
        for result in results:
            if result.samples and not result.error:
                result.redraws += self.records.get(result.id, [])
        suite.no_more_samples = suite.no_more_samples or self.stopped_by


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

    @property
    def drawn(self) -> Further:
        """This is what has been drawn so far."""
        return Further(records=self._records, stopped_by=self._stopped_by)

    def forbid(self, reason: str) -> None:
        """Notes why this process can draw no more, which the others then learn as well."""
        self._stopped_by = reason

    async def look_again(self, exchange: Exchange) -> None:
        """Draws more of every fresh case for as long as the suite test is in doubt.

        If one process calls this for a suite, every one that has run a case must.
        """
        settings = self._runner.basis.settings
        # A run that is incomplete or blocked already needs no more proof.
        is_worth_it = not self._runner.errored and not any(case.blocks for case in self._cases)
        while True:
            can_go_on = is_worth_it and self._stopped_by is None
            own = self._series() if can_go_on else []
            showings = await exchange(Showing(series=[one for _, one in own], can_go_on=can_go_on))
            if showings is None or not all(showing.can_go_on for showing in showings):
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

    async def confirm_fixes(self) -> None:
        """Redraws each known failure that has passed, until it fails or is surely fixed."""
        # A fix that cannot be confirmed is only listed as improved, and stops no look.
        stopped_looks = self._stopped_by
        await asyncio.gather(*map(self._confirm, self._cases))
        self._stopped_by = stopped_looks

    async def _confirm(self, case: Measured) -> None:
        evidence = case.evidence
        while evidence.is_fixed(self._runner.basis) is None:
            if not await self._draw_up_to(case, len(evidence.seen) + 1):
                return

    async def _draw_up_to(self, case: Measured, samples: int) -> bool:
        """Draws a case's samples up to this number, and says whether all could be measured."""
        numbers = range(len(case.evidence.seen) + 1, samples + 1)
        records = await asyncio.gather(*(self._runner.draw(case.task, n) for n in numbers))
        for record in records:
            if record.error:
                self._stopped_by = self._stopped_by or record.error.message.splitlines()[0]
                return False
            case.evidence.add([record])
            self._records[case.task.id].append(record)
        return True
