"""Finds the errors in an attempt's answer that a correction could mend."""

from collections.abc import Sequence
from dataclasses import dataclass

from .._checks.answer import Answer, ParsedToolCall
from .._checks.assertions.check import AFTER_A_FAILED_COMMAND, Check, has_failed, run_checks
from .._checks.commands.hints import without_hints
from .._checks.context import AnswerContext
from .._checks.results import FEEDBACK_KEYWORD, AnswerError, AssertionResult
from .._checks.schemas.errors import answer_error
from .._records.record import ValidationResult
from .._suite.settings import Language
from .._suite.task import Task
from .._util.errors import NoMeasurement
from .chinese import in_chinese

STUCK_AGENT = "agent"
"""The keyword of the error where a call has no answer, or the agent takes too many steps."""
_ERRORS_IN_A_REPORT = 50
_MORE_ERRORS = {"en": "- and {} more errors", "zh": "- 另有 {} 个错误"}
_FINAL_FAULTS = ("truncated", "refusal", STUCK_AGENT)


@dataclass
class Validated:
    """An attempt after its validation."""

    contexts: dict[int | None, AnswerContext]
    """A turn's checks see the one under its number. The case's, after the last turn, see None."""
    result: ValidationResult
    assertions: dict[int, AssertionResult]
    """The results of the checks that have run, by position, so that none runs twice."""
    correctable: bool
    """Whether it is invalid in a way that asking again might mend."""
    error: NoMeasurement | None = None
    """The schema or a check broke. That ends the sample, once its other results are kept."""

    @property
    def context(self) -> AnswerContext:
        """This is the narrowest of its contexts."""
        return next(iter(self.contexts.values()))


def schema_errors(task: Task, answer: Answer) -> list[AnswerError]:
    """What makes an answer invalid under the task's schema and its tools' schemas."""
    if answer.error:
        return [answer.error]
    errors = call_errors(task, answer.calls)
    if task.schema is None or (task.answers_tools and answer.calls):
        return errors
    if answer.no_json:
        return [answer_error("json", answer.no_json)]
    return errors + task.schema.errors(answer.value)


def call_errors(task: Task, calls: Sequence[ParsedToolCall]) -> list[AnswerError]:
    """What makes these tool calls invalid. Without tools on offer, only their form is known."""
    if task.tools:
        return task.tools.errors(calls)
    return [
        answer_error("type", "must be a JSON object", f"$.toolCalls[{position}].arguments")
        for position, call in enumerate(calls)
        if task.answers_tools and not isinstance(call["arguments"], dict)
    ]


def checks_of_turn(task: Task, turn: int | None) -> dict[int, Check]:
    """The checks of one turn, or with None those of the whole case, by their positions."""
    return {position: check for position, check in enumerate(task.checks) if check.turn == turn}


def _checks_for_every_attempt(checks: dict[int, Check]) -> dict[int, Check]:
    """The checks that feed back. If a command is one of them, all commands are, as they share."""
    needs_workspace = any(
        check.spec.feeds_back and check.spec.runs_in_workspace for check in checks.values()
    )
    return {
        position: check
        for position, check in checks.items()
        if check.spec.feeds_back or (needs_workspace and check.spec.runs_in_workspace)
    }


def feedback_errors(task: Task, results: dict[int, AssertionResult]) -> list[AnswerError]:
    """Returns an error for each of these results that is a failure of a check that feeds back."""
    errors = []
    for position, result in results.items():
        has_run = result.reason != AFTER_A_FAILED_COMMAND
        if task.checks[position].spec.feeds_back and has_run and has_failed(result):
            errors.append(_feedback_error(result))
    return errors


def _feedback_error(result: AssertionResult) -> AnswerError:
    rule = f"must pass {result.type}"
    reason = without_hints(result.reason) if result.command else result.reason
    message = f"{rule}: {reason}"
    return AnswerError(path="$", keyword=FEEDBACK_KEYWORD, message=message, rule=rule)


def errors_as_told(errors: list[AnswerError], language: Language) -> list[AnswerError]:
    """Gives the errors in the language in which a correction tells the model of them."""
    return [in_chinese(error) for error in errors] if language == "zh" else errors


def result_of(errors: list[AnswerError], language: Language) -> ValidationResult:
    """The result of a validation that found these errors, with the report for a correction."""
    lines = [f"- {error}" for error in errors_as_told(errors[:_ERRORS_IN_A_REPORT], language)]
    if len(errors) > _ERRORS_IN_A_REPORT:
        lines.append(_MORE_ERRORS[language].format(len(errors) - _ERRORS_IN_A_REPORT))
    return ValidationResult(success=not errors, errors=errors, report="\n".join(lines))


async def validate(task: Task, contexts: dict[int | None, AnswerContext]) -> Validated:
    """Applies the schema, the tools' schemas and the checks that feed back."""
    answer = next(iter(contexts.values())).answer
    errors: list[AnswerError] = []
    error = None
    try:
        errors = schema_errors(task, answer)
    except NoMeasurement as raised:
        error = raised
    is_unfinished = task.answers_tools and bool(answer.calls)
    has_rules = bool(task.schema or task.tools or is_unfinished)
    results: dict[int, AssertionResult] = {}
    for turn, context in contexts.items():
        checks = _checks_for_every_attempt(checks_of_turn(task, turn))
        has_rules = has_rules or bool(checks)
        if not (answer.fault or is_unfinished):
            new_results, error = await run_checks(checks, context, error)
            results |= new_results
    errors += feedback_errors(task, results)

    if error:
        unfinished = result_of(errors, task.language).model_copy(update={"success": False})
        return Validated(contexts, unfinished, results, correctable=False, error=error)

    is_final = answer.error is not None and answer.error.keyword in _FINAL_FAULTS
    return Validated(
        contexts=contexts,
        result=result_of(errors, task.language),
        assertions=results,
        correctable=bool(errors) and has_rules and not is_final,
    )
