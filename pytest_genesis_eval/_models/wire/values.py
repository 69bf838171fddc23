"""A call as named values, for services that keep the prompt themselves."""

from typing import Any

from ..call import ModelCall
from ..messages import messages_as_json


def correction_of(call: ModelCall) -> str | None:
    """The correction, after the answer that it is about, which the service may not remember."""
    correction = call.chat.correction
    if correction is None:
        return None
    return f"Your previous answer:\n{correction.answer.content}\n\n{correction.request.content}"


def prompt_with_correction(call: ModelCall) -> str | None:
    """The prompt and any correction as one text, for a service with no other place for that."""
    parts = [part for part in (call.prompt, correction_of(call)) if part]
    return "\n\n".join(parts) or None


def history_of(call: ModelCall) -> list[dict[str, Any]]:
    """The messages that the service does not get as the prompt, the config or the correction."""
    request_is_sent_apart = bool(call.prompt) or call.current_config is not None
    if request_is_sent_apart:
        return messages_as_json(call.chat.earlier)
    return messages_as_json(call.chat.opening)
