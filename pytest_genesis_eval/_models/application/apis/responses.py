"""OpenAI's Responses API."""

from collections.abc import Iterator
from typing import Any

from ...call import Reply
from ...wire.openai_api import message_text, response_finish, response_usage

Json = dict[str, Any]


def is_request(path: str, body: Json) -> bool:
    """Says whether this is a call of the API. One in the background has its answer elsewhere."""
    asks = "input" in body or "prompt" in body
    return path.endswith("/responses") and asks and not body.get("background")


def read(parts: list[Json]) -> Reply:
    """Reads the response, which a stream repeats in full in its last event."""
    last = parts[-1]
    response = last.get("response", last)
    finish = response_finish(response)
    text = ""
    calls = []
    for item in response["output"]:
        if item["type"] == "message":
            text += message_text(item)
        elif item["type"].endswith("_call"):
            # A built-in tool has no name of its own: `web_search_call` calls `web_search`.
            name = item.get("name") or item["type"].removesuffix("_call")
            arguments = item.get("arguments") or item.get("input") or item.get("action")
            calls.append({"id": item.get("call_id"), "name": name, "arguments": arguments})
    return Reply(text, finish=finish, tool_calls=calls, **response_usage(response.get("usage")))


def tool_results(body: Json) -> Iterator[tuple[str, Any]]:
    """Yields each item that is a call's output."""
    items = body.get("input")
    for item in items if isinstance(items, list) else []:
        if item.get("type", "").endswith("_call_output"):
            yield item.get("call_id"), item.get("output")
