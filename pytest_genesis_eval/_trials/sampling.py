"""Draws samples of cases under altered suites, apart from the suite's own recordings."""

import asyncio
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

from .._engine.engine import Engine
from .._gate.baseline import WHOLE_CASE, BaselineCase
from .._gate.case_rules import failures_to_break
from .._gate.samples import CaseSamples, answer_text
from .._gate.traits import Departure, Traits
from .._gating.gated_suite import GatedSuite
from .._gating.old_instructions import replays_only
from .._models.caller import Caller, Model
from .._models.limits import CallControl, Share
from .._models.recorder import CallPolicy
from .._models.recording import Instructions
from .._records.record import Record
from .._suite.case import Case
from .._suite.contents import Entry
from .._suite.suite import Suite
from .._suite.task import Task
from .._util.background import together
from .._util.errors import InputError, NoMeasurement
from .._util.jsondata import dump

BY_THE_REF = "the checks of the ref"
"""This stands among the guards that held if a sample passed the ref's version of its case."""
AS_BEFORE = "the behaviour of the baseline"
"""This stands among them if a sample does not show its case's departure."""
_MADE_UP_PROMPTS = ("Hello, can you help me?", "What do you offer today?")
"""In a suite without cases, an application is given these, to see what it would send."""


class Unmeasurable(Exception):
    """One case has no result under one altered suite, and asking again would not help."""


class TrialCase:
    """Holds a case with what the gate knows of it."""

    def __init__(self, gated: GatedSuite, entry: Entry) -> None:
        self.task: Task = gated.task(entry)
        self.id = self.task.id
        self.title = entry.title
        self.place = entry.place
        self.info = gated.case_info(entry, self.id)
        self.inputs = self.info.inputs or self.id
        self.kept_line = gated.case(self.id).baseline
        """This is its line with the replies that the baseline keeps."""
        self.samples = CaseSamples.of_records(self.info)
        self.line = self.samples.line
        """This is its line in the baseline, unless that says nothing of the case as it is now."""
        standard = gated.standard
        if standard.baseline_cases is None:
            standard = replace(standard, baseline_cases=gated.size)
        self.standard = standard
        self.guards = failures_to_break(standard, self.samples)
        """The gate blocks when one of these has failed so many times in a row."""
        self.departure: Departure | None = None
        """Blame looks for the cause of this, in place of a failed check's."""

    @property
    def is_excused(self) -> bool:
        """The case is skipped or marked xfail, so it never blocks."""
        return bool(self.task.case.skip or self.task.case.xfail)

    @property
    def is_reliable(self) -> bool:
        """The whole case is a guard, and not only some of its checks."""
        return WHOLE_CASE in self.guards

    @property
    def is_as_in_baseline(self) -> bool:
        """The case has just the inputs and the checks that its baseline was drawn with."""
        line = self.line
        if line is None:
            return False
        if not line.checks:
            return line.fingerprint == self.info.fingerprint
        then = {(check.key, check.code) for check in line.checks}
        return then == {(check.key, check.code) for check in self.info.checks}

    @property
    def calls_a_sample(self) -> float:
        """One sample takes about this many calls, with its corrections and its judge's calls."""
        samples = self.line.samples if self.line else []
        if not samples:
            return max(1, len(self.task.turns))
        return max(1, sum(len(one.recording_ids) for one in samples) / len(samples))


class Outcome(NamedTuple):
    """One sample ended like this."""

    held: frozenset[str]
    """These of the case's guards held, with `WHOLE_CASE` if it passed."""
    answer: str
    is_replayed: bool = False


class Trials:
    """Runs samples of one suite's cases under any number of alterations, within one budget."""

    def __init__(
        self, suite: Suite, folder: Path, max_calls: int | None, on_sample: Callable[[], None]
    ) -> None:
        """Replies are recorded in `folder`. The suite's own could hide that the model drifted."""
        apart = copy(suite)
        apart.recordings = folder
        apart.former_names = []
        self.suite = apart
        self.resumes = any(folder.glob("*.json"))
        """An earlier command left recordings, and the model may have drifted since."""
        self.replayed_calls = 0
        self.sent: dict[str, list[Instructions]] = {}
        """An application has sent these prompts for each case's inputs, before any rewriting."""
        self._own_recordings = [suite.recordings, *suite.former_recordings]
        self._on_sample = on_sample
        engine = Engine(apart, CallPolicy(), CallControl(), Share())
        if max_calls is not None:
            engine.allowance.bound_by_flag(max_calls)
        self._allowance = engine.allowance
        self._engines = [engine]
        """There is one for each model, so that a local one loads once and a rate limit holds."""
        self._afresh: dict[Engine, Engine] = {}

    @property
    def live_calls(self) -> int:
        """This many calls have gone to a model, the judge included."""
        return self._allowance.started

    @property
    def is_out_of_calls(self) -> bool:
        """The budget allows no further live call."""
        return self._allowance.is_used_up

    async def sample(
        self, altered: Suite, case: TrialCase, number: int, *, afresh: bool = False
    ) -> Outcome:
        """Draws a sample as `draw` does, and says which of the case's guards held."""
        return self.outcome(case, await self.draw(altered, case.task, number, afresh=afresh))

    def outcome(self, case: TrialCase, record: Record) -> Outcome:
        """Says which of a case's guards held in a sample, and notes the prompts that it sent."""
        record.add_prompts_to(self.sent, case.inputs)
        [seen] = case.samples.with_records([record]).new
        held = frozenset(guard for guard in (WHOLE_CASE, *case.guards) if seen.keeps(guard))
        if record.by_standard.passed:
            held |= {BY_THE_REF}
        if case.departure and not case.departure.shows_in(Traits(seen.steps)):
            held |= {AS_BEFORE}
        is_replayed = all(call.replayed for call in record.self_correction.calls)
        called = [(call.name, call.arguments) for step in seen.steps for call in step.calls]
        return Outcome(held, dump([called, answer_text(record)]), is_replayed)

    async def draw(
        self, altered: Suite, task: Task, number: int, *, afresh: bool = False
    ) -> Record:
        """Draws or replays the sample of this number. With `afresh`, it replaces its recording.

        It raises NoMeasurement if all work must stop, and Unmeasurable for a fault of this case.
        """
        try:
            task = altered.asking_again(task)
        except InputError as error:
            raise Unmeasurable(str(error)) from None
        engine = self._engine_for(altered)
        if afresh:
            if engine not in self._afresh:
                policy = CallPolicy("live", replace_recordings=True)
                self._afresh[engine] = engine.with_policy(policy)
            engine = self._afresh[engine]
        return self._measured(await engine.under(altered).run(task, number))

    def _measured(self, record: Record) -> Record:
        fault = record.error
        if fault and (fault.stops_run or fault.retryable):
            raise NoMeasurement(fault.message, retryable=fault.retryable)
        if fault:
            raise Unmeasurable(fault.message)
        calls = [*record.self_correction.calls, *record.judge_calls]
        self.replayed_calls += sum(1 for call in calls if call.replayed)
        self._on_sample()
        return record

    def caller_of(self, model: Model) -> Caller:
        """Makes a caller of another model, within the same budget. Its maker must close it."""
        return self._engines[0].caller_of(model)

    async def listen(self, cases: Sequence[TrialCase]) -> dict[str, Record]:
        """Runs an application on its recordings, to see its prompts. Returns each case's sample."""
        lines = [case.kept_line for case in cases if case.kept_line]
        engine = Engine(self.suite, CallPolicy(), CallControl(), Share())
        replaying = engine.with_policy(replays_only(lines), self._own_recordings)
        places = asyncio.Semaphore(engine.allowance.concurrency)

        async def run(inputs: str, task: Task) -> tuple[str, Record]:
            async with places:
                record = await replaying.run(task)
            record.add_prompts_to(self.sent, inputs)
            if record.error and not record.error.not_called and not record.sent:
                raise NoMeasurement(f"{task.id}: {record.error.message}")
            return task.id, record

        tasks = [(case.inputs, case.task) for case in cases] or [
            (text, self.suite.prepare(Case(prompt=text), "a made-up case", self.suite.folder))
            for text in _MADE_UP_PROMPTS
        ]
        try:
            return dict(await together(starmap(run, tasks)))
        finally:
            await engine.close()

    async def follow_baseline(self, altered: Suite, case: TrialCase, line: BaselineCase) -> Record:
        """Draws a sample on a line's own replies, for as long as it makes the same requests."""
        policy = replace(replays_only([line]), survey=None, scratch=self.suite.recordings / "after")
        engine = self._engine_for(altered).with_policy(policy, self._own_recordings)
        return self._measured(await engine.under(altered).run(altered.asking_again(case.task)))

    async def close(self) -> None:
        """Releases every model that was called."""
        for engine in self._engines:
            await engine.close()

    def _engine_for(self, altered: Suite) -> Engine:
        for engine in self._engines:
            if engine.suite.settings.model.is_same_as(altered.settings.model):
                return engine
        self._engines.append(self._engines[0].under(altered))
        return self._engines[-1]
