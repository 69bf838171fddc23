"""Takes one case through its samples and the gate's redraws."""

import asyncio

from .._engine.engine import Engine
from .._models.caller import CallPolicy
from .._models.limits import CallControl, Share
from .._records.record import Record, SampleError
from .._suite.suite import Suite
from .._suite.task import Task
from .._util.errors import NoMeasurement
from .baseline import Sample
from .case_decision import CaseRules, decide, holds
from .result import GateBasis
from .run_info import CaseInfo, CaseResult, Decision
from .samples import to_sample


def unmeasured(info: CaseInfo, error: SampleError) -> CaseResult:
    """Returns the result of a case that this error kept from being measured."""
    return CaseResult(**dict(info), status="errored", gate=Decision(outcome="error"), error=error)


def _gravity(error: SampleError) -> tuple[bool, bool]:
    """Ranks an error that stops the run highest, and then one that a retry cannot mend."""
    return error.stops_run, not error.retryable


class SuiteRunner:
    """A runner draws the samples of one suite's cases, and has the gate decide on each case."""

    def __init__(
        self, suite: Suite, basis: GateBasis, policy: CallPolicy, control: CallControl, share: Share
    ) -> None:
        self.engine = Engine(suite, policy, control, share)
        self._basis = basis
        self._samples = suite.settings.run.samples
        if basis.updating:
            self._samples = max(self._samples, basis.settings.baseline_samples)
        # Admitting no more cases than there are slots finishes them in order: a correction does
        # not queue behind a thousand first attempts.
        self._admitted = asyncio.Semaphore(self.engine.allowance.concurrency)

    async def run(self, info: CaseInfo, task: Task) -> CaseResult:
        """Runs one case and decides on it. An error in any sample leaves the case unmeasured."""
        async with self._admitted:
            records = await self._draw(task)
            errors = [record.error for record in records if record.error]
            if errors:
                result = unmeasured(info, max(errors, key=_gravity))
                result.samples = records
                return result
            return await self._decide(info, task, records)

    async def _draw(self, task: Task) -> list[Record]:
        # One sample is the usual number, and it needs no asyncio task of its own.
        if self._samples == 1:
            return [await self.engine.run(task)]
        numbers = range(1, self._samples + 1)
        return await asyncio.gather(*(self.engine.run(task, number) for number in numbers))

    async def _decide(self, info: CaseInfo, task: Task, records: list[Record]) -> CaseResult:
        samples = [to_sample(record) for record in records]
        rules = CaseRules(
            fingerprint=info.fingerprint,
            baseline=info.baseline,
            strict=task.case.strict,
            pass_rate=task.thresholds.pass_rate,
            xfail=task.case.xfail,
        )
        redraws: list[Record] = []

        async def redraw() -> Sample:
            number = len(records) + len(redraws) + 1
            record = await self.engine.run(task, number)
            redraws.append(record)
            if record.error:
                raise NoMeasurement(record.error.message)
            return to_sample(record)

        try:
            decision = await decide(self._basis, rules, samples, redraw)
        except NoMeasurement:
            decision = Decision(outcome="error", reason="it failed, but could not be redrawn")
        return CaseResult(
            **dict(info),
            status="passed" if holds(samples, rules.pass_rate) else "failed",
            gate=decision,
            error=redraws[-1].error if redraws else None,
            marked_xfail=bool(task.case.xfail),
            samples=records,
            redraws=redraws,
        )
