"""Anthropic's Messages API, also as Vertex serves it."""

from collections.abc import Iterator
from typing import Any

from ...call import Reply
from ...wire.anthropic_api import read_message

Json = dict[str, Any]

_PATHS = ("/messages", ":rawPredict", ":streamRawPredict")


def is_request(path: str, body: Json) -> bool:
    """Says whether this is a call of the API."""
    return path.endswith(_PATHS) and "messages" in body and "max_tokens" in body


def read(parts: list[Json]) -> Reply:
    """Reads the message, or the events that build one."""
    is_streamed = "content" not in parts[0]
    return read_message(_message_of(parts) if is_streamed else parts[0])


def _message_of(events: list[Json]) -> Json:
    if events[-1]["type"] != "message_stop":
        raise ValueError("it ends before the answer does")
    blocks: dict[int, Json] = {}
    written_inputs: dict[int, str] = {}
    usage: Json = {}
    stop_reason = None
    for event in events:
        delta = event.get("delta", {})
        if event["type"] == "message_start":
            usage = event["message"].get("usage") or {}
        elif event["type"] == "content_block_start":
            blocks[event["index"]] = event["content_block"]
        elif delta.get("type") == "text_delta":
            blocks[event["index"]]["text"] += delta["text"]
        elif delta.get("type") == "input_json_delta":
            index = event["index"]
            written_inputs[index] = written_inputs.get(index, "") + delta["partial_json"]
        elif event["type"] == "message_delta":
            stop_reason = delta.get("stop_reason")
            counts = event.get("usage") or {}
            usage |= {name: count for name, count in counts.items() if count is not None}
    for index, written in written_inputs.items():
        blocks[index]["input"] = written or {}
    return {"content": list(blocks.values()), "usage": usage, "stop_reason": stop_reason}


def tool_results(body: Json) -> Iterator[tuple[str, Any]]:
    """Yields each `tool_result` block."""
    for message in body["messages"]:
        blocks = message["content"] if isinstance(message["content"], list) else []
        for block in blocks:
            if block.get("type") == "tool_result":
                yield block.get("tool_use_id"), block.get("content")
