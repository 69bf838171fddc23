"""Our chat turns in each provider's own shape."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from ..._util.jsondata import dump
from ..attachments import CHAT_TYPES, Attachment
from ..request import Request

Turn = dict[str, Any]


def is_chat_type(attachment: Attachment) -> bool:
    return attachment.media_type in CHAT_TYPES.values()


def _prepared(request: Request) -> Iterator[Turn]:
    """Pairs calls and results by order, so that no random id gets into a recording's key."""
    count, unanswered = 0, deque[str]()
    asking = [index for index, turn in enumerate(request.messages) if turn["role"] == "user"]
    own_turn = asking[: -1 if request.attempt > 1 else None][-1:]
    for index, turn in enumerate(request.messages):
        turn = turn | {"files": request.attachments if index in own_turn else []}
        # Nine letters and digits, which the strictest server wants.
        calls = [c | {"id": f"call{count + n:05}"} for n, c in enumerate(turn.get("toolCalls", ()))]
        count += len(calls)
        unanswered.extend(call["id"] for call in calls)
        yield turn | {"toolCalls": calls, "id": turn["role"] == "tool" and unanswered.popleft()}


def _openai_file(file: Attachment) -> Turn:
    if file.media_type.startswith("image/"):
        return {"type": "image_url", "image_url": {"url": file.data_url}}
    return {"type": "file", "file": {"filename": file.name, "file_data": file.data_url}}


def _anthropic_file(file: Attachment) -> Turn:
    source = {"type": "base64", "media_type": file.media_type, "data": file.base64}
    return {
        "type": "image" if file.media_type.startswith("image/") else "document",
        "source": source,
    }


def openai_messages(request: Request) -> Iterator[Turn]:
    for turn in _prepared(request):
        message = {"role": turn["role"], "content": turn["content"]}
        if turn["files"]:
            text = {"type": "text", "text": turn["content"]}
            message["content"] = [*map(_openai_file, turn["files"]), text]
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


def anthropic_messages(request: Request) -> list[Turn]:
    messages: list[Turn] = []
    for turn in (turn for turn in _prepared(request) if turn["role"] != "system"):
        role, text = turn["role"], turn["content"]
        blocks = [*map(_anthropic_file, turn["files"])]
        blocks += [{"type": "text", "text": text}] if text else []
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
