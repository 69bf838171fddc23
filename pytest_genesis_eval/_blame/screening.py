"""Finds the cases to search as the gate would, where no run of the present prompt has."""

from collections.abc import Sequence

from .._gate.behaviour import compare_behaviour
from .._gate.samples import CaseSamples
from .._suite.suite import Suite
from .._trials.sampling import TrialCase, Trials, Unmeasurable
from .._util.background import together

SAMPLES_OF_A_SCREENING = 2


class Screening:
    """Asks some reliable cases under the present prompt."""

    def __init__(self, trials: Trials, suite: Suite) -> None:
        self._trials = trials
        self._suite = suite
        self._passing: dict[str, CaseSamples] = {}
        self._unmeasured: list[TrialCase] = []

    async def suspects(self, cases: Sequence[TrialCase]) -> list[TrialCase]:
        """Returns the cases that fail now, or if none does, those whose behaviour has changed.

        A case with an error is among them, since the search meets the same error and reports it.
        """
        await together(map(self._ask, cases))
        suspects = [case for case in cases if case.id not in self._passing]
        if len(suspects) == len(self._unmeasured):
            suspects += await self._departed(cases)
        return suspects

    async def _ask(self, case: TrialCase) -> None:
        records = []
        try:
            for number in range(1, SAMPLES_OF_A_SCREENING + 1):
                records.append(await self._trials.draw(self._suite, case.task, number))
                if self._trials.outcome(case, records[-1]).held.issuperset(case.guards):
                    self._passing[case.id] = case.samples.with_records(records)
                    return
        except Unmeasurable:
            self._unmeasured.append(case)

    async def _departed(self, cases: Sequence[TrialCase]) -> list[TrialCase]:
        """Returns the cases that show a change best, each with its `departure` set."""
        if not self._passing or cases[0].standard.settings.behaviour == "off":
            return []
        by_id = {case.id: case for case in cases}
        while True:
            samples = [self._passing[case.id] for case in cases if case.id in self._passing]
            behaviour, wanted = compare_behaviour(cases[0].standard, samples)
            if not wanted:
                break
            await together(self._add_samples(by_id[id], numbers) for id, numbers in wanted.items())
        for departure in behaviour.departures:
            by_id[departure.id].departure = departure
        return [by_id[departure.id] for departure in behaviour.departures]

    async def _add_samples(self, case: TrialCase, numbers: list[int]) -> None:
        draws = (self._trials.draw(self._suite, case.task, number) for number in numbers)
        try:
            records = await together(draws)
        except Unmeasurable:  # The other cases can still show the change.
            del self._passing[case.id]
        else:
            self._passing[case.id] = self._passing[case.id].with_records(records)
