"""Our chat turns in each provider's own shape."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from .._base.jsondata import dump

Turn = dict[str, Any]


def _with_call_ids(turns: list[Turn]) -> Iterator[Turn]:
    """Pairs calls and results by order, so that no random id gets into a recording's key."""
    count, unanswered = 0, deque[str]()
    for turn in turns:
        # Nine letters and digits, which the strictest server wants.
        calls = [c | {"id": f"call{count + n:05}"} for n, c in enumerate(turn.get("toolCalls", ()))]
        count += len(calls)
        unanswered.extend(call["id"] for call in calls)
        yield turn | {"toolCalls": calls, "id": turn["role"] == "tool" and unanswered.popleft()}


def openai_messages(turns: list[Turn]) -> Iterator[Turn]:
    for turn in _with_call_ids(turns):
        message = {"role": turn["role"], "content": turn["content"]}
        if turn["id"]:
            message["tool_call_id"] = turn["id"]
        if turn["toolCalls"]:
            message["tool_calls"] = [
                {
                    "id": call["id"],
                    "type": "function",
                    "function": {"name": call["name"], "arguments": dump(call["arguments"])},
                }
                for call in turn["toolCalls"]
            ]
        yield message


def anthropic_messages(turns: list[Turn]) -> list[Turn]:
    messages: list[Turn] = []
    for turn in _with_call_ids([turn for turn in turns if turn["role"] != "system"]):
        role, text = turn["role"], turn["content"]
        blocks = [{"type": "text", "text": text}] if text else []
        blocks += [
            {"type": "tool_use", "id": call["id"], "name": call["name"], "input": call["arguments"]}
            for call in turn["toolCalls"]
        ]
        if role == "tool":
            role, blocks = (
                "user",
                [{"type": "tool_result", "tool_use_id": turn["id"], "content": text}],
            )
        if messages and messages[-1]["role"] == role:  # all results must stand in one message
            messages[-1]["content"] += blocks
        else:
            messages.append({"role": role, "content": blocks})
    for message in messages:
        if [block["type"] for block in message["content"]] == ["text"]:
            message["content"] = message["content"][0]["text"]
    return messages
