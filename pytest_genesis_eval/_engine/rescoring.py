"""Scores a sample a second time, under the checks that its case has at the ref."""

from collections.abc import Sequence
from dataclasses import replace

from .._checks.answer import Answer, ParsedToolCall
from .._checks.corrections import Violation
from .._checks.results import FEEDBACK_KEYWORD, AnswerError
from .._records.record import AttemptRecord, Record
from .._suite.task import Task
from .scoring import score
from .validation import Validated, call_errors, result_of, schema_errors


async def score_at_ref(
    record: Record, task: Task, answers: Sequence[Answer], turns: Sequence[Validated]
) -> Record:
    """Returns a copy of a scored record, as `task.at_ref` judges the answers of its attempts.

    A check that both tasks have is not run again. New calls to the judge go into `record`.
    """
    old_task = task.at_ref
    assert old_task is not None
    loop = record.self_correction
    history = loop.history
    if old_task.schema is not task.schema or old_task.tools is not task.tools:
        pairs = zip(history, answers, strict=True)
        history = [_validated_again(attempt, answer, old_task) for attempt, answer in pairs]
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
        position: results[check]
        for position, check in enumerate(old_task.checks)
        if check in results
    }
    turns_at_ref = [
        replace(validated, result=attempts[-1].validation_result, assertions=known)
        for validated, attempts in zip(turns, loop.by_turn, strict=True)
    ]
    intent = record.auto_eval.intent_match
    await score(copy, old_task, turns_at_ref, intent if intent and intent.method == "llm" else None)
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
