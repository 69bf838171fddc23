"""Our chat as Pydantic AI's messages, and its response as our reply."""

from dataclasses import replace
from typing import Any

from pydantic_ai import messages as ai

from ...call import ModelCall
from ...faults import UnfinishedReply
from ...messages import ToolError
from ...request import Finish, Reply, ServiceReply
from ...wire.chat import OutgoingMessage, outgoing_messages
from ...wire.responses import excerpt

_FINISH: dict[str | None, Finish] = {
    "stop": "stop",
    "tool_call": "stop",
    "length": "length",
    "content_filter": "refusal",
}
_WANTED_BACK = {"kind", "parts", "model_name", "provider_name"}


def chat_of(call: ModelCall) -> list[ai.ModelMessage]:
    """Returns the call's messages. All that stands between two answers makes one request."""
    chat: list[ai.ModelMessage] = []
    tool_names: dict[str, str] = {}
    for outgoing in outgoing_messages(call):
        if outgoing.message.role == "assistant":
            tool_names.update({one.id: one.name for one in outgoing.calls})
            chat.append(_response(outgoing))
            continue
        part = _request_part(outgoing, tool_names)
        if chat and isinstance(chat[-1], ai.ModelRequest):
            chat[-1] = replace(chat[-1], parts=[*chat[-1].parts, part])
        else:
            chat.append(ai.ModelRequest([part]))
    return chat


def _request_part(outgoing: OutgoingMessage, tool_names: dict[str, str]) -> ai.ModelRequestPart:
    text = outgoing.message.content
    if outgoing.message.role == "system":
        return ai.SystemPromptPart(text)
    if call_id := outgoing.answered_call_id:
        result = ai.ToolReturnPart(tool_names[call_id], text, call_id)
        if isinstance(outgoing.message, ToolError):
            result.outcome = "failed"
        return result
    files = [ai.BinaryContent(file.data, media_type=file.media_type) for file in outgoing.files]
    return ai.UserPromptPart([*files, text] if files else text)


def _response(outgoing: OutgoingMessage) -> ai.ModelMessage:
    if outgoing.reasoning and outgoing.calls:  # Services want signed reasoning back unchanged.
        return ai.ModelMessagesTypeAdapter.validate_python([outgoing.reasoning])[0]
    text = outgoing.message.content
    parts: list[ai.ModelResponsePart] = [ai.TextPart(text)] if text.strip() else []
    parts += [ai.ToolCallPart(call.name, call.arguments, call.id) for call in outgoing.calls]
    return ai.ModelResponse(parts)


def _wanted_back(response: ai.ModelResponse) -> dict[str, Any]:
    [written] = ai.ModelMessagesTypeAdapter.dump_python([response], mode="json", exclude_none=True)
    return {key: value for key, value in written.items() if key in _WANTED_BACK}


def reply_of(response: ai.ModelResponse) -> Reply:
    """Reads a response. One that is not known to have ended properly raises UnfinishedReply."""
    usage = response.usage
    has_usage = usage.input_tokens > 0  # Where the service gives none, the counts are 0.
    calls = [
        {"id": call.tool_call_id, "name": call.tool_name, "arguments": call.args}
        for call in response.tool_calls
    ]
    reply = ServiceReply(
        "".join(part.content for part in response.parts if isinstance(part, ai.TextPart)),
        tool_calls=calls,
        reasoning=_wanted_back(response) if calls else None,
        input_tokens=usage.input_tokens if has_usage else None,
        cached_input_tokens=usage.cache_read_tokens,
        output_tokens=usage.output_tokens if has_usage else None,
    )
    lacks_its_call = response.finish_reason == "tool_call" and not reply.tool_calls
    if response.finish_reason not in _FINISH or response.state != "complete" or lacks_its_call:
        reason = (response.provider_details or {}).get("finish_reason", response.finish_reason)
        raise UnfinishedReply(excerpt(reason), reply)
    return replace(reply, finish=_FINISH[response.finish_reason])
