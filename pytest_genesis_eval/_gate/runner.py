"""Takes one case through its samples and the gate's redraws."""

import asyncio

from .._engine.engine import Engine
from .._models.caller import CallPolicy
from .._models.limits import CallControl, Share
from .._records.record import Record, SampleError
from .._suite.suite import Suite, Task
from .._util.errors import NoMeasurement
from .baseline import Sample
from .case_decision import CaseRules, decide, holds
from .result import GateBasis
from .run_info import CaseInfo, CaseResult, Decision
from .samples import to_sample


def unmeasured(info: CaseInfo, error: SampleError) -> CaseResult:
    return CaseResult(**dict(info), status="errored", gate=Decision(outcome="error"), error=error)


class SuiteRunner:
    def __init__(
        self, suite: Suite, basis: GateBasis, policy: CallPolicy, control: CallControl, share: Share
    ) -> None:
        self.engine = Engine(suite, policy, control, share)
        self._basis = basis
        least = basis.settings.baseline_samples if basis.updating else 1
        self._samples = max(suite.settings.run.samples, least)
        # Admitting no more cases than there are slots finishes them in order: a correction does
        # not queue behind a thousand first attempts.
        self._admitted = asyncio.Semaphore(self.engine.allowance.concurrency)

    async def run(self, info: CaseInfo, task: Task) -> CaseResult:
        async with self._admitted:
            if self._samples == 1:
                records = [await self.engine.run(task)]
            else:
                numbers = range(1, self._samples + 1)
                records = await asyncio.gather(*(self.engine.run(task, n) for n in numbers))
            if errors := [record.error for record in records if record.error]:
                result = unmeasured(info, max(errors, key=lambda e: (e.stops_run, not e.retryable)))
                result.samples = records
                return result
            return await self._judge(info, task, records)

    async def _judge(self, info: CaseInfo, task: Task, records: list[Record]) -> CaseResult:
        case, samples = task.case, [to_sample(record) for record in records]
        rules = CaseRules(
            info.fingerprint, info.baseline, case.strict, task.thresholds.pass_rate, case.xfail
        )
        redraws: list[Record] = []

        async def redraw() -> Sample:
            redraws.append(await self.engine.run(task, len(records) + len(redraws) + 1))
            if redraws[-1].error:
                raise NoMeasurement(redraws[-1].error.message)
            return to_sample(redraws[-1])

        try:
            decision = await decide(self._basis, rules, samples, redraw)
        except NoMeasurement:
            decision = Decision(outcome="error", reason="it failed, but could not be redrawn")
        return CaseResult(
            **dict(info),
            status="passed" if holds(samples, rules.pass_rate) else "failed",
            gate=decision,
            error=redraws[-1].error if redraws else None,
            marked_xfail=bool(case.xfail),
            samples=records,
            redraws=redraws,
        )
