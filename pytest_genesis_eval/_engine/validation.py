"""Reads a reply as an answer, and finds the errors in it that a correction could mend."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from .._checks.answer import Answer, ParsedToolCall
from .._checks.assertions.check import AFTER_A_FAILED_COMMAND, Check, has_failed, run_checks
from .._checks.commands.advice import without_hints
from .._checks.context import AnswerContext
from .._checks.reasoning import without_reasoning
from .._checks.results import FEEDBACK_KEYWORD, AnswerError, AssertionResult
from .._checks.schemas.errors import answer_error
from .._models.provider import Provider
from .._models.recording import RecordedCall, Recording
from .._models.replies import recorded_call
from .._models.settings import ModelSettings
from .._records.record import ValidationResult
from .._suite.settings import Language
from .._suite.task import Task
from .._util.errors import NoMeasurement
from .._util.jsondata import as_text, parse
from .chinese import in_chinese

STUCK_AGENT = "agent"
"""The keyword of the error where a call has no answer, or the agent takes too many steps."""
_ERRORS_IN_A_REPORT = 50
_MORE_ERRORS = {"en": "- and {} more errors", "zh": "- 另有 {} 个错误"}
_FINAL_FAULTS = ("truncated", "refusal", STUCK_AGENT)

_TOKEN_LIMIT_PARAMS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens")
_KEYS_OF_CALLS = ("toolCalls", "tool_calls")


class _WrittenAnswer(NamedTuple):
    """An application has answered `{text, toolCalls}`, perhaps with a `context`."""

    text: str
    tool_calls: list[RecordedCall]
    context: Any


def read_answer(task: Task, recording: Recording, provider: Provider) -> Answer:
    """Returns the reply as the checks look at it."""
    is_application = provider.takes_vars
    # Only in these cases are the calls ours to answer, or to take as the answer.
    we_handle_tools = task.tools is not None or task.answers_tools
    written = None
    if (
        is_application
        and not recording.tool_calls
        and (we_handle_tools or task.looks_at_tool_calls)
    ):
        written = _written_answer(recording.reply)

    text = written.text if written else recording.reply
    tool_calls = written.tool_calls if written else recording.tool_calls
    # An application that has run its tools and then says nothing has given no answer.
    has_calls = bool(tool_calls) and not provider.settings.records_calls
    if we_handle_tools:
        tool_calls = tool_calls or []
    elif not is_application:
        tool_calls = None
    return Answer(
        text=text,
        error=_fault(recording, text, provider.settings, has_calls=has_calls),
        tool_calls=tool_calls,
        calls_are_the_answer=task.calls_are_the_answer or bool(written and not we_handle_tools),
        context=written.context if written and recording.context is None else recording.context,
        leaks_key=bool(recording.redacted),
    )


def _written_answer(reply: str) -> _WrittenAnswer | None:
    if not any(key in reply for key in _KEYS_OF_CALLS):
        return None
    try:
        data = parse(reply)
    except ValueError:
        return None
    key = next((key for key in _KEYS_OF_CALLS if isinstance(data, dict) and key in data), None)
    if key is None:
        return None
    try:
        calls = [recorded_call(call) for call in data[key] or []]
    except (AttributeError, KeyError, TypeError, ValueError):
        # Taking them for no calls would pass `not-tool-called`.
        raise NoMeasurement(f"Each of the answer's {key} must be {{name, arguments}}.") from None
    text = as_text(data.get("text") or data.get("content") or "")
    return _WrittenAnswer(text, calls, data.get("context"))


def _token_limit(settings: ModelSettings) -> str:
    params = settings.params
    for key in _TOKEN_LIMIT_PARAMS:
        if key in params:
            return f"{key} = {params[key]}"
    return f"the model's default; set {settings.token_limit_param} in model.params"


def _fault(
    recording: Recording, text: str, settings: ModelSettings, *, has_calls: bool
) -> AnswerError | None:
    """Why the reply is no answer at all, if it is none."""
    if recording.finish == "length":
        rule = f"the reply was cut off by the token limit ({_token_limit(settings)})"
        return answer_error("truncated", rule)
    if recording.finish == "refusal":
        return answer_error("refusal", "the model refused")
    if not without_reasoning(text).strip() and not has_calls:
        return answer_error("empty", "the reply is empty")
    return None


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
