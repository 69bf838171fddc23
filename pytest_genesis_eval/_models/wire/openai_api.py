"""Reads how a reply in OpenAI's formats ended and what it used, for us or for an application."""

import sys
from collections.abc import Collection
from typing import Any, TypedDict

from ..._util.jsondata import is_number
from ..call import Finish
from .responses import finish_of, token_count

Json = dict[str, Any]

_FINISH_BY_INCOMPLETE_REASON: dict[str, Finish] = {
    "max_output_tokens": "length",
    "content_filter": "refusal",
}
_XAI_TICKS_IN_A_DOLLAR = 10**10


class Unfinished(ValueError):
    """A reply ended in a way that is not known to leave a whole answer."""

    def __init__(self, reason: object) -> None:
        super().__init__(reason)
        self.reason = reason


class Usage(TypedDict):
    """What a call used, under the names of a `Reply`'s fields."""

    input_tokens: int | None
    cached_input_tokens: int | None
    output_tokens: int | None
    total_tokens: int | None
    cost: float | None


def chat_finish(reason: object, normal_reasons: Collection[str] = ()) -> Finish:
    """What a chat completion's `finish_reason` means. One that we do not know raises Unfinished."""
    finish = finish_of(reason, normal_reasons)
    if finish is None:
        raise Unfinished(reason)
    return finish


def response_finish(response: Json) -> Finish:
    """How a response of the Responses API ended. Raises Unfinished if it holds no answer."""
    status = response.get("status") or "completed"
    if status == "incomplete":
        details = response.get("incomplete_details") or {}
        reason = details.get("reason") or "max_output_tokens"
        if reason not in _FINISH_BY_INCOMPLETE_REASON:
            raise Unfinished(reason)
        return _FINISH_BY_INCOMPLETE_REASON[reason]
    if status != "completed":
        raise Unfinished(status)

    for item in response["output"]:
        if item["type"] == "message" and any(part["type"] == "refusal" for part in item["content"]):
            return "refusal"
        if item["type"] in ("message", "function_call") and item.get("status") == "incomplete":
            return "length"
    return "stop"


def message_text(item: Json) -> str:
    """The words of a message in a response's output, which may be those of a refusal."""
    return "".join(part.get("text") or part.get("refusal") or "" for part in item["content"])


def chat_usage(usage: Any) -> Usage:
    """Reads the `usage` of a chat completion."""
    return _usage(usage, "prompt_tokens", "completion_tokens")


def response_usage(usage: Any) -> Usage:
    """Reads the `usage` of a response of the Responses API."""
    return _usage(usage, "input_tokens", "output_tokens")


def _usage(usage: Any, input_key: str, output_key: str) -> Usage:
    input_tokens = token_count(usage, input_key)
    output_tokens = token_count(usage, output_key)
    total_tokens = token_count(usage, "total_tokens")
    if input_tokens is not None and output_tokens is not None and total_tokens is not None:
        # xAI and Gemini bill reasoning as output, but count it only in the total.
        output_tokens = max(output_tokens, total_tokens - input_tokens)
    return Usage(
        input_tokens=input_tokens,
        cached_input_tokens=_cached_tokens(usage, input_key),
        output_tokens=output_tokens,
        total_tokens=total_tokens,
        cost=_cost(usage),
    )


def _cached_tokens(usage: Any, input_key: str) -> int | None:
    details = usage.get(f"{input_key}_details") if isinstance(usage, dict) else None
    cached = token_count(details, "cached_tokens")
    return token_count(usage, "prompt_cache_hit_tokens") if cached is None else cached  # DeepSeek


def _amount(holder: Any, key: str) -> float | None:
    """The amount of money under this key, or None if what stands there cannot be one."""
    value: Any = holder.get(key) if isinstance(holder, dict) else None
    if is_number(value) and 0 <= value <= sys.float_info.max:
        return float(value)
    return None


def _cost(usage: Any) -> float | None:
    """What the service says that the call cost in all, in dollars."""
    ticks = _amount(usage, "cost_in_usd_ticks")
    if ticks is not None:
        return ticks / _XAI_TICKS_IN_A_DOLLAR
    cost = _amount(usage, "cost")
    if cost is None or not usage.get("is_byok"):
        return cost
    # With the user's own key, OpenRouter's `cost` is only its fee. Otherwise it is the whole,
    # which the upstream cost repeats.
    upstream_cost = _amount(usage.get("cost_details"), "upstream_inference_cost")
    return None if upstream_cost is None else cost + upstream_cost
