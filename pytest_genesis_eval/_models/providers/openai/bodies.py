"""The bodies of requests to OpenAI's APIs, and what of a reply must go back in later ones."""

from ...call import ModelCall
from ...messages import Attachment
from ...wire.chat import OutgoingCall, OutgoingMessage, outgoing_messages
from ...wire.responses import Json
from ...wire.structured import fits_openai_strict

# DeepSeek, OpenRouter and Gemini want these keys of a reply back, once tools are involved.
_REASONING_KEYS = ("reasoning_content", "reasoning_details", "extra_content")
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def chat_body(call: ModelCall, model: str, params: Json, base_url: str) -> Json:
    """What is posted to chat completions for this call."""
    body = {**params, "model": model}
    body["messages"] = [_message(outgoing) for outgoing in outgoing_messages(call)]
    if call.involves_tools:
        _add_stand_ins(body["messages"], f"{model} {base_url}".lower())
    if call.tools:
        body["tools"] = [{"type": "function", "function": tool} for tool in call.tools]
    if call.schema is not None:
        is_strict = fits_openai_strict(call.schema)
        body["response_format"] = {
            "type": "json_schema",
            "json_schema": {"name": "answer", "schema": call.schema, "strict": is_strict},
        }
    return body


def _message(outgoing: OutgoingMessage) -> Json:
    text = outgoing.message.content
    message: Json = {"role": outgoing.message.role, "content": text}
    if outgoing.files:
        parts = [_chat_file_part(file) for file in outgoing.files]
        message["content"] = [*parts, {"type": "text", "text": text}]
    if outgoing.answered_call_id:
        message["tool_call_id"] = outgoing.answered_call_id
    if outgoing.calls:
        message["content"] = text or None
        message["tool_calls"] = [_tool_call(call) for call in outgoing.calls]
    if isinstance(outgoing.reasoning, dict):
        message.update(outgoing.reasoning)
    return message


def _chat_file_part(file: Attachment) -> Json:
    if file.media_type.startswith("image/"):
        return {"type": "image_url", "image_url": {"url": file.data_url}}
    return {"type": "file", "file": {"filename": file.name, "file_data": file.data_url}}


def _tool_call(call: OutgoingCall) -> Json:
    function = {"name": call.name, "arguments": call.arguments_text}
    tool_call = {"id": call.id, "type": "function", "function": function}
    if call.extra is not None:
        tool_call["extra_content"] = call.extra
    return tool_call


def _add_stand_ins(messages: list[Json], service: str) -> None:
    """Gives messages that a person wrote what these services demand in place of reasoning."""
    for message in messages:
        if message["role"] != "assistant":
            continue
        if "deepseek" in service:
            message.setdefault("reasoning_content", " ")
        # Of several calls in one message, only the first has a signature.
        if "gemini" in service and "tool_calls" in message:
            message["tool_calls"][0].setdefault("extra_content", _UNSIGNED)


def chat_reasoning(answer: Json, *, involves_tools: bool) -> Json | None:
    """What a later request needs of a chat completion."""
    message = answer["choices"][0]["message"]
    reasoning = {key: message[key] for key in _REASONING_KEYS if message.get(key) is not None}
    return reasoning if reasoning and involves_tools else None


def responses_body(call: ModelCall, model: str, params: Json) -> Json:
    """What is posted to the Responses API for this call.

    It holds the whole chat and refers to nothing that the service has stored, since the step before
    it may be a replay of a recording that is months old.
    """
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
        parts = [_responses_file_part(file) for file in outgoing.files]
        message["content"] = [*parts, {"type": "input_text", "text": text}]
    if isinstance(kept, dict):
        message.update(kept)
    return [message, *calls]


def _responses_file_part(file: Attachment) -> Json:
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


def _with_calls(output: list[Json], calls: list[Json]) -> list[Json]:
    """A reply's own items in their order, with each call as its result will refer to it."""
    remaining_calls = iter(calls)
    return [
        item | next(remaining_calls) if item["type"] == "function_call" else item for item in output
    ]


def responses_reasoning(answer: Json, *, involves_tools: bool) -> list[Json] | Json | None:
    """What a later request needs of a reply: all its items, or only its message's phase."""
    output: list[Json] = answer["output"]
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
