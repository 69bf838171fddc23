"""The requests and replies of chat completions."""

from typing import Any

from ...._util.jsondata import as_text
from ...call import ModelCall, Reply, ServiceReply
from ...messages import Attachment
from ...wire.chat import OutgoingCall, OutgoingMessage, outgoing_messages
from ...wire.openai_api import Unfinished, chat_finish, chat_usage
from ...wire.responses import promises_a_call
from ...wire.structured import fits_openai_strict

Json = dict[str, Any]

# DeepSeek, OpenRouter and Gemini want these keys of a reply back, once tools are involved.
_REASONING_KEYS = ("reasoning_content", "reasoning_details", "extra_content")
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def _file_part(file: Attachment) -> Json:
    if file.media_type.startswith("image/"):
        return {"type": "image_url", "image_url": {"url": file.data_url}}
    return {"type": "file", "file": {"filename": file.name, "file_data": file.data_url}}


def _message(outgoing: OutgoingMessage) -> Json:
    text = outgoing.message.content
    message: Json = {"role": outgoing.message.role, "content": text}
    if outgoing.files:
        parts = [_file_part(file) for file in outgoing.files]
        message["content"] = [*parts, {"type": "text", "text": text}]
    if outgoing.answered_call_id:
        message["tool_call_id"] = outgoing.answered_call_id
    if outgoing.calls:
        message["content"] = text or None
        message["tool_calls"] = [_tool_call(call) for call in outgoing.calls]
    if isinstance(outgoing.reasoning, dict):
        message.update(outgoing.reasoning)
    return message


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


def request_body(call: ModelCall, model: str, params: Json, base_url: str) -> Json:
    """What is posted for this call."""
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


def _text_of(message: Json) -> str:
    content = message.get("refusal") or message.get("content") or ""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part["type"] == "text")
    return as_text(content)


def read_reply(answer: Json, call: ModelCall, normal_reasons: list[str]) -> Reply:
    """Reads the first choice. Raises Unfinished if that is not known to be a whole answer."""
    choice = answer["choices"][0]
    message = choice["message"]
    tool_calls = message.get("tool_calls") or []
    reasoning = {key: message[key] for key in _REASONING_KEYS if message.get(key) is not None}
    reason = choice.get("finish_reason")
    if promises_a_call(reason, normal_reasons) and not (tool_calls or message.get("function_call")):
        raise Unfinished(reason)
    native_reason = choice.get("native_finish_reason")  # OpenRouter calls this one "stop".
    if native_reason == "MALFORMED_FUNCTION_CALL":
        raise Unfinished(native_reason)
    return ServiceReply(
        _text_of(message),
        reasoning=reasoning if reasoning and (tool_calls or call.involves_tools) else None,
        tool_calls=[{**one, "function": dict(one["function"])} for one in tool_calls],
        finish="refusal" if message.get("refusal") else chat_finish(reason, normal_reasons),
        **chat_usage(answer.get("usage")),
    )
