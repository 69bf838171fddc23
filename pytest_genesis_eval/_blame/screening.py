"""Finds changes of behaviour as the gate does, where no run of the present prompt has."""

from collections.abc import Awaitable, Callable, Sequence

from .._gate.behaviour import compare_behaviour
from .._records.record import Record
from .._suite.task import Task
from .._trials.sampling import TrialCase, Unmeasurable
from .._util.background import together


async def departed(
    cases: Sequence[TrialCase], draw: Callable[[Task, int], Awaitable[Record]]
) -> list[TrialCase]:
    """Returns the cases that show a change best, each with its `departure` set."""
    by_id = {case.id: case for case in cases if case.line and case.line.first}
    if not by_id or cases[0].standard.settings.behaviour == "off":
        return []
    samples = {case.id: case.samples for case in by_id.values()}

    async def add_samples(case_id: str, numbers: list[int]) -> None:
        try:
            records = await together(draw(by_id[case_id].task, number) for number in numbers)
        except Unmeasurable:  # The other cases can still show the change.
            del samples[case_id]
        else:
            samples[case_id] = samples[case_id].with_records(records)

    wanted = {case_id: [1] for case_id in by_id}
    while wanted:
        await together(add_samples(case_id, numbers) for case_id, numbers in wanted.items())
        behaviour, wanted = compare_behaviour(cases[0].standard, list(samples.values()))
    for departure in behaviour.departures:
        by_id[departure.id].departure = departure
    return [by_id[departure.id] for departure in behaviour.departures]
