"""The requests and replies of the Responses API.

Each request holds the whole chat and refers to nothing that the service has stored, since the
step before it may be a replay of a recording that is months old.
"""

from typing import Any

from ...call import ModelCall, Reply, ServiceReply
from ...messages import Attachment
from ...wire.chat import OutgoingCall, OutgoingMessage, outgoing_messages
from ...wire.openai_api import Unfinished, message_text, response_finish, response_usage
from ...wire.structured import fits_openai_strict

Json = dict[str, Any]
# After one of these items the model waits for a result, which we could not give.
_ITEMS_THAT_WAIT = (
    "custom_tool_call",
    "mcp_approval_request",
    "computer_call",
    "local_shell_call",
    "apply_patch_call",
)


def request_body(call: ModelCall, model: str, params: Json) -> Json:
    """What is posted for this call."""
    # Unlike chat completions, this API keeps every request for 30 days unless it is told not to.
    body = {"store": False, **params, "model": model}
    body["input"] = [item for outgoing in outgoing_messages(call) for item in _items(outgoing)]
    if call.tools:
        # Left to itself, the API may make a tool strict, and with that every argument required.
        functions = [{"type": "function", "strict": False, **tool} for tool in call.tools]
        built_in_tools = params.get("tools", [])
        body["tools"] = [*built_in_tools, *functions]
    if call.schema is not None:
        is_strict = fits_openai_strict(call.schema)
        form = {"type": "json_schema", "name": "answer", "schema": call.schema, "strict": is_strict}
        body["text"] = {**params.get("text", {}), "format": form}
    return body


def _file_part(file: Attachment) -> Json:
    if file.media_type.startswith("image/"):
        return {"type": "input_image", "image_url": file.data_url, "detail": "auto"}
    return {"type": "input_file", "filename": file.name, "file_data": file.data_url}


def _call_item(call: OutgoingCall) -> Json:
    return {
        "type": "function_call",
        "call_id": call.id,
        "name": call.name,
        "arguments": call.arguments_text,
    }


def _of_type(items: list[Json], item_type: str) -> list[Json]:
    return [item for item in items if item["type"] == item_type]


def _items(outgoing: OutgoingMessage) -> list[Json]:
    """The items that stand for one message in a request's `input`."""
    text = outgoing.message.content
    if outgoing.answered_call_id:
        call_id = outgoing.answered_call_id
        return [{"type": "function_call_output", "call_id": call_id, "output": text}]

    calls = [_call_item(call) for call in outgoing.calls]
    kept = outgoing.reasoning
    # Calls that get no result are left out of the chat, and the reasoning must go with them.
    if isinstance(kept, list) and len(_of_type(kept, "function_call")) == len(calls):
        return _with_calls(kept, calls)
    if calls and not text:
        return calls

    message: Json = {"role": outgoing.message.role, "content": text}
    if outgoing.files:
        parts = [_file_part(file) for file in outgoing.files]
        message["content"] = [*parts, {"type": "input_text", "text": text}]
    if isinstance(kept, dict):
        message.update(kept)
    return [message, *calls]


def _with_calls(output: list[Json], calls: list[Json]) -> list[Json]:
    """A reply's own items in their order, with each call as its result will refer to it."""
    remaining_calls = iter(calls)
    return [
        item | next(remaining_calls) if item["type"] == "function_call" else item for item in output
    ]


def _what_goes_back(output: list[Json], *, involves_tools: bool) -> list[Json] | Json | None:
    """What a later request needs of a reply: all its items, or only its message's phase."""
    # A reasoning item with nothing but an id refers to the service's store.
    stands_alone = all(
        item.get("encrypted_content") or item.get("content")
        for item in _of_type(output, "reasoning")
    )
    if involves_tools and stands_alone:
        return output
    messages = _of_type(output, "message")
    if messages and messages[-1].get("phase"):
        return {"phase": messages[-1]["phase"]}
    return None


def read_reply(answer: Json, call: ModelCall) -> Reply:
    """Reads a response. Raises Unfinished if it is not known to be a whole answer."""
    finish = response_finish(answer)
    output = answer["output"]
    for item in output:
        if item["type"] in _ITEMS_THAT_WAIT:
            raise Unfinished(item["type"])
    tool_calls = [
        {"id": item.get("call_id"), "name": item["name"], "arguments": item["arguments"]}
        for item in _of_type(output, "function_call")
    ]
    messages = _of_type(output, "message")
    if not tool_calls:
        # Commentary says what the model is about to do, which must not pass for having done it.
        messages = [message for message in messages if message.get("phase") != "commentary"]
    return ServiceReply(
        "".join(message_text(message) for message in messages),
        reasoning=_what_goes_back(output, involves_tools=bool(tool_calls) or call.involves_tools),
        tool_calls=tool_calls,
        finish=finish,
        **response_usage(answer.get("usage")),
    )
