"""Writes the attempts of a transcript in the form that a record keeps."""

from collections.abc import Sequence
from itertools import zip_longest

from .._checks.answer import Answer
from .._models.recording import Answered
from .._records.record import (
    AttemptRecord,
    Effort,
    RequestsSeen,
    SelfCorrection,
    StepRecord,
    ToolCallRecord,
    ValidationResult,
)
from .._util.secrets import redact
from .._util.sums import known_sum, whole_sum
from .transcript import Attempt, Transcript, model_calls_in, tool_calls_in


def attempt_record(attempt: Attempt, *, wants_json: bool) -> AttemptRecord:
    """Describes an attempt that is not yet validated."""
    last = attempt.last_step
    recording = last.answered.recording
    steps = []
    if last.answered.requests is not None:
        steps = [request_record(request) for request in last.answered.requests]
    elif any(step.answer.calls for step in attempt.steps):
        for step in attempt.steps:
            results = [message.content for message in step.tool_results]
            steps.append(_call_record(step.answered, step.answer, results))
    return AttemptRecord(
        turn=last.call_id.turn,
        attempt_number=last.call_id.attempt,
        reply=recording.reply,
        generated_config=last.answer.value if wants_json else None,
        validation_result=ValidationResult(success=False, errors=[], report=""),
        correction_prompt=attempt.correction.request.content if attempt.correction else None,
        success=False,
        tokens=attempt.tokens,
        cost=attempt.cost,
        duration=attempt.duration,
        recording_id=recording.id,
        replayed=all(step.answered.replayed for step in attempt.steps),
        retrieved=recording.context,
        steps=steps,
        requests_seen=_requests_seen(last.answered),
    )


def request_record(request: Answered) -> StepRecord:
    """Describes one of an application's own requests."""
    recording = request.recording
    answer = Answer(recording.reply, tool_calls=recording.tool_calls)
    assert len(request.tool_results) == len(answer.calls)
    return _call_record(request, answer, request.tool_results)


def _call_record(answered: Answered, answer: Answer, results: Sequence[str | None]) -> StepRecord:
    recording = answered.recording
    calls = [
        ToolCallRecord(
            name=call["name"], arguments=call["arguments"], result=result and redact(result)
        )
        for call, result in zip_longest(answer.calls, results)
    ]
    return StepRecord(
        reply=answer.text,
        tool_calls=calls,
        tokens=recording.total_tokens,
        cost=answered.cost,
        duration=recording.duration,
        recording_id=recording.id,
        replayed=answered.replayed,
    )


def _requests_seen(answered: Answered) -> RequestsSeen | None:
    if answered.requests is None:
        return None
    if answered.shows_every_request:
        return "all"
    return "some" if answered.requests else "none"


def effort_of(transcript: Transcript, *, sees_model_calls: bool) -> Effort:
    """Counts a finished sample's turns, model calls and tool calls."""
    calls = tool_calls_in([step for turn in transcript.turns for step in turn.acting_steps])
    return Effort(
        turns=len(transcript.turns),
        steps=model_calls_in(transcript.steps, are_ours=sees_model_calls),
        tool_calls=None if calls is None else len(calls),
    )


def add_up_attempts(loop: SelfCorrection) -> None:
    """Fills in the loop's totals from its history."""
    loop.attempts = max((attempt.attempt_number for attempt in loop.history), default=0)
    loop.total_tokens = known_sum(attempt.tokens for attempt in loop.history)
    loop.total_cost = whole_sum(attempt.cost for attempt in loop.history)
    loop.total_time = sum(attempt.duration for attempt in loop.history)
