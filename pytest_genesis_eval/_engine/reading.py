"""Reads a recorded reply as the answer that the checks look at."""

from typing import Any, NamedTuple

from .._checks.answer import Answer
from .._checks.reasoning import without_reasoning
from .._checks.results import AnswerError
from .._checks.schemas.errors import answer_error
from .._models.provider import Provider
from .._models.recording import RecordedCall, Recording
from .._models.replies import recorded_call
from .._models.settings import ModelSettings
from .._suite.task import Task
from .._util.errors import NoMeasurement
from .._util.jsondata import as_text, parse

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
