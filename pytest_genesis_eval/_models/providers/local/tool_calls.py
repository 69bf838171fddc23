"""Tools and their calls, in the forms that chat templates take and that their models write."""

import re
from dataclasses import replace
from typing import Any

from ...._util.jsondata import parse_or
from ...call import ModelCall, Reply

OPENING_TAG = "<tool_call>"
CLOSING_TAG = "</tool_call>"
_BLOCK = re.compile(f"{OPENING_TAG}(.*?)(?:{CLOSING_TAG}|\\Z)", re.DOTALL)


def template_messages(call: ModelCall) -> list[dict[str, Any]]:
    """Returns a call's messages as transformers' chat templates take them."""
    messages = []
    for message in call.chat.messages:
        written: dict[str, Any] = {"role": message.role, "content": message.content}
        if message.tool_calls:
            written["tool_calls"] = [_as_function(one.model_dump()) for one in message.tool_calls]
        messages.append(written)
    return messages


def template_tools(call: ModelCall) -> list[dict[str, Any]] | None:
    """Returns the tools on offer as those templates take them, or None if there are none."""
    return [_as_function(tool) for tool in call.tools] or None


def _as_function(function: dict[str, Any]) -> dict[str, Any]:
    return {"type": "function", "function": function}


def with_calls_read(reply: Reply) -> Reply:
    """Moves the `<tool_call>` blocks out of a reply's text, and into its tool calls."""
    calls = [_read_call(block) for block in _BLOCK.findall(reply.output)]
    if not calls:
        return reply
    return replace(reply, output=_BLOCK.sub("", reply.output).strip(), tool_calls=calls)


def _read_call(block: str) -> dict[str, Any]:
    """Reads one block. A broken one becomes a call of no known tool, which the loop corrects."""
    call = parse_or(block, None)
    if isinstance(call, dict) and isinstance(call.get("name"), str):
        return {"name": call["name"], "arguments": call.get("arguments")}
    return {"name": "(unreadable)", "arguments": block.strip()}
