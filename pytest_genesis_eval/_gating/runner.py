"""Draws the samples of a suite's cases: their own, their redraws, and those for the suite test."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from pydantic import Field

from .._engine.engine import Engine
from .._gate.case_rules import (
    ACCEPTED,
    decide_among_variants,
    decide_case,
    decide_for_update,
    has_passed,
    is_fixed,
)
from .._gate.result import Decision
from .._gate.samples import CaseSamples
from .._models.limits import CallControl, Share
from .._models.recorder import CallPolicy
from .._records.long_values import ValuePool
from .._records.record import Record, SampleError
from .._results.artifact import CaseInfo, CaseResult, SuiteInfo, SuiteResult
from .._results.assembly import assemble_suite
from .._suite.task import Task
from .._util.formats import Stored
from .._util.observing import observing
from .gated_suite import GatedSuite

_CONVERSATIONS_A_PLACE = 4


class LateSamples(Stored):
    """One process drew these samples for the suite test, after their cases had been decided."""

    records: dict[str, list[Record]] = Field(default_factory=dict)
    """The samples stand under their cases' ids, in the order of their numbers."""
    fault: SampleError | None = None
    """This kept it from drawing all that the gate asked for."""

    def stop(self, fault: SampleError) -> None:
        """Notes a fault. The first stands, unless a later one is graver."""
        self.fault = max(self.fault or fault, fault, key=_gravity)


def judge(info: SuiteInfo, cases: Iterable[CaseResult], late: Sequence[LateSamples]) -> SuiteResult:
    """Returns a suite's result, in which the late samples follow their cases' redraws."""
    results = []
    for case in cases:
        records = [record for drawn in late for record in drawn.records.get(case.id, [])]
        if records and not case.error:
            case = case.but(redraws=[*case.redraws, *records])
        results.append(case)
    fault = max((drawn.fault for drawn in late if drawn.fault), key=_gravity, default=None)
    stops = {"no_more_samples": fault and fault.message.partition("\n")[0], "failed_draw": fault}
    return assemble_suite(info.model_copy(update=stops), results)


def _gravity(error: SampleError) -> tuple[bool, bool]:
    """Ranks an error that stops the run highest, and then one that a retry cannot mend."""
    return error.stops_run, not error.retryable


class SuiteRunner:
    """A runner draws the samples of one suite's cases, and has the gate decide on each case."""

    def __init__(
        self, gated: GatedSuite, policy: CallPolicy, control: CallControl, share: Share
    ) -> None:
        if policy.replays:
            policy = replace(policy, branch=gated.branch_recordings)
        self.engine = Engine(gated.suite, policy, control, share)
        self.samplers: dict[str, Callable[[Task, int], Awaitable[Record]]] = {}
        """These draw the samples of test functions, by their ids. The engine draws all others."""
        self.fresh: dict[str, Task] = {}
        """The suite test may ask for more samples of these cases, which are here by their ids."""
        self._gated = gated
        self._standard = gated.standard
        self._is_update = gated.options.update
        self._late_values = ValuePool()
        self._samples = gated.suite.settings.run.samples
        self._decide_case = decide_among_variants if gated.options.among_variants else decide_case
        if self._is_update:
            self._decide_case = decide_for_update
            self._samples = max(self._samples, gated.standard.settings.baseline_samples)
        # Admitting no more cases than there are places finishes them in order: a correction does
        # not queue behind a thousand first attempts.
        concurrency = self.engine.allowance.concurrency
        self._admitted = asyncio.Semaphore(concurrency)
        # A conversation's calls come one after another, so the last few would leave most places
        # idle. With more of them under way, they take turns at the places and end together.
        self._admitted_conversations = asyncio.Semaphore(_CONVERSATIONS_A_PLACE * concurrency)
        # Each sample under way holds the messages that were rendered for its turns.
        self._admitted_samples = asyncio.Semaphore(_CONVERSATIONS_A_PLACE * concurrency)

    async def run(self, info: CaseInfo, task: Task) -> CaseResult:
        """Runs one case and decides on it. An error in any sample leaves the case unmeasured."""
        async with self._admission(task):
            records = await self._draw(task)
            errors = [record.error for record in records if record.error]
            if errors:
                return info.errored(max(errors, key=_gravity)).but(samples=records)
            return self._gated.with_used_files(await self._decide(info, task, records))

    async def _sample(self, task: Task, number: int = 1) -> Record:
        sampler = self.samplers.get(task.id)
        with observing(self._gated.observation(task)):
            return await (sampler or self.engine.run)(task, number)

    def _admission(self, task: Task) -> asyncio.Semaphore:
        takes_many_calls = len(task.turns) > 1 or task.answers_tools
        return self._admitted_conversations if takes_many_calls else self._admitted

    async def _draw(self, task: Task) -> list[Record]:
        # One sample is the usual number, and it needs no asyncio task of its own.
        if self._samples == 1:
            return [await self._sample(task)]
        pool = ValuePool()
        numbers = range(1, self._samples + 1)
        return await asyncio.gather(*(self._pooled(task, number, pool) for number in numbers))

    async def _pooled(self, task: Task, number: int, pool: ValuePool) -> Record:
        """Draws one of many samples, which keeps no second copy of a long value in the pool."""
        if task.id in self.samplers:  # pytest runs a test function's samples one at a time
            record = await self._sample(task, number)
        else:
            async with self._admitted_samples:
                record = await self._sample(task, number)
        pool.share(record)
        return record

    async def _decide(self, info: CaseInfo, task: Task, records: list[Record]) -> CaseResult:
        samples = CaseSamples.of_records(info, records, xfail=task.case.xfail)
        redraws: list[Record] = []
        error = None
        while (decision := self._decide_case(self._standard, samples)) is None:
            record = await self._sample(task, len(samples.new) + 1)
            if record.error and self._is_update:
                decision = ACCEPTED  # It stays guarded: nothing has shown that it never passes.
                break
            redraws.append(record)
            if record.error:
                error = record.error
                decision = Decision(outcome="error", reason="it failed, but could not be redrawn")
                break
            samples = samples.with_records([record])

        if error is None and not self._is_update:
            # A known failure that has passed is redrawn until it fails or is surely fixed.
            while is_fixed(self._standard, samples) is None:
                record = await self._sample(task, len(samples.new) + 1)
                if record.error:
                    break  # The case is then only listed as improved.
                redraws.append(record)
                samples = samples.with_records([record])
            if samples.is_fresh:
                self.fresh[task.id] = task
        return CaseResult(
            **vars(info),
            status="passed" if has_passed(samples) and decision.outcome != "failed" else "failed",
            gate=decision,
            error=error,
            marked_xfail=bool(task.case.xfail),
            samples=records,
            redraws=redraws,
        )

    async def draw_late(
        self, tasks: Iterable[Task], numbers: Mapping[str, Sequence[int]], drawn: LateSamples
    ) -> None:
        """Adds to `drawn` the samples of these tasks that the suite test asks for."""

        async def draw(task: Task, number: int) -> Record:
            async with self._admission(task):
                return await self._pooled(task, number, self._late_values)

        async def draw_case(task: Task) -> None:
            for record in await asyncio.gather(*(draw(task, n) for n in numbers[task.id])):
                if record.error:
                    drawn.stop(record.error)
                    return  # Samples count only in the order of their numbers.
                drawn.records.setdefault(task.id, []).append(record)

        await asyncio.gather(*(draw_case(task) for task in tasks if task.id in numbers))
