"""Knows the words in which chat services say why an answer ended."""

from collections.abc import Collection

from ..request import Finish

# OpenAI's and Anthropic's words share a table, since gateways pass on one's in the other's format.
_FINISH_BY_REASON: dict[str, Finish] = {
    "stop": "stop",
    "tool_calls": "stop",
    "function_call": "stop",
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "stop",
    "eos": "stop",  # Together
    "eos_token": "stop",  # Hugging Face's TGI
    "normal": "stop",  # Baidu
    "complete": "stop",  # Cohere
    "end": "stop",
    "length": "length",
    "model_length": "length",  # Mistral
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "content_filter": "refusal",
    "refusal": "refusal",
    "sensitive": "refusal",  # Z.ai
}


def promises_a_call(reason: object, normal_reasons: Collection[str]) -> bool:
    """Says whether a reply with this reason is only whole if it has a tool call."""
    is_for_calls = str(reason).lower() in ("tool_calls", "function_call", "tool_use")
    return is_for_calls and reason not in normal_reasons


def finish_of(reason: object, normal_reasons: Collection[str] = ()) -> Finish | None:
    """Returns what a reason means, or None if neither we nor the user's `normal_reasons` say."""
    if reason is None or reason == "":  # Simple servers never give one.
        return "stop"
    # Gemini adds its own reason after a colon, as in "content_filter: RECITATION".
    word = str(reason).partition(":")[0].lower()
    if word in _FINISH_BY_REASON:
        return _FINISH_BY_REASON[word]
    return "stop" if str(reason) in normal_reasons else None
