"""Scores a sample a second time, under another version of its case's checks."""

from collections.abc import Sequence
from dataclasses import replace

from .._checks.answer import Answer, ParsedToolCall
from .._checks.corrections import Violation
from .._checks.results import FEEDBACK_KEYWORD, AnswerError
from .._records.record import AttemptRecord, Record
from .._suite.task import Task
from .scoring import score
from .validation import Validated, call_errors, result_of, schema_errors


async def score_again(
    record: Record, task: Task, answers: Sequence[Answer], turns: Sequence[Validated]
) -> Record:
    """Returns a copy of a scored record, as `task.rescored_as` judges the answers of its attempts.

    A check that both tasks have is not run again. New calls to the judge go into `record`.
    """
    other = task.rescored_as
    assert other is not None
    loop = record.self_correction
    history = loop.history
    if other.schema is not task.schema or other.tools is not task.tools:
        pairs = zip(history, answers, strict=True)
        history = [_validated_again(attempt, answer, other) for attempt, answer in pairs]
    loop = loop.model_copy(update={"history": history, "final_success": history[-1].success})
    copy = record.model_copy(
        update={
            "self_correction": loop,
            "turns": [turn.model_copy() for turn in record.turns],
            "judge_calls": [],
            "failed_checks": [],
        }
    )

    results = dict(zip(task.checks, record.assertions, strict=True))
    known = {
        position: results[check] for position, check in enumerate(other.checks) if check in results
    }
    turns_again = [
        replace(validated, result=attempts[-1].validation_result, assertions=known)
        for validated, attempts in zip(turns, loop.by_turn, strict=True)
    ]
    intent = record.auto_eval.intent_match
    await score(copy, other, turns_again, intent if intent and intent.method == "llm" else None)
    return copy


def _validated_again(attempt: AttemptRecord, answer: Answer, task: Task) -> AttemptRecord:
    errors: list[Violation | AnswerError] = [*schema_errors(task, answer)]
    for step in attempt.steps[:-1]:
        calls = [ParsedToolCall(name=one.name, arguments=one.arguments) for one in step.tool_calls]
        errors += call_errors(task, calls)
    for error in attempt.validation_result.errors:
        if error.keyword == FEEDBACK_KEYWORD:
            errors.append(error)
    return attempt.model_copy(
        update={"validation_result": result_of(errors, task.language), "success": not errors}
    )
