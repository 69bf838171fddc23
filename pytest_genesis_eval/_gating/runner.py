"""Draws the samples of a suite's cases: their own, their redraws, and those for the suite test."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from itertools import takewhile

from pydantic import Field

from .._engine.engine import Engine
from .._gate.baseline import BaselineCase
from .._gate.case_rules import (
    ACCEPTED,
    decide_among_variants,
    decide_case,
    decide_for_update,
    has_passed,
    is_fixed,
)
from .._gate.result import Decision
from .._gate.sample_counts import least_samples, samples_in_small_baseline, samples_in_small_run
from .._gate.samples import CaseSamples, to_sample
from .._models.concurrency import Places
from .._models.limits import CallControl, Share
from .._models.recorder import RECORDING_NAME, CallPolicy, name_stem
from .._models.recording import Instructions, Recording
from .._records.long_values import ValuePool
from .._records.record import Record, SampleError
from .._results.artifact import CaseInfo, CaseResult, SuiteInfo, SuiteResult
from .._results.assembly import assemble_suite
from .._suite.task import Task
from .._util.errors import InputError
from .._util.formats import Stored
from .._util.observing import observing
from .._util.secrets import learn_environment, redacted
from .gated_suite import GatedSuite
from .kept_lines import fitting_lines, replays_as_it_was
from .kept_replies import KeptReplies, replies_to_keep
from .own_standard import case_prompt_hash, prompt_hash
from .unasked import UnaskedSamples

_CONVERSATIONS_A_PLACE = 4
# The old prompt's samples are numbered from here, or they would replay the baseline's own luck.
_SAMPLES_BEFORE_THE_OLD_PROMPTS = 1000
_REPLAYS_THAT_CLEAR_THE_CODE = 5

_OldPrompt = tuple[Engine, Task]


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
        learn_environment()  # A fixture may have set a key.
        self._lines_at_hand = {} if policy.resumes else gated.lines_at_hand()
        # A live run needs these too, so that it records no second reply to a call that has one.
        kept = KeptReplies(self._lines_at_hand)
        policy = replace(policy, in_baseline=kept, redrawn=gated.redrawn)
        if not policy.asks_afresh:
            policy = replace(policy, branch=gated.branch_recordings)
        self._answered: dict[str, tuple[str, Recording]] = {}
        if gated.options.update:
            policy = replace(policy, answered=self._answered)
        self.engine = Engine(gated.suite, policy, control, share, finds_limits=gated.finds_limits)
        self.samplers: dict[str, Callable[[Task, int], Awaitable[Record]]] = {}
        """These draw the samples of test functions, by their ids. The engine draws all others."""
        self.has_fresh_cases = False
        """The suite test may ask for more samples of some case that ran here."""
        self._gated = gated
        self._standard = gated.standard
        self._is_update = gated.options.update
        self._only_replays = policy.mode == "replay"
        self._unasked = UnaskedSamples(is_update=self._is_update)
        self._sent: dict[str, list[Instructions]] = {}
        """An application has sent these prompts for each case's inputs."""
        self._late_values = ValuePool()
        self._decide_case = decide_among_variants if gated.options.among_variants else decide_case
        if self._is_update:
            self._decide_case = decide_for_update
        self._old_engine: asyncio.Task[Engine | None] | None = None
        self._undone: dict[str, tuple[Engine, int]] = {}
        """Each engine sends a case's old instructions, and repeats so many of its old samples."""
        self._copies = ExitStack()
        # Admitting few cases finishes them in order: a correction does not queue behind a thousand
        # first attempts. A second round has its calls ready, but `run.concurrency` also bounds the
        # users' own code, and with one place all goes in turn.
        is_bound = gated.runs_own_code or self.engine.concurrency == 1
        self._admitted = self._places(1 if is_bound else 2)
        # A conversation's calls come one after another, so the last few would leave most places
        # idle. With more of them under way, they take turns at the places and end together.
        self._admitted_conversations = self._places(_CONVERSATIONS_A_PLACE)
        # Each sample under way holds the messages that were rendered for its turns.
        self._admitted_samples = self._places(_CONVERSATIONS_A_PLACE)

    def _places(self, for_each_call: int) -> Places:
        return Places(lambda: for_each_call * self.engine.concurrency)

    async def run(self, info: CaseInfo, task: Task) -> CaseResult:
        """Runs one case and decides on it. An error in any sample leaves the case unmeasured."""
        async with self._admission(task):
            draw = self._draw_line if self._is_update else self._draw_case
            result = await draw(info, task)
            if sent := self._sent.get(info.inputs or info.id):
                result = result.but(sent=list(sent))
            if keys_used := self.engine.runtime.callers["model"].recorder.keys_used.get(task.id):
                result = result.but(keys_used=keys_used)
            return (
                result if result.status == "errored" else await self._gated.with_used_files(result)
            )

    async def _draw_line(self, info: CaseInfo, task: Task) -> CaseResult:
        """Draws a case for a new baseline, unless its line replays as it was."""
        asked = self._gated.suite.settings.run.samples
        of_a_run = least_samples(self._standard, info, asked, in_update=False)
        lines = fitting_lines(self._standard, info, self._lines_at_hand.get(info.id, []), asked)
        lines = [line for line in lines if line.excused == bool(task.case.xfail)]
        # The first samples also show whether the recordings of the others belong to the line.
        has_line = bool(self._lines_at_hand.get(info.id))
        records = await self._draw(task, range(1, of_a_run + 1)) if has_line else []
        is_measured = not any(record.error for record in records)
        kept = [line for line in lines if is_measured and replays_as_it_was(line, info, records)]
        if kept and not self._must_score_all(kept[0], task):
            as_kept = info.but(baseline=kept[0].without_replies())
            result = (await self._decide(as_kept, task, records)).but(keeps_line=True)
        else:
            result = await self._draw_case(info, task, records)
        if result.error:
            return result
        replies = replies_to_keep(result.samples[:of_a_run], self._answered)
        for record in (*result.samples, *result.redraws):
            for recording_id in to_sample(record).recording_ids:
                self._answered.pop(recording_id, None)
        return result.but(replies=replies)

    def _must_score_all(self, line: BaselineCase, task: Task) -> bool:
        """An edit of the project's code may change other samples than the first.

        That is looked for where it costs nothing, and wherever it could make a case reliable.
        """
        if not (self._gated.suite.is_application or task.id in self.samplers or line.used):
            return False
        is_recorded = (name_stem(task.id), len(line.samples)) in self._recorded_samples
        is_free = (
            is_recorded and task.id not in self.engine.runtime.callers["model"].recorder.outdated
        )
        return is_free or line.passes < len(line.samples)

    @cached_property
    def _recorded_samples(self) -> set[tuple[str, int]]:
        paths = self._gated.suite.recordings.glob("*.json")
        names = filter(None, (RECORDING_NAME.fullmatch(path.name) for path in paths))
        return {(name["stem"], int(name["sample"])) for name in names}

    async def _draw_case(
        self, info: CaseInfo, task: Task, drawn: Sequence[Record] = ()
    ) -> CaseResult:
        asked = self._gated.suite.settings.run.samples
        least = least_samples(self._standard, info, asked, in_update=self._is_update)
        wanted = self._samples_of_small_suite(info)
        # What an application or a test sends shows only once it has run.
        at_first = wanted if self._is_update or self._standard.is_stale(info) else 0
        records = [*drawn, *await self._draw(task, range(len(drawn) + 1, max(least, at_first) + 1))]
        if len(records) < wanted and self._shows_changed_requests(info, records):
            records += await self._draw(task, range(len(records) + 1, wanted + 1))
        self._unasked.refuse_among(self._gated.case(task.id), records)  # One may have ended early.
        if self._only_replays:  # The further samples are taken as far as they are recorded.
            records[least:] = takewhile(lambda record: not record.error, records[least:])
        errors = [record.error for record in records if record.error]
        if errors:
            return info.errored(max(errors, key=_gravity)).but(samples=redacted(records))
        return await self._decide(info, task, records)

    def _samples_of_small_suite(self, info: CaseInfo) -> int:
        case = self._gated.case(info.id)
        if self._is_update:
            return samples_in_small_baseline(self._standard, case)
        if self._gated.suite.settings.run.chosen_samples or not case.baseline:
            return 0
        return samples_in_small_run(self._standard, case)

    def _shows_changed_requests(self, info: CaseInfo, records: list[Record]) -> bool:
        makes_own_requests = self._gated.suite.is_application or info.id in self.samplers
        if not makes_own_requests or any(record.error for record in records):
            return False
        return CaseSamples.of_records(info, records).is_fresh

    async def close(self) -> None:
        """Releases every model that was called, and the copy of the old prompt."""
        if self._old_engine and self._old_engine.done() and not self._old_engine.cancelled():
            old = self._old_engine.result()
            if old and old.provider is not self.engine.provider:
                await old.close()
        await self.engine.close()
        self._copies.close()

    async def _sample(self, task: Task, number: int = 1) -> Record:
        sampler = self.samplers.get(task.id)
        with observing(self._gated.observation(task)):
            record = await (sampler or self.engine.run)(task, number)
        case = self._gated.case(task.id)
        self._unasked.refuse_among(case, [record])
        record.add_prompts_to(self._sent, case.inputs or case.id)
        record.sent = []
        return record

    def _admission(self, task: Task) -> Places:
        takes_many_calls = len(task.turns) > 1 or task.answers_tools
        return self._admitted_conversations if takes_many_calls else self._admitted

    async def _draw(self, task: Task, numbers: range) -> list[Record]:
        # One sample is the usual number, and it needs no asyncio task of its own.
        if len(numbers) == 1:
            return [await self._sample(task, numbers[0])]
        pool = ValuePool()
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
        of_old_prompt: list[Record] = []
        error = None
        while not isinstance(decision := self._decide_case(self._standard, samples), Decision):
            if decision == "old-prompt":
                old = await self._ask_old_prompt(task, samples, len(of_old_prompt) + 1)
                if old and old.error:
                    # A model that is gone cannot be asked. After any other fault, it could be.
                    could_be_asked = (
                        old.error.retryable or old.error.stops_run or self._only_replays
                    )
                    error = old.error if could_be_asked else None
                    old = None
                of_old_prompt += [old] if old else []
                samples = samples.with_old_prompts(old)
                continue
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

        if decision.outcome == "failed":
            error = None  # The baseline's record was enough.
        elif error and decision.outcome != "error":
            reason = "it often fails, and the old prompt could not be asked"
            decision = Decision(outcome="error", reason=reason)
        if error is None and not self._is_update:
            # A known failure that has passed is redrawn until it fails or is surely fixed.
            while is_fixed(self._standard, samples) is None:
                record = await self._sample(task, len(samples.new) + 1)
                if record.error:
                    break  # The case is then only listed as improved.
                redraws.append(record)
                samples = samples.with_records([record])
        if error is None and samples.is_fresh:
            self.has_fresh_cases = True
        if self._gated.runs_own_code:  # It may have loaded a key since.
            learn_environment()
        return CaseResult(
            **vars(info),
            status="passed" if has_passed(samples) and decision.outcome != "failed" else "failed",
            gate=decision,
            error=error,
            marked_xfail=bool(task.case.xfail),
            samples=redacted(records),
            redraws=redacted(redraws),
            of_old_prompt=redacted(of_old_prompt),
        )

    async def _ask_old_prompt(self, task: Task, samples: CaseSamples, number: int) -> Record | None:
        """Draws a sample under the earlier prompt, or returns None if that would show nothing."""
        if task.id in self.samplers or samples.old_key_of is not None:
            return None  # More than its requests may have changed.
        found = None
        if samples.case.prompt_hash == (samples.line and samples.line.prompt):
            found = await self._with_old_instructions(task, samples)
        found = found or await self._with_old_files(task, samples)
        if found is None:
            return None
        engine, old_task = found
        return await engine.run(old_task, _SAMPLES_BEFORE_THE_OLD_PROMPTS + number)

    async def _with_old_instructions(self, task: Task, samples: CaseSamples) -> _OldPrompt | None:
        """Undoes the changes in an application's requests, if its code is otherwise as it was."""
        line = self._gated.case(task.id).baseline
        if not (self._gated.instructions and line) or self._standard.is_accepted:
            return None
        from .._gate.instructions import instructions_in, lined_up
        from .old_instructions import samples_that_replay, undoing

        if task.id not in self._undone:
            versions = lined_up(self._gated.instructions, instructions_in(self._sent))
            engine = self.engine.under(self._gated.suite.rewritten(list(map(undoing, versions))))
            has_changed = any(one.differ for one in versions)
            replayed = await samples_that_replay(engine, task, line) if has_changed else 0
            self._undone[task.id] = engine, replayed
        engine, replayed = self._undone[task.id]
        # A fault in the code would fail under the old prompt too, and so excuse itself.
        alone = self._decide_case(self._standard, samples.with_old_prompts(None))
        blocks_alone = isinstance(alone, Decision) and alone.outcome == "failed"
        needed = _REPLAYS_THAT_CLEAR_THE_CODE if blocks_alone else 1
        return (engine, task) if replayed >= needed else None

    async def _with_old_files(self, task: Task, samples: CaseSamples) -> _OldPrompt | None:
        self._old_engine = self._old_engine or asyncio.create_task(self._find_old_engine())
        engine = await asyncio.shield(self._old_engine)
        if engine is None:
            return None
        try:
            old_task = engine.suite.asking_again(task)
        except InputError:
            return None
        old_hash = case_prompt_hash(prompt_hash(engine.suite), old_task)
        is_the_refs = self._standard.ref and not self._standard.is_accepted
        is_the_baselines = samples.line and samples.line.prompt == old_hash
        if old_hash == samples.case.prompt_hash or not (is_the_refs or is_the_baselines):
            return None
        return engine, old_task

    async def _find_old_engine(self) -> Engine | None:
        from .earlier import under_old_prompt

        suite = await asyncio.to_thread(under_old_prompt, self._gated, self._copies)
        return self.engine.under(suite) if suite else None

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
                drawn.records.setdefault(task.id, []).append(redacted(record))

        await asyncio.gather(*(draw_case(task) for task in tasks if task.id in numbers))
