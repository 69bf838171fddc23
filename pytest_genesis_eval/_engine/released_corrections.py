"""Finds the corrections that the first release recorded for a reply that is now read otherwise.

A correction says why a reply is invalid, and its wording is part of its recording's key.
"""

from dataclasses import replace

from .._checks.answer import Answer
from .._checks.assertions.check import Check
from .._checks.released_answer import ReleasedAnswer
from .._records.record import ValidationResult
from .._suite.task import Task
from .._util.errors import NoMeasurement
from .validation import Validated, feedback_errors, result_of, schema_errors


async def released_result(task: Task, validated: Validated) -> ValidationResult | None:
    """Returns why the first release found an attempt invalid, or None unless that differs."""
    answer = validated.context.answer
    released = ReleasedAnswer.of(answer)
    if _reading_of(released) == _reading_of(answer):
        return None
    results = dict(validated.assertions)
    try:
        errors = schema_errors(task, released)
        for position in results:
            check = task.checks[position]
            if _can_run_twice(check):
                context = replace(validated.contexts[check.turn], answer=released)
                results[position] = await check.run(context)
    except NoMeasurement:
        return None  # That ended the sample, so no correction was recorded.
    result = result_of(errors + feedback_errors(task, results), task.language)
    if result.success or result == validated.result:
        return None
    return result


def _reading_of(answer: Answer) -> tuple[object, ...]:
    return answer.said, answer.no_json, answer.value


def _can_run_twice(check: Check) -> bool:
    """Says whether a check costs nothing, and runs no code of the user's."""
    inside = check.spec.with_all_inside()
    runs_code = any(one.reads_every_var or one.runs_in_workspace for one in inside)
    return not (runs_code or check.calls_a_model)
