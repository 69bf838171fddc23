"""The loop of one sample: generate, validate, correct."""

import asyncio

from .._checks.answer import Answer
from .._checks.context import AnswerContext, CaseInputs
from .._checks.judge import Judge
from .._models.call import CallId, ModelCall
from .._models.caller import Answered, Caller
from .._models.messages import Message, ToolCall
from .._models.recording import Recording
from .._records.record import AttemptRecord, Record, ValidationResult
from .._records.tally import known_sum
from .._suite.suite import Suite
from .._suite.task import Task
from .transcript import Attempt, Step, Transcript, Turn
from .validation import Validated, read_answer, validate


def _as_message(answer: Answer) -> Message:
    """The answer in a form that every provider takes back."""
    text = answer.text.strip()
    if not answer.tool_calls:
        return Message(role="assistant", content=text or "(no answer)")
    if answer.fault:  # the calls of a reply that was cut off or refused are not read
        return Message(role="assistant", content=text)
    calls = []
    for call in answer.value["toolCalls"]:
        is_object = isinstance(call["arguments"], dict)
        calls.append(ToolCall(name=call["name"], arguments=call["arguments"] if is_object else {}))
    return Message(role="assistant", content=text, toolCalls=calls)


class SampleLoop:
    """Takes one sample through its attempts, and writes each into the record as it goes."""

    def __init__(
        self,
        suite: Suite,
        callers: dict[str, Caller],
        cores: asyncio.Semaphore,
        task: Task,
        sample: int,
        record: Record,
    ) -> None:
        self._suite = suite
        self._callers = callers
        self._model_settings = callers["model"].provider.settings
        self._cores = cores
        self._task = task
        self._record = record
        self._transcript = Transcript(
            CallId(task.id, sample, former_ids=task.former_ids), record.context.conversation_id
        )
        self.answers: list[Answer] = []
        """Each attempt so far has ended in one of these."""

    async def answer_turn(self) -> Validated:
        """Asks, and asks again, until an answer is valid or no correction is left to try."""
        settings = self._suite.settings.correction
        most_attempts = settings.max_attempts if settings.enabled else 1
        turn = self._transcript.start_turn(self._task.chat)
        turn.start_attempt()
        while True:
            answer = self._add_step(await self._call_model())
            validated = await self._finish_attempt(turn, answer)
            if not validated.correctable or len(turn.attempts) == most_attempts:
                return validated
            failed = self._record.self_correction.history[-1]
            turn.start_attempt(self._suite.prompts.correction(self._task, failed))

    async def take_given(self, reply: Recording) -> Validated:
        """Validates a reply that came from elsewhere, as the only attempt."""
        turn = self._transcript.start_turn(self._task.chat)
        turn.start_attempt()
        answer = self._add_step(Answered(reply, reply.cost, replayed=False))
        return await self._finish_attempt(turn, answer)

    async def _call_model(self) -> Answered:
        task = self._task
        call_id = self._transcript.next_call_id()
        call = ModelCall(
            case_id=task.id,
            chat=self._transcript.next_chat(),
            prompt=task.sent_prompt,
            current_config=task.case.current_config,
            vars=task.case.vars,
            attempt=call_id.attempt,
            attachments=task.attachments,
            schema=task.schema_document if self._model_settings.sends_schema else None,
            tools=task.tools.offered if task.tools else [],
            conversation_id=self._transcript.conversation_id,
        )
        return await self._callers["model"].call(call, call_id)

    def _add_step(self, answered: Answered) -> Answer:
        """Reads a reply, and adds it to the transcript."""
        recording = answered.recording
        answer = read_answer(self._task, recording, self._model_settings.params)
        message = _as_message(answer)
        results = [Message(role="tool", content="Not run.") for _ in message.tool_calls]
        self._transcript.add_step(Step(self._transcript.next_call_id(), answered, message, results))
        if recording.conversation_id:
            self._record.context.conversation_id = recording.conversation_id
        return answer

    async def _finish_attempt(self, turn: Turn, answer: Answer) -> Validated:
        self.answers.append(answer)
        # It is kept before it is checked: a check may error, and the call is still paid for.
        kept = self._attempt_record(turn.attempts[-1], answer)
        self._record.self_correction.history.append(kept)
        validated = await validate(self._task, self._context(turn, answer))
        kept.validation_result = validated.result
        kept.success = validated.result.success
        return validated

    def _attempt_record(self, attempt: Attempt, answer: Answer) -> AttemptRecord:
        step = attempt.last_step
        recording = step.answered.recording
        return AttemptRecord(
            attempt_number=step.call_id.attempt,
            reply=recording.reply,
            generated_config=answer.value if self._task.wants_json else None,
            validation_result=ValidationResult(success=False, errors=[], report=""),
            correction_prompt=attempt.correction.request.content if attempt.correction else None,
            success=False,
            tokens=attempt.tokens,
            cost=attempt.cost,
            duration=attempt.duration,
            recording_id=recording.id,
            replayed=step.answered.replayed,
            retrieved=recording.context,
        )

    def _context(self, turn: Turn, answer: Answer) -> AnswerContext:
        case = self._task.case
        answering_call = turn.attempts[-1].last_step.call_id
        return AnswerContext(
            case=CaseInputs(case.id, case.prompt, case.current_config, case.vars),
            messages=turn.chat.opening,
            answer=answer,
            judge=Judge(self._callers, answering_call, self._record.judge_calls),
            cores=self._cores,
            time=sum(attempt.duration for attempt in turn.attempts),
            cost=known_sum(attempt.cost for attempt in turn.attempts),
        )
