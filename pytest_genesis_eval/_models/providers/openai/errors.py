"""What the errors of OpenAI and of compatible services mean."""

import re
from dataclasses import replace
from typing import Any

from ...._util.errors import NoMeasurement
from ...._util.jsondata import parse, parse_or
from ...call import ModelCall, Reply
from ...wire.openai_api import is_refusal, metadata_of
from ...wire.responses import Json, excerpt

_NO_QUOTA = ("insufficient_quota", "credit_balance_exhausted", "billing_not_active")
_BAD_PARAMETER = ("unsupported_parameter", "unsupported_value", "unknown_parameter")
_GROQ_BAD_OUTPUT = ("tool_use_failed", "json_validate_failed", "output_parse_failed")
_ASKS_FOR_RESPONSES = ("v1/responses", "not a chat model")
_NAMES_IN_RESPONSES = {
    "max_tokens": "max_output_tokens",
    "max_completion_tokens": "max_output_tokens",
    "reasoning_effort": "reasoning.effort",
    "response_format": "text.format",
    "verbosity": "text.verbosity",
}
_STATUS_BY_CODE = {"rate_limit_exceeded": 429, "server_error": 500, "vector_store_timeout": 504}
_BAD_REQUEST = 400
_BAD_GATEWAY = 502
_UNREADABLE_CALL = "unreadable_tool_call"


class AnswerInError(NoMeasurement):
    """The service sent as an error what is the model's answer: a refusal, or a bad output."""

    def __init__(self, error: Json) -> None:
        super().__init__(f"The service refused the input: {excerpt(error.get('message'))}")
        self.error = error


def _google_details(error: Json, key: str) -> list[Any]:
    """The values of one key among Gemini's details of an error."""
    details = error.get("details")
    if not isinstance(details, list):
        return []
    return [detail[key] for detail in details if isinstance(detail, dict) and key in detail]


def is_an_answer(error: Json) -> bool:
    """Says whether the error is what the model made of this input, and so is to be scored."""
    return is_refusal(error) or error.get("code") in _GROQ_BAD_OUTPUT


def reply_in(error: Json, call: ModelCall, used: Reply) -> Reply:
    """The reply that such an error stands for. `used` is an empty one that has its usage."""
    if is_refusal(error):
        return replace(used, output=str(error.get("message")), finish="refusal")
    written = str(error.get("failed_generation") or "")
    if error["code"] == "tool_use_failed" and call.tools:
        return replace(used, tool_calls=[_failed_call(written)])
    if error["code"] == "json_validate_failed" and call.schema is not None and _is_json(written):
        return replace(used, output=written)
    # Our checks might pass what the service rejected, whereas an empty reply always fails.
    return used


def _is_json(text: str) -> bool:
    try:
        parse(text)
    except ValueError:
        return False
    return True


def _failed_call(written: str) -> Json:
    """The call that the model tried. One that cannot be read goes to a tool that is not there."""
    call = parse_or(written, None)
    if isinstance(call, dict) and isinstance(call.get("name"), str) and "arguments" in call:
        return {"name": call["name"], "arguments": call["arguments"]}
    return {"name": _UNREADABLE_CALL, "arguments": written}


def status_of(error: Json) -> int:
    """The status that fits an error which came under the status 200."""
    code = error.get("code")
    if isinstance(code, int):
        return code
    if isinstance(code, str) and re.search("image|^invalid_", code):
        return _BAD_REQUEST
    return _STATUS_BY_CODE.get(str(code), _BAD_GATEWAY)


def awaits_calls_in_flight(error: Json) -> bool:
    """Says whether OpenRouter has only set the credit aside for calls that are still running."""
    return metadata_of(error).get("limit_source") == "openrouter_in_flight_budget"


def retry_delay(error: Json) -> float | None:
    """How many seconds Gemini asks us to wait, which it says in the error and in no header."""
    for delay in _google_details(error, "retryDelay"):
        if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?s", str(delay)):
            return float(delay.removesuffix("s"))
    return None


def quota_remedy(error: Json) -> str | None:
    """The remedy, if the error says that a quota or a budget is spent."""
    code = str(error.get("code"))
    if code in _NO_QUOTA or error.get("type") in _NO_QUOTA or "spend_limit_exceeded" in code:
        return "The account's quota is used up. Raise it, then run again."
    if code == "403" and "limit_source" in metadata_of(error):
        return "The key's budget is used up. Raise it, then run again."
    # Gemini words every limit alike, and asks for a short wait even where none would help.
    if error.get("status") == "RESOURCE_EXHAUSTED":
        if re.search(r"\blimit: 0(?![\d.])", str(error.get("message"))):
            return "The account has no quota for this model. Change its plan, or model.name."
        if "PerDay" in str(_google_details(error, "violations")):
            return "The account's quota for today is used up. Raise it, or run again tomorrow."
    return None


def request_remedy(status: int, error: Json, api: str) -> str | None:
    """The remedy, if the error says that the settings ask for what the service does not have."""
    message = str(error.get("message"))
    asks_for_responses = any(words in message for words in _ASKS_FOR_RESPONSES)
    if api == "chat" and status in (400, 404) and asks_for_responses:
        return 'Set api = "responses" beside the model\'s name.'
    if error.get("code") in _BAD_PARAMETER:
        param = str(error.get("param"))
        if api == "responses" and param in _NAMES_IN_RESPONSES:
            new_name = _NAMES_IN_RESPONSES[param]
            return f'With api = "responses", {param!r} in model.params is called {new_name!r}.'
        return f"Change or remove {excerpt(param)!r} in model.params."
    if error.get("code") == "model_not_found":
        return "Check model.name."
    if status == 404:
        remedy = "Check model.name, and model.base_url, which usually ends in /v1."
        if api == "responses":
            remedy += ' If the server has only chat completions, remove api = "responses".'
        return remedy
    return None
