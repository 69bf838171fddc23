"""Reads a message of Anthropic's API, whether we asked for it or an application did."""

from typing import Any

from ..._util.sums import known_sum
from ..call import Reply, ServiceReply
from .responses import finish_of, token_count

THINKING = ("thinking", "redacted_thinking")
_TOOL_USES = ("tool_use", "server_tool_use", "mcp_tool_use")
_INPUT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def has_block(content: Any, *types: str) -> bool:
    """Says whether a message's content has a block of one of these types."""
    return isinstance(content, list) and any(block["type"] in types for block in content)


def _input_tokens(usage: Any) -> int | None:
    """All the tokens that were read, including those that the cache held or took."""
    return known_sum(token_count(usage, name) for name in _INPUT_COUNTS)


def read_message(message: Any, *, with_server_tools: bool = True) -> Reply:
    """Returns a message's text, tool calls and usage. An unknown end counts as a cut-off."""
    blocks = message["content"]
    usage = message.get("usage")
    tool_uses = _TOOL_USES if with_server_tools else ("tool_use",)
    has_thought_of_calls = has_block(blocks, *THINKING) and has_block(blocks, "tool_use")
    return ServiceReply(
        "".join(block["text"] for block in blocks if block["type"] == "text"),
        reasoning=blocks if has_thought_of_calls else None,
        input_tokens=_input_tokens(usage),
        cached_input_tokens=token_count(usage, "cache_read_input_tokens"),
        output_tokens=token_count(usage, "output_tokens"),
        tool_calls=[
            {"id": block.get("id"), "name": block["name"], "arguments": block["input"]}
            for block in blocks
            if block["type"] in tool_uses
        ],
        finish=finish_of(message.get("stop_reason")) or "length",
    )
