"""Reads an attempt's reply, and finds the errors that a correction could mend."""

from dataclasses import dataclass
from typing import Any

from .._checks.answer import Answer
from .._checks.assertions.check import AFTER_A_FAILED_COMMAND, Check, run_checks
from .._checks.context import AnswerContext
from .._checks.extraction import after_thinking
from .._checks.results import FEEDBACK_KEYWORD, AnswerError, AssertionResult
from .._checks.schemas.errors import answer_error
from .._models.recording import Recording
from .._records.record import ValidationResult
from .._suite.task import Task

_ERRORS_IN_A_REPORT = 50
_TOKEN_LIMIT_PARAMS = ("max_tokens", "max_completion_tokens", "max_new_tokens")
_FINAL_FAULTS = ("truncated", "refusal")


def _token_limit(params: dict[str, Any]) -> str:
    for key in _TOKEN_LIMIT_PARAMS:
        if key in params:
            return f"{key} = {params[key]}"
    return "the model's default; set max_tokens in model.params"


def _fault(recording: Recording, params: dict[str, Any]) -> AnswerError | None:
    """Why the reply is no answer at all, if it is none."""
    if recording.finish == "length":
        rule = f"the reply was cut off by the token limit ({_token_limit(params)})"
        return answer_error("truncated", rule)
    if recording.finish == "refusal":
        return answer_error("refusal", "the model refused")
    if not after_thinking(recording.reply).strip() and not recording.tool_calls:
        return answer_error("empty", "the reply is empty")
    return None


def read_answer(task: Task, recording: Recording, params: dict[str, Any]) -> Answer:
    """The reply as the checks look at it. `params` are the model's, to name its token limit."""
    tool_calls = None
    if task.tools:
        tool_calls = recording.tool_calls or []
    return Answer(
        text=recording.reply,
        error=_fault(recording, params),
        tool_calls=tool_calls,
        context=recording.context,
        leaks_key=bool(recording.redacted),
    )


@dataclass
class Validated:
    """An attempt after its validation."""

    context: AnswerContext
    result: ValidationResult
    assertions: dict[int, AssertionResult]
    """The results of the checks that have run, by position, so that none runs twice."""
    correctable: bool
    """Whether it is invalid in a way that asking again might mend."""


def schema_errors(task: Task, answer: Answer) -> list[AnswerError]:
    """What makes an answer invalid under the task's schema and its tools' schemas."""
    if answer.error:
        return [answer.error]
    if task.schema and answer.no_json:
        return [answer_error("json", answer.no_json)]
    errors = []
    if task.tools:
        errors += task.tools.errors(answer.value["toolCalls"])
    if task.schema:
        errors += task.schema.errors(answer.value)
    return errors


def _checks_for_every_attempt(checks: list[Check]) -> dict[int, Check]:
    """The checks that feed back. If a command is one of them, all commands are, as they share."""
    needs_workspace = any(
        check.spec.feeds_back and check.spec.runs_in_workspace for check in checks
    )
    return {
        position: check
        for position, check in enumerate(checks)
        if check.spec.feeds_back or (needs_workspace and check.spec.runs_in_workspace)
    }


def _feedback_error(result: AssertionResult) -> AnswerError:
    rule = f"must pass {result.type}"
    message = f"{rule}: {result.reason}"
    return AnswerError(path="$", keyword=FEEDBACK_KEYWORD, message=message, rule=rule)


def result_of(errors: list[AnswerError]) -> ValidationResult:
    """The result of a validation that found these errors, with the report for a correction."""
    lines = [f"- {error}" for error in errors[:_ERRORS_IN_A_REPORT]]
    if len(errors) > _ERRORS_IN_A_REPORT:
        lines.append(f"- and {len(errors) - _ERRORS_IN_A_REPORT} more errors")
    return ValidationResult(success=not errors, errors=errors, report="\n".join(lines))


async def validate(task: Task, context: AnswerContext) -> Validated:
    """Applies the schema, the tools' schemas and the checks that feed back."""
    answer = context.answer
    errors = schema_errors(task, answer)
    checks = _checks_for_every_attempt(task.checks)
    results = {} if answer.fault else await run_checks(checks, context)
    for position, result in results.items():
        has_run = result.reason != AFTER_A_FAILED_COMMAND
        if checks[position].spec.feeds_back and has_run and not result.passed:
            errors.append(_feedback_error(result))

    has_rules = bool(task.schema or task.tools or checks)
    is_final = answer.error is not None and answer.error.keyword in _FINAL_FAULTS
    return Validated(
        context=context,
        result=result_of(errors),
        assertions=results,
        correctable=bool(errors) and has_rules and not is_final,
    )
