"""Generate, validate, correct, score."""

from typing import Any

from .._checks.answer import Answer
from .._checks.context import AnswerContext, CaseInputs
from .._checks.judge import Judge
from .._checks.results import JudgeCall
from .._models.caller import Answered, Caller, CallPolicy, Model
from .._models.limits import Allowance, CallControl, RunSettings, Share
from .._models.provider import Provider
from .._models.recording import Recording
from .._models.recording_files import CallId
from .._models.request import Request
from .._records.record import Attempt, Record, SampleError, SelfCorrection, ValidationResult
from .._records.tally import known_sum
from .._suite.suite import Suite, Task
from .._util.errors import InputError, NoMeasurement
from .._util.secrets import redact
from .scoring import Validated, answered_label, read_answer, score, validate, wants_json

_LIVE_CALLS = 1024


def sample_error(error: NoMeasurement) -> SampleError:
    message = redact(str(error))
    return SampleError(message=message, retryable=error.retryable, stops_run=error.stops_run)


class Engine:
    """Runs one suite's tasks, on one event loop."""

    def __init__(
        self,
        suite: Suite,
        policy: CallPolicy,
        control: CallControl,
        share: Share,
        serving_model: Provider | None = None,
    ) -> None:
        """With `serving_model` it serves an application: no recordings, and no run's budgets."""
        self.suite = suite
        models, limits = suite.models, suite.settings.run
        if serving_model:
            providers = {role: m.provider for role, m in models.items()} | {"model": serving_model}
            models = {role: Model(provider, None) for role, provider in providers.items()}
            limits = RunSettings(
                concurrency=_LIVE_CALLS, requests_per_minute=limits.requests_per_minute
            )
        self.provider = models["model"].provider
        self.allowance = Allowance(limits, share)
        self._cores = control.cores(share)
        self._callers = {
            role: Caller(model, control, self.allowance, suite.recordings, policy)
            for role, model in models.items()
        }

    @property
    def live_calls(self) -> int:
        return self._callers["model"].live_calls

    def judge(self, place: CallId, calls: list[JudgeCall]) -> Judge:
        return Judge(self._callers, place, calls)

    async def run(
        self,
        task: Task,
        sample: int = 1,
        *,
        into: Record | None = None,
        given: Recording | None = None,
    ) -> Record:
        """One sample. A missing measurement is in the record's `error`; it is not raised.

        `into` is a record that was already started. A `given` reply is scored, and nobody is asked.
        """
        case = task.case
        record = into or Record(
            prompt=case.prompt, vars=case.vars, current_config=case.current_config
        )
        record.self_correction = loop = SelfCorrection(
            enabled=self.suite.settings.correction.enabled
        )
        record.error = None
        try:
            last = await self._attempts(task, sample, record, given)
            record.generated_config = loop.history[-1].generated_config
            loop.final_success = last.result.success
            record.auto_eval, record.assertions, record.failures = await score(
                task, last, self.suite.preset
            )
            if task.label is not None:
                index = self.suite.own.label_index
                record.answered_label = answered_label(
                    task, last.context.answer, index, record.assertions[index].passed
                )
            record.passed = not record.failures
        except NoMeasurement as error:
            record.error = sample_error(error)
        except InputError as error:  # the correction template is first rendered here
            record.error = sample_error(NoMeasurement(str(error)))
        loop.attempts = len(loop.history)
        loop.total_tokens = known_sum(attempt.tokens for attempt in loop.history)
        loop.total_cost = known_sum(attempt.cost for attempt in loop.history)
        loop.total_time = sum(attempt.duration for attempt in loop.history)
        return record

    async def close(self) -> None:
        for caller in self._callers.values():
            await caller.close()

    async def _attempts(
        self, task: Task, sample: int, record: Record, given: Recording | None
    ) -> Validated:
        settings, case, history = self.suite.settings, task.case, record.self_correction.history
        limit = settings.correction.max_attempts if settings.correction.enabled and not given else 1
        caller = self._callers["model"]
        messages, correction, conversation = task.messages, None, record.context.conversation_id
        schema = task.schema and task.schema.document
        while True:
            number = len(history) + 1
            request = Request(
                prompt=task.sent_prompt,
                current_config=case.current_config,
                vars=case.vars,
                messages=messages,
                attempt=number,
                model=caller.settings.name,
                params=caller.settings.params,
                case_id=task.id,
                attachments=task.attachments,
                schema=schema if caller.settings.structured_output else None,
                tools=task.tools.offered if task.tools else [],
                conversation_id=conversation,
            )
            place = CallId(task.id, sample, number)
            recording, cost, replayed = (
                Answered(given, given.cost, False) if given else await caller.call(request, place)
            )
            conversation = recording.conversation_id
            record.context.conversation_id = conversation or record.context.conversation_id
            answer = read_answer(task, recording, caller.settings.params)
            # It is kept before it is checked: a check may error, and the call is still paid for.
            attempt = Attempt(
                attempt_number=number,
                reply=recording.reply,
                generated_config=answer.value if wants_json(task) else None,
                validation_result=ValidationResult(success=False, errors=[], report=""),
                correction_prompt=correction,
                success=False,
                tokens=recording.total_tokens,
                cost=cost,
                duration=recording.duration,
                recording_id=recording.id,
                replayed=replayed,
                retrieved=recording.context,
            )
            history.append(attempt)
            context = AnswerContext(
                CaseInputs(case.id, case.prompt, case.current_config, case.vars),
                task.messages,
                answer,
                self.judge(place, record.judge_calls),
                self._cores,
            )
            context.time = sum(past.duration for past in history)
            context.cost = known_sum(past.cost for past in history)
            checked = await validate(task, context)
            attempt.validation_result, attempt.success = checked.result, checked.result.success
            if not checked.correctable or number == limit:
                return checked
            correction = self.suite.prompts.correction(case, schema, attempt)
            messages = [*task.messages, *_as_turns(answer), {"role": "user", "content": correction}]


def _as_turns(answer: Answer) -> list[dict[str, Any]]:
    if not answer.tool_calls:
        # Some providers refuse an empty turn.
        return [{"role": "assistant", "content": answer.text.strip() or "(no answer)"}]
    calls = [
        call if isinstance(call["arguments"], dict) else call | {"arguments": {}}
        for call in answer.value["toolCalls"]
    ]
    results = [{"role": "tool", "content": "Not run."} for _ in calls]
    return [{"role": "assistant", "content": answer.text.strip(), "toolCalls": calls}, *results]
