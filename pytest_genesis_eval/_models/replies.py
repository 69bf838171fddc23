"""A provider's reply, checked and cleared of keys, as a recording."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from .._util.errors import NoMeasurement
from .._util.jsondata import as_text, dump, map_strings, parse, parse_or, strings_in
from .._util.secrets import holds_key, notice_credentials, redact, without_keys, without_noticed
from .._util.sums import known_sum
from .call import MAX_REPLY_BYTES, CallId, Reply, ServiceReply, oversized_reply, says_its_tool_calls
from .recording import RecordedCall, Recording, usable_count

_KEYS_OF_ARGUMENTS = ("arguments", "args", "input", "parameters")
_KEYS_OF_CALLS = ("toolCalls", "tool_calls")
_KEYS_OF_TEXT = ("text", "content", "answer")
_KEYS_OF_A_CRASH = ("error", "is_error", "isError")
_JSON_ESCAPE = re.compile(r'\\u[0-9a-fA-F]{4}|\\["\\/bfnrt]')
_INSIDE_OF_A_STRING = re.compile(rf'(?:[^"\\\n]|{_JSON_ESCAPE.pattern})++')


def _unescaped(text: str) -> str:
    return _JSON_ESCAPE.sub(lambda escape: json.loads(f'"{escape[0]}"'), text)


def _holds_key(text: str) -> bool:
    """Says whether the text has a key in it, or would have once it is read as JSON."""
    return holds_key(text) or ("\\" in text and holds_key(_unescaped(text)))


def _cleared_string(inside: re.Match[str]) -> str:
    meant = _unescaped(inside[0])
    return dump(without_keys(meant))[1:-1] if holds_key(meant) else inside[0]


def _cleared(text: str) -> str:
    """The text without keys, including those that JSON's escapes disguise."""
    text = without_keys(text)
    return _INSIDE_OF_A_STRING.sub(_cleared_string, text) if _holds_key(text) else text


def _data_of_object(value: Any) -> Any:
    for method in ("to_dict", "toDict", "tolist"):  # DSPy has the second, and numpy the third.
        if hasattr(value, method):
            return getattr(value, method)()
    raise TypeError(f"a {type(value).__name__} is none")


def plain_data(value: Any) -> Any:
    """Gives JSON data for a value that may hold typed objects, such as LangChain's documents."""
    return to_jsonable_python(value, by_alias=True, fallback=_data_of_object)


def _cleared_data(data: Any) -> Any:
    if data is None:
        return None
    # A value may itself be JSON text, so each is cleared before the whole, which has the names.
    return parse(_cleared(dump(map_strings(data, _cleared))))


@contextmanager
def _unusable_means(message: str) -> Iterator[None]:
    """Inside this block, a value of the wrong kind raises NoMeasurement with this message."""
    try:
        yield
    except (
        AttributeError,
        KeyError,
        TypeError,
        ValueError,
        OverflowError,
        RecursionError,
    ) as error:
        raise NoMeasurement(f"{message}: {redact(str(error))}") from None


def _result_text(result: Any) -> str:
    return repr(result) if isinstance(result, Exception) else as_text(plain_data(result))


def recorded_call(call: dict[str, Any]) -> RecordedCall:
    """Reads a tool call in our form or in an SDK's. Raises KeyError if it has no name."""
    function = call.get("function") or call
    arguments = next((function[key] for key in _KEYS_OF_ARGUMENTS if key in function), None)
    result = call.get("error") or call.get("result")
    return RecordedCall(
        name=_cleared(function["name"]),
        arguments=_cleared(as_text({} if arguments is None else arguments)),
        id=_cleared(str(call["id"])) if call.get("id") else None,
        extra=_cleared_data(call.get("extra_content")),
        result=None if result is None else _cleared(_result_text(result)),
        crashed=any(call.get(key) for key in _KEYS_OF_A_CRASH),
    )


class Envelope(NamedTuple):
    """An application has answered with its text, and with its tool calls or its context."""

    data: dict[str, Any]
    text: str
    tool_calls: list[RecordedCall] | None


def envelope_of(
    reply: str, *, needs_calls: bool, has_schema: bool, may_be_text_alone: bool = False
) -> Envelope | None:
    """Reads `{text, toolCalls, context}`. Under a schema, a `context` is a field like any other."""
    if not any(key in reply for key in (*_KEYS_OF_CALLS, "context", '"text"')):
        return None
    data = parse_or(reply, None)
    if not isinstance(data, dict):
        return None
    texts = [data[key] for key in _KEYS_OF_TEXT if key in data]
    text = as_text(next((one for one in texts if one not in (None, "", [])), ""))
    key = next((key for key in _KEYS_OF_CALLS if key in data), None)
    if key is None:
        is_one = (texts and "context" in data) or (may_be_text_alone and list(data) == ["text"])
        return Envelope(data, text, None) if is_one and not has_schema else None
    if not (texts or needs_calls):
        return None
    try:
        return Envelope(data, text, [recorded_call(call) for call in data[key] or []])
    except (AttributeError, KeyError, TypeError, ValueError):
        if not needs_calls:
            return Envelope(data, text, None)
        # Taking them for no calls would pass `not-tool-called`.
        raise NoMeasurement(f"Each of the answer's {key} must be {{name, arguments}}.") from None


def clear_envelope(recording: Recording, case: str, *, has_schema: bool) -> None:
    """Cuts credentials out of an envelope's context and tools' results, but not its answer."""
    envelope = envelope_of(recording.reply, needs_calls=False, has_schema=has_schema)
    data, _, calls = envelope or Envelope({}, "", None)
    for part in [data, *((data.get("toolCalls") or data["tool_calls"]) if calls else [])]:
        sources = {key: part[key] for key in ("context", "result", "error") if key in part}
        notice_credentials([sources, dump(sources)], case)  # Only the JSON has the fields' names.
        if (safe := map_strings(sources, lambda text: without_noticed(text, case))) != sources:
            part.update(safe)
            recording.reply = dump(data)


def _recorded_calls(reply: Reply) -> list[RecordedCall] | None:
    if not says_its_tool_calls(reply):
        return None
    calls = [recorded_call(call) for call in reply.tool_calls]
    if isinstance(reply, ServiceReply):
        return calls or None  # A service's calls are always seen, so its recordings need no list.
    return calls


def _calls_hold_key(reply: Reply) -> bool:
    # Arguments may be JSON text, whose escapes `str` doubles, so each string is also taken alone.
    texts = [str(reply.tool_calls), *strings_in(reply.tool_calls)]
    return any(_holds_key(text) for text in texts)


def recording_of(reply: Reply, case_id: str, model: str, elapsed_ms: float) -> Recording:
    """The recording of a reply. A user's function made it, perhaps, so nothing in it is trusted."""
    with _unusable_means("The answer is not JSON data or text"):
        output = as_text(reply.output)
    text = _cleared(output)
    if len(text.encode()) > MAX_REPLY_BYTES:
        raise oversized_reply()
    with _unusable_means("Each tool call must be a dict with a name, and JSON data as arguments"):
        tool_calls = _recorded_calls(reply)
        leaks_key = _holds_key(output) or (bool(tool_calls) and _calls_hold_key(reply))
    with _unusable_means("The reasoning that the service sent is not JSON data"):
        reasoning = _cleared_data(reply.reasoning) if isinstance(reply, ServiceReply) else None
    with _unusable_means("Reply.context must be JSON data"):
        context = _cleared_data(plain_data(reply.context))
    if context or tool_calls:
        found = [context, dump(context), [call.result for call in tool_calls or []]]
        notice_credentials(found, CallId(case_id, 1).of_case)
    with _unusable_means("Reply.duration must be a number of milliseconds"):
        duration = round(elapsed_ms if reply.duration is None else reply.duration)
    try:
        recording = Recording(
            id=os.urandom(8).hex(),
            case_id=case_id,
            model=model,
            reply=text,
            redacted=leaks_key or None,
            tool_calls=tool_calls,
            reasoning=reasoning,
            context=context,
            finish=reply.finish,
            input_tokens=reply.input_tokens,
            cached_input_tokens=reply.cached_input_tokens or None,
            output_tokens=reply.output_tokens,
            total_tokens=reply.total_tokens,
            cost=reply.cost,
            conversation_id=reply.conversation_id,
            duration=duration,
        )
    except ValidationError as error:
        problem = error.errors()[0]
        raise NoMeasurement(f"Reply.{problem['loc'][0]}: {problem['msg']}.") from None
    recording.input_tokens = usable_count(recording.input_tokens)
    recording.output_tokens = usable_count(recording.output_tokens)
    recording.total_tokens = usable_count(recording.total_tokens)
    if recording.total_tokens is None:
        recording.total_tokens = known_sum([recording.input_tokens, recording.output_tokens])
    return recording


def usage_of(reply: Reply, case_id: str, model: str) -> Recording:
    """A recording of only what a reply used, for one that is paid for and is no answer."""
    return recording_of(replace(reply, output="", tool_calls=[]), case_id, model, elapsed_ms=0)
