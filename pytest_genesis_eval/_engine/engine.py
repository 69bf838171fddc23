"""A suite's models, ready to run samples of its cases."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path

from .._checks.judge import Judge
from .._checks.results import JudgeCall
from .._models.call import CallId, MustStartOver
from .._models.caller import Caller, Model
from .._models.limits import Allowance, CallControl, RunSettings, Share
from .._models.paid import Paid
from .._models.provider import Provider
from .._models.recorder import CallPolicy, NotCalled, Recorder
from .._models.recording import Recording
from .._models.throttle import Throttle
from .._records.record import Record, SampleError, SelfCorrection
from .._suite.suite import Suite
from .._suite.task import Task
from .._util.errors import InputError, NoMeasurement
from .._util.secrets import redact
from .loop import Runtime, SampleLoop
from .scoring import score, score_again
from .transcript import add_up_attempts

_CALLS_IN_FLIGHT_WHEN_SERVING = 1024


def sample_error(error: NoMeasurement) -> SampleError:
    """The error as a record keeps it, without any key that its message held."""
    return SampleError(
        message=redact(str(error)),
        retryable=error.retryable,
        stops_run=error.stops_run,
        not_called=isinstance(error, NotCalled),
    )


class Engine:
    """Turns one suite's tasks into records. All its calls must come from one event loop."""

    def __init__(
        self,
        suite: Suite,
        policy: CallPolicy,
        control: CallControl,
        share: Share,
        serving_model: Provider | None = None,
        *,
        finds_limits: bool = False,
    ) -> None:
        """With a `serving_model` it answers in production: with no recordings and no budgets.

        One that `finds_limits` makes as many calls at once as each model's service can take.
        """
        self._finds_limits = finds_limits
        models = suite.models
        limits = suite.settings.run
        if serving_model:
            models = {role: Model(model.provider, None) for role, model in models.items()}
            models["model"] = Model(serving_model, None)
            limits = RunSettings(
                concurrency=_CALLS_IN_FLIGHT_WHEN_SERVING,
                requests_per_minute=limits.requests_per_minute,
            )
        self.suite = suite
        self.provider = models["model"].provider
        self.allowance = Allowance(limits, share)
        folders = [suite.recordings, *suite.former_recordings]
        self._recorder = Recorder(folders, policy, suite.name_in_recordings)
        self.control = control
        self._throttles: dict[tuple[str | None, str], Throttle] = {}
        self._callers = {role: self.caller_of(model) for role, model in models.items()}
        self.runtime = Runtime(suite, self._callers, control.cores(share), bool(serving_model))

    def caller_of(self, model: Model) -> Caller:
        """Makes a caller on the suite's recordings and budgets, which its maker must close.

        A model has one throttle, whatever its role and whichever alteration of the suite calls it.
        """
        provider = model.provider
        address_and_name = (provider.priced_at, provider.settings.label)
        if address_and_name not in self._throttles:
            limit = None
            if self._finds_limits and provider.priced_at:
                limit = self.control.limit_of(provider.priced_at, self.allowance)
            self._throttles[address_and_name] = Throttle(self.control, self.allowance, limit)
        is_a_judge = model is self.suite.models.get("judge")
        volatile = self.suite.settings.model.volatile if is_a_judge else ()
        return Caller(model, self._recorder, self._throttles[address_and_name], volatile)

    def under(self, altered: Suite) -> "Engine":
        """Gives an engine for an alteration of the suite, with the same budgets and recordings.

        It shares this engine's callers, unless the model differs. Only then must it be closed.
        """
        engine = copy(self)
        engine.suite = altered
        if not altered.settings.model.is_same_as(self.suite.settings.model):
            engine.provider = altered.model.provider
            engine._callers = self._callers | {"model": self.caller_of(altered.model)}
        engine.runtime = replace(self.runtime, suite=altered, callers=engine._callers)
        return engine

    def with_policy(self, policy: CallPolicy, folders: Sequence[Path] = ()) -> "Engine":
        """Gives an engine on the same open models and budgets, with other recordings."""
        engine = copy(self)
        folders = folders or [self._recorder.folder]
        engine._recorder = Recorder(folders, policy, self.suite.name_in_recordings)
        engine._callers = {
            role: caller.with_recorder(engine._recorder) for role, caller in self._callers.items()
        }
        engine.runtime = replace(self.runtime, callers=engine._callers)
        return engine

    @property
    def concurrency(self) -> int:
        """So many calls to one of its models may be in flight now."""
        found = [one.limit.now for one in self._throttles.values() if one.limit]
        return max(found, default=self.allowance.concurrency)

    @property
    def paid(self) -> Paid:
        """What all live calls have cost, including those under alterations of the suite."""
        judges = [caller for role, caller in self._callers.items() if role != "model"]
        judge_calls = sum(judge.live.paid for judge in judges)
        return self.allowance.paid.model_copy(update={"judge_calls": judge_calls})

    def judge(self, about: CallId, calls: list[JudgeCall]) -> Judge:
        """The suite's judge, for the answer of one call. It adds its own calls to `calls`."""
        return Judge(self._callers, about, calls, self.suite.judge_prompt)

    async def run(
        self,
        task: Task,
        sample: int = 1,
        *,
        into: Record | None = None,
        given: Recording | None = None,
    ) -> Record:
        """Runs one sample. A missing measurement is in the record's `error`; it is not raised.

        `into` is a record that was already started. A `given` reply is scored, and nobody is asked.
        """
        case = task.case
        prompt = case.turns[0].prompt if case.turns else case.prompt
        record = into or Record(prompt=prompt, vars=case.vars, current_config=case.current_config)
        try:
            try:
                await self._run(task, sample, record, given, afresh=False)
            except MustStartOver:
                await self._run(task, sample, record, given, afresh=True)
        except NoMeasurement as error:
            record.error = sample_error(error)
            record.passed = None
        except InputError as error:  # some templates are first rendered here
            record.error = sample_error(NoMeasurement(str(error)))
        add_up_attempts(record.self_correction)
        return record

    async def _run(
        self, task: Task, sample: int, record: Record, given: Recording | None, *, afresh: bool
    ) -> None:
        record.self_correction = SelfCorrection(enabled=self.suite.settings.correction.enabled)
        record.error = None
        record.turns = []
        record.assertions = []
        record.failures = []
        record.checks_of_failures = []
        if afresh:
            record.context.conversation_id = None
        loop = SampleLoop(self.runtime, task, sample, record, afresh=afresh)
        turns = await loop.take_given(given) if given else await loop.answer_turns()
        if not turns[-1].error:  # An application must not be handed what could not be validated.
            record.generated_config = record.self_correction.history[-1].generated_config
        record.self_correction.final_success = turns[-1].result.success
        await score(record, task, turns)
        if task.rescored_as is not None:
            add_up_attempts(record.self_correction)
            record.at_ref = await score_again(record, task, loop.answers, turns)

    async def close(self) -> None:
        """Releases every provider that was called."""
        for caller in self._callers.values():
            await caller.close()
