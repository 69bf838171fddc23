"""Takes one case through its samples and the gate's redraws."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from .._engine.engine import Engine
from .._gate.case_decision import CaseRules, decide_by_all, holds
from .._gate.evidence import Evidence
from .._gate.result import GateBasis
from .._gate.run_info import CaseInfo, CaseResult, Decision
from .._gate.samples import pairing_of
from .._models.limits import CallControl, Share
from .._models.recorder import CallPolicy
from .._records.long_values import ValuePool
from .._records.record import Record, SampleError
from .._suite.suite import Suite
from .._suite.task import Task

_CONVERSATIONS_A_SLOT = 4


def unmeasured(info: CaseInfo, error: SampleError) -> CaseResult:
    """Returns the result of a case that this error kept from being measured."""
    return CaseResult(**dict(info), status="errored", gate=Decision(outcome="error"), error=error)


def _gravity(error: SampleError) -> tuple[bool, bool]:
    """Ranks an error that stops the run highest, and then one that a retry cannot mend."""
    return error.stops_run, not error.retryable


@dataclass
class Measured:
    """A case that was measured has this evidence so far, and its task can draw more."""

    task: Task
    evidence: Evidence
    blocks: bool


def _all_rules(info: CaseInfo, task: Task) -> list[CaseRules]:
    """Returns a case's own rules, and the ref's where it has others there."""
    own = CaseRules(pairing_of(info), task.case.strict, task.thresholds.pass_rate, task.case.xfail)
    if info.at_ref is None:
        return [own]
    return [own, replace(own, strict=info.at_ref.strict, pass_rate=info.at_ref.pass_rate)]


class SuiteRunner:
    """A runner draws the samples of one suite's cases, and has the gate decide on each case."""

    def __init__(
        self, suite: Suite, basis: GateBasis, policy: CallPolicy, control: CallControl, share: Share
    ) -> None:
        self.engine = Engine(suite, policy, control, share)
        self.basis = basis
        self.only_replays = policy.mode == "replay"
        self.measured: dict[str, Measured] = {}
        """The gate may ask for more samples of these cases, which are here by their ids."""
        self.samplers: dict[str, Callable[[Task, int], Awaitable[Record]]] = {}
        """These draw the samples of test functions, by their ids. The engine draws all others."""
        self.errored: set[str] = set()
        """These are the ids of the cases that could not be measured."""
        self._further_values = ValuePool()
        self._samples = suite.settings.run.samples
        if basis.updating:
            self._samples = max(self._samples, basis.settings.baseline_samples)
        # Admitting no more cases than there are slots finishes them in order: a correction does
        # not queue behind a thousand first attempts.
        concurrency = self.engine.allowance.concurrency
        self._admitted = asyncio.Semaphore(concurrency)
        # A conversation's calls come one after another, so the last few would leave most slots
        # idle. With more of them under way, they take turns at the slots and end together.
        self._admitted_conversations = asyncio.Semaphore(_CONVERSATIONS_A_SLOT * concurrency)
        # Each sample under way holds the messages that were rendered for its turns.
        self._admitted_samples = asyncio.Semaphore(_CONVERSATIONS_A_SLOT * concurrency)

    async def run(self, info: CaseInfo, task: Task) -> CaseResult:
        """Runs one case and decides on it. An error in any sample leaves the case unmeasured."""
        async with self._admission(task):
            records = await self._draw(task)
            errors = [record.error for record in records if record.error]
            if errors:
                result = unmeasured(info, max(errors, key=_gravity))
                result.samples = records
            else:
                result = await self._decide(info, task, records)
        if result.error:
            self.errored.add(task.id)
        else:
            self.errored.discard(task.id)  # A rerun may cure an error.
        return result

    async def _sample(self, task: Task, number: int = 1) -> Record:
        sampler = self.samplers.get(task.id)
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
        all_rules = _all_rules(info, task)
        evidence = Evidence(info, all_rules[0], len(records))
        evidence.add(records)
        redraws: list[Record] = []
        error = None
        while True:
            decision = decide_by_all(self.basis, all_rules, evidence.samples, evidence.redraws)
            if decision is not None:
                break
            record = await self._sample(task, len(evidence.seen) + 1)
            if record.error and self.basis.updating:
                # The case stays guarded, since nothing has shown that it never passes.
                decision = Decision(outcome="xfail", reason="accepted into the baseline")
                break
            redraws.append(record)
            if record.error:
                error = record.error
                decision = Decision(outcome="error", reason="it failed, but could not be redrawn")
                break
            evidence.add([record])

        # A case that meets its own checks has passed, unless the ref's block it.
        blocks = decision.outcome == "failed"
        passes = [bool(record.passed) for record in records]
        has_passed = holds(passes, task.thresholds.pass_rate) and not blocks
        if has_passed and decision.outcome == "xfail":
            decision = Decision(outcome="passed")
        if error is None and self.basis.is_compared:
            redraws += await self._confirm_fix(task, evidence)
            self.measured[task.id] = Measured(task, evidence, blocks)
        return CaseResult(
            **dict(info),
            status="passed" if has_passed else "failed",
            gate=decision,
            error=error,
            marked_xfail=bool(task.case.xfail),
            samples=records,
            redraws=redraws,
        )

    async def _confirm_fix(self, task: Task, evidence: Evidence) -> list[Record]:
        """Redraws a known failure that has passed, until it fails or is surely fixed."""
        records = []
        while evidence.is_fixed(self.basis) is None:
            record = await self._sample(task, len(evidence.seen) + 1)
            if record.error:
                break  # The case is then only listed as improved.
            records.append(record)
            evidence.add([record])
        return records

    async def draw(self, task: Task, number: int) -> Record:
        """Draws one more sample of a case that has been decided."""
        async with self._admission(task):
            return await self._pooled(task, number, self._further_values)
