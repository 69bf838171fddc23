"""A provider's reply, checked and cleared of keys, as a recording."""

import os
from typing import Any

from pydantic import ValidationError

from .._util.errors import NoMeasurement
from .._util.jsondata import as_text, dump, parse
from .._util.secrets import holds_secret, redact
from .faults import MAX_REPLY_BYTES, oversized_reply
from .recording import RecordedCall, Recording
from .request import Reply, ServiceReply, says_its_tool_calls

_KEYS_OF_ARGUMENTS = ("arguments", "args", "input", "parameters")


def _without_keys(data: Any) -> Any:
    return None if data is None else parse(redact(dump(data)))


def recorded_call(call: dict[str, Any]) -> RecordedCall:
    """Reads a tool call in our form or in an SDK's. Raises KeyError if it has no name."""
    function = call.get("function") or call
    arguments = next((function[key] for key in _KEYS_OF_ARGUMENTS if key in function), None)
    return RecordedCall(
        name=redact(function["name"]),
        arguments=redact(as_text({} if arguments is None else arguments)),
        id=redact(str(call["id"])) if call.get("id") else None,
        extra=_without_keys(call.get("extra_content")),
    )


def _recorded_calls(reply: Reply) -> list[RecordedCall] | None:
    if not says_its_tool_calls(reply):
        return None
    calls = [recorded_call(call) for call in reply.tool_calls]
    if isinstance(reply, ServiceReply):
        return calls or None  # A service's calls are always seen, so its recordings need no list.
    return calls


def _total_tokens(recording: Recording) -> int | None:
    if recording.total_tokens is not None:
        return recording.total_tokens
    counts = (recording.input_tokens, recording.output_tokens)
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


def recording_of(reply: Reply, case_id: str, model: str, elapsed_ms: float) -> Recording:
    """The recording of a reply. A user's function made it, perhaps, so nothing in it is trusted."""
    output = as_text(reply.output)
    text = redact(output)
    if len(text.encode()) > MAX_REPLY_BYTES:
        raise oversized_reply()
    leaks_key = holds_secret(output + str(reply.tool_calls))
    duration = elapsed_ms if reply.duration is None else reply.duration
    try:
        recording = Recording(
            id=os.urandom(8).hex(),
            case_id=case_id,
            model=model,
            reply=text,
            redacted=leaks_key or None,
            tool_calls=_recorded_calls(reply),
            reasoning=_without_keys(reply.reasoning) if isinstance(reply, ServiceReply) else None,
            context=_without_keys(reply.context),
            finish=reply.finish,
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            total_tokens=reply.total_tokens,
            cost=reply.cost,
            conversation_id=reply.conversation_id,
            duration=round(duration),
        )
    except ValidationError as error:
        problem = error.errors()[0]
        raise NoMeasurement(f"Reply.{problem['loc'][0]}: {problem['msg']}.") from None
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise NoMeasurement(
            f"Reply.context must be JSON data, and each tool call a dict with a name: {error}"
        ) from None
    recording.total_tokens = _total_tokens(recording)
    return recording
