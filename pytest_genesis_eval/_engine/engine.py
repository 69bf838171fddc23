"""Generate, validate, correct, score."""

import time
import uuid
from collections.abc import Iterable
from typing import TypeVar

from .._base.errors import InputError, NoMeasurement
from .._base.secrets import redact
from .._calls.caller import Caller, CallPolicy
from .._calls.limits import Allowance, Share, Traffic
from .._calls.recordings import Place
from .._formats.record import Attempt, Record, SampleError, SelfCorrection
from .._providers.contract import Request
from .._suite.suite import Suite, Task
from .scoring import Validated, score, validate, wants_json

N = TypeVar("N", int, float)


def known_sum(values: Iterable[N | None]) -> N | None:
    """None, not 0, when nobody reported anything."""
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def sample_error(error: NoMeasurement) -> SampleError:
    message = redact(str(error))
    return SampleError(message=message, retryable=error.retryable, stops_run=error.stops_run)


class Engine:
    """Runs one suite's tasks, on one event loop."""

    def __init__(self, suite: Suite, policy: CallPolicy, traffic: Traffic, share: Share) -> None:
        self.suite = suite
        self.allowance = Allowance(suite.settings.run, share)
        self._caller = Caller(suite.model, traffic, self.allowance, suite.recordings, policy)

    async def run(self, task: Task, sample: int = 1) -> Record:
        """One sample. A missing measurement is in the record's `error`; it is not raised."""
        case, correction = task.case, self.suite.settings.correction
        loop = SelfCorrection(
            enabled=correction.enabled, attempts=0, history=[], final_success=False, total_time=0
        )
        record = Record(
            id=str(uuid.uuid4()),
            timestamp=int(time.time() * 1000),
            prompt=case.prompt,
            vars=case.vars,
            current_config=case.current_config,
            self_correction=loop,
        )
        try:
            last = await self._attempts(task, sample, loop.history)
            record.generated_config = loop.history[-1].generated_config
            loop.final_success = last.result.success
            record.auto_eval, record.assertions, record.failures = await score(
                task, last, self.suite.preset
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
        await self._caller.close()

    async def _attempts(self, task: Task, sample: int, history: list[Attempt]) -> Validated:
        settings, case = self.suite.settings, task.case
        limit = settings.correction.max_attempts if settings.correction.enabled else 1
        messages, correction, conversation = task.messages, None, None
        schema = task.schema and task.schema.document
        while True:
            number = len(history) + 1
            request = Request(
                prompt=case.prompt,
                current_config=case.current_config,
                vars=case.vars,
                messages=messages,
                attempt=number,
                model=settings.model.name,
                params=settings.model.params,
                case_id=task.id,
                schema=schema if settings.model.structured_output else None,
                conversation_id=conversation,
            )
            place = Place(task.id, sample, number)
            recording, cost, replayed = await self._caller.call(request, place)
            conversation = recording.conversation_id
            checked = await validate(task, recording, settings.model.params)
            attempt = Attempt(
                attempt_number=number,
                reply=recording.reply,
                generated_config=checked.answer.value if wants_json(task) else None,
                validation_result=checked.result,
                correction_prompt=correction,
                success=checked.result.success,
                tokens=recording.total_tokens,
                cost=cost,
                duration=recording.duration,
                recording_id=recording.id,
                replayed=replayed,
            )
            history.append(attempt)
            if not checked.correctable or number == limit:
                return checked
            correction = self.suite.prompts.correction(case, schema, attempt)
            messages = [
                *task.messages,
                # Some providers refuse an empty turn.
                {"role": "assistant", "content": recording.reply.strip() or "(no answer)"},
                {"role": "user", "content": correction},
            ]
