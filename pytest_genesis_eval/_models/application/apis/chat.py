"""OpenAI's chat completions, which many other services speak too."""

from collections.abc import Iterator
from typing import Any

from ...call import Reply
from ...wire.openai_api import chat_finish, chat_usage

Json = dict[str, Any]


def is_request(path: str, body: Json) -> bool:
    """Says whether this is a call of the API."""
    return path.endswith("/chat/completions") and "messages" in body


def read(parts: list[Json]) -> Reply:
    """Reads the first choice. A whole message is read as a stream of one piece."""
    text = ""
    refusal = ""
    calls: dict[int, Json] = {}
    usage: Json = {}
    reason = None
    for part in parts:
        if part.get("error"):
            raise ValueError(part["error"])
        usage = part.get("usage") or usage
        for choice in part["choices"]:
            if choice.get("error") or choice.get("finish_reason") == "error":
                raise ValueError(choice.get("error"))
            if choice.get("index", 0) != 0:
                continue
            piece = choice.get("message") or choice.get("delta") or {}
            text += _text_of(piece)
            refusal += piece.get("refusal") or ""
            for position, call in enumerate(piece.get("tool_calls") or []):
                _add_to_call(calls.setdefault(call.get("index", position), {}), call)
            reason = choice.get("finish_reason") or ("stop" if "message" in choice else reason)
    if reason is None:
        raise ValueError("it ends before the answer does")
    return Reply(
        refusal or text,
        finish="refusal" if refusal else chat_finish(reason),
        tool_calls=list(calls.values()),
        **chat_usage(usage),
    )


def _text_of(message: Json) -> str:
    content = message.get("content") or ""
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content)
    return str(content)


def _add_to_call(call: Json, piece: Json) -> None:
    function = piece.get("function") or piece.get("custom") or {}
    call["id"] = piece.get("id") or call.get("id")
    call["name"] = function.get("name") or call.get("name")
    more_arguments = function.get("arguments") or function.get("input") or ""
    call["arguments"] = call.get("arguments", "") + more_arguments


def tool_results(body: Json) -> Iterator[tuple[str, Any]]:
    """Yields each `tool` message."""
    for message in body["messages"]:
        if message.get("role") == "tool":
            yield message.get("tool_call_id"), _text_of(message)
