"""Writes the attempts of a transcript in the form that a record keeps."""

from itertools import zip_longest

from .._records.record import (
    AttemptRecord,
    Effort,
    SelfCorrection,
    StepRecord,
    ToolCallRecord,
    ValidationResult,
)
from .._records.tally import known_sum
from .._util.secrets import redact
from .scopes import tool_calls_in
from .transcript import Attempt, Step, Transcript


def attempt_record(attempt: Attempt, *, wants_json: bool) -> AttemptRecord:
    """Describes an attempt that is not yet validated."""
    last = attempt.last_step
    recording = last.answered.recording
    uses_tools = any(step.answer.calls for step in attempt.steps)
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
        steps=[_step_record(step) for step in attempt.steps] if uses_tools else [],
    )


def _step_record(step: Step) -> StepRecord:
    recording = step.answered.recording
    results = [redact(message.content) for message in step.tool_results]
    calls = [
        ToolCallRecord(name=call["name"], arguments=call["arguments"], result=result)
        for call, result in zip_longest(step.answer.calls, results)
    ]
    return StepRecord(
        reply=step.answer.text,
        tool_calls=calls,
        tokens=recording.total_tokens,
        cost=step.answered.cost,
        duration=recording.duration,
        recording_id=recording.id,
        replayed=step.answered.replayed,
    )


def effort_of(transcript: Transcript, *, sees_model_calls: bool) -> Effort:
    """Counts a finished sample's turns, model calls and tool calls."""
    calls = tool_calls_in([step for turn in transcript.turns for step in turn.acting_steps])
    return Effort(
        turns=len(transcript.turns),
        steps=len(transcript.steps) if sees_model_calls else None,
        tool_calls=None if calls is None else len(calls),
    )


def add_up_attempts(loop: SelfCorrection) -> None:
    """Fills in the loop's totals from its history."""
    loop.attempts = max((attempt.attempt_number for attempt in loop.history), default=0)
    loop.total_tokens = known_sum(attempt.tokens for attempt in loop.history)
    loop.total_cost = known_sum(attempt.cost for attempt in loop.history)
    loop.total_time = sum(attempt.duration for attempt in loop.history)
