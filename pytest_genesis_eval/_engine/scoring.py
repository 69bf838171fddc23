"""Validates an attempt, and scores the one that stands."""

from dataclasses import dataclass
from typing import Any

from .._formats.record import (
    FEEDBACK_KEYWORD,
    AnswerError,
    AssertionResult,
    AutoEval,
    ValidationResult,
)
from .._formats.recording import Recording
from .._scoring.answer import Answer
from .._scoring.correctness import score_correctness
from .._scoring.intent import score_intent
from .._scoring.preset import Preset
from .._scoring.schema_errors import answer_error
from .._suite.suite import Task

_REPORTED_ERRORS = 50
_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens", "max_new_tokens")


def _fault(recording: Recording, params: dict[str, Any]) -> AnswerError | None:
    if recording.finish == "length":
        limits = [f"{key} = {params[key]}" for key in _TOKEN_LIMITS if key in params]
        limit = limits[0] if limits else "the model's default; set max_tokens in model.params"
        return answer_error("truncated", f"the reply was cut off by the token limit ({limit})")
    if recording.finish == "refusal":
        return answer_error("refusal", "the model refused")
    return None if recording.reply.strip() else answer_error("empty", "the reply is empty")


@dataclass
class Validated:
    answer: Answer
    result: ValidationResult
    feedback: dict[int, AssertionResult]
    """The verdicts of feedback assertions, by position, so that none runs twice."""
    correctable: bool


async def validate(task: Task, recording: Recording, params: dict[str, Any]) -> Validated:
    fault = _fault(recording, params)
    answer = Answer(recording.reply, fault.message if fault else None)
    errors = [fault] if fault else []
    if task.schema and not fault:
        missing = answer.no_json
        errors = [answer_error("json", missing)] if missing else task.schema.errors(answer.value)
    feedback = {}
    fed_back = {index: check for index, check in enumerate(task.checks) if check.spec.feedback}
    for index, check in fed_back.items() if not fault else ():
        feedback[index] = verdict = await check.run(answer)
        if not verdict.passed:
            rule = f"must pass {verdict.type}"
            message = f"{rule}: {verdict.reason}"
            errors.append(
                AnswerError(path="$", keyword=FEEDBACK_KEYWORD, message=message, rule=rule)
            )
    lines = [f"- {error}" for error in errors[:_REPORTED_ERRORS]]
    if len(errors) > _REPORTED_ERRORS:
        lines.append(f"- and {len(errors) - _REPORTED_ERRORS} more errors")
    result = ValidationResult(success=not errors, errors=errors, report="\n".join(lines))
    correctable = bool(errors and (task.schema or fed_back)) and recording.finish == "stop"
    return Validated(answer, result, feedback, correctable)


def wants_json(task: Task) -> bool:
    expected = task.case.expected_result
    return bool(
        task.schema or (expected and expected.stated) or any(c.wants_json for c in task.checks)
    )


async def score(
    task: Task, last: Validated, preset: Preset | None
) -> tuple[AutoEval, list[AssertionResult], list[str]]:
    """The scores, the assertions' verdicts, and every reason why the sample fails."""
    answer = last.answer
    errors = [error for error in last.result.errors if error.keyword != FEEDBACK_KEYWORD]
    intent, misses = score_intent(task.case, answer, preset)
    scores = AutoEval(
        correctness=score_correctness(errors, has_json=not answer.no_json) if task.schema else None,
        intent_match=intent,
        quality=preset.quality(answer.value) if preset else None,
    )
    verdicts = [last.feedback.get(i) or await c.run(answer) for i, c in enumerate(task.checks)]

    failures = [answer.fault] if answer.fault else []
    limits = task.thresholds
    for (name, value), least in zip(
        scores.scores().items(), (limits.correctness, limits.intent, limits.quality), strict=True
    ):
        if value is not None and value < least:
            if name == "correctness":
                failures += [
                    error.message if error.path == "$" else str(error) for error in errors[:3]
                ]
            elif not (answer.no_json and failures) and not (name == "intentMatch" and misses):
                failures.append(f"{name} {value} is below {least:g}")
    failures += misses + [verdict.reason for verdict in verdicts if not verdict.passed]
    return scores, verdicts, list(dict.fromkeys(failures))
