"""Reading what a service sent back, within a size limit and without trusting its shape.

Each API has one reader, in a module named for it, whether a provider called it or an application.
"""

import json
import re
import struct
import time
from base64 import b64decode
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from ..._util.errors import NoMeasurement
from ..._util.jsondata import as_text, shorten
from ..._util.secrets import redact
from ..call import (
    MAX_REPLY_BYTES,
    DiscardedReply,
    Finish,
    Reply,
    ServiceReply,
    UnfinishedReply,
    oversized_reply,
)
from ..recording import CrashReport

if TYPE_CHECKING:
    from aiohttp import ClientResponse

Json = dict[str, Any]

# Events repeat and wrap the answer, so a stream may be several times the answer's size.
MAX_STREAM_BYTES = 10 * MAX_REPLY_BYTES
_STATUSES_WORTH_REPEATING = (408, 409, 429)

# OpenAI's and Anthropic's words share a table, since gateways pass on one's in the other's format.
_FINISH_BY_REASON: dict[str, Finish] = {
    "stop": "stop",
    "tool_calls": "stop",
    "function_call": "stop",
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "stop",
    "eos": "stop",  # Together
    "eos_token": "stop",  # Hugging Face's TGI
    "normal": "stop",  # Baidu
    "complete": "stop",  # Cohere
    "end": "stop",
    "length": "length",
    "model_length": "length",  # Mistral
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "content_filter": "refusal",
    "refusal": "refusal",
    "sensitive": "refusal",  # Z.ai
    "guardrail_intervened": "refusal",  # Bedrock
    "content_filtered": "refusal",  # Bedrock
}
_REASONS_THAT_PROMISE_A_CALL = ("tool_calls", "function_call", "tool_use")
# With these the server, not the model, broke the answer off: DeepSeek's, vLLM's and OpenAI's words.
_PASSING_REASONS = ("insufficient_system_resource", "abort", "failed", "cancelled")
_KEYS_OF_A_TOKEN_LIMIT = ("max_tokens", "max_completion_tokens", "max_output_tokens", "num_predict")
_EVENT_TYPE = re.compile(rb":event-type\x07\0(.)", re.DOTALL)


class Endings(NamedTuple):
    """This says what the end of the reply to one request means."""

    request: Json
    normal_reasons: Collection[str]
    """These are the suite's `normal_finish_reasons`."""

    def is_at_the_limit(self, reply: Reply) -> bool:
        """Says whether a reply has used just the tokens that the request allowed."""
        options = (self.request, self.request.get("options"))
        limits = {token_count(one, key) for one in options for key in _KEYS_OF_A_TOKEN_LIMIT}
        return reply.output_tokens in limits - {None}

    def finish(self, reason: object, reply: ServiceReply, *, has_call: bool) -> ServiceReply:
        """Gives a reply the finish that a reason means, or raises if it may not be whole."""
        if reason in (None, ""):  # Simple servers give none.
            return replace(reply, finish="length" if self.is_at_the_limit(reply) else "stop")
        # Gemini adds its own, as in "content_filter: RECITATION".
        word = str(reason).partition(":")[0].lower()
        finish = _FINISH_BY_REASON.get(word)
        if word in _REASONS_THAT_PROMISE_A_CALL and not has_call:
            finish = None
        if finish is None and str(reason) not in self.normal_reasons:
            raise unfinished(reason, reply, can_be_listed=True)
        return replace(reply, finish=finish or "stop")


class Api(NamedTuple):
    """How to follow the calls that an application makes to one model API."""

    is_request: Callable[[str, Json], bool]
    """Says whether a POST to this path, with this body, is a call of the API."""
    read: Callable[[list[Json], Endings], Reply]
    """Reads a response's parts. It raises unless they are whole."""
    tool_results: Callable[[Json], Iterable[tuple[str, Any]]]
    """Gives each tool's result in a request's body, after the id or else the name of its call."""
    is_opaque: bool = False
    """Its responses may be any bytes, so `read` is given no parts."""


def marked(result: Any, *, is_error: object) -> Any:
    """Gives a tool's result, as a `CrashReport` if the request marks it as an error."""
    return CrashReport(as_text(result)) if is_error else result


async def read_body(response: "ClientResponse") -> str:
    """The response's text. One that is too large raises NoMeasurement."""
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise oversized_reply()
    with suppress(LookupError):
        return body.decode(response.charset or "utf-8", errors="replace")
    return body.decode(errors="replace")


async def _read_lines(response: "ClientResponse") -> AsyncIterator[bytes]:
    """Splits bytes, since the client's own lines also end at characters such as U+2028."""
    size = 0
    unfinished: list[bytes] = []
    async for chunk in response.content.iter_any():
        size += len(chunk)
        if size > MAX_STREAM_BYTES:
            raise oversized_reply()
        for piece in chunk.splitlines(keepends=True):
            unfinished.append(piece)
            if piece.endswith((b"\n", b"\r")):
                yield b"".join(unfinished)
                unfinished = []
    yield b"".join(unfinished)


async def read_events(response: "ClientResponse") -> AsyncIterator[Any]:
    """Yields the JSON of each server-sent event."""
    async for line in _read_lines(response):
        if line.startswith(b"data:"):
            yield json.loads(line.removeprefix(b"data:").decode(errors="replace"))


def parts_of(body: bytes) -> list[Json]:
    """Returns the one object of a response, or each of its events, in any form of stream."""
    if body.startswith(b"\0"):
        return list(_aws_events(body))
    text = body.decode(errors="replace")
    if text.lstrip().startswith(("{", "[")):
        try:
            data = json.loads(text)
        except ValueError:
            return [json.loads(line) for line in text.split("\n") if line.strip()]
        return data if isinstance(data, list) else [data]
    # Not `splitlines`, which also splits at characters that JSON text may hold.
    lines = (line.removesuffix("\r") for line in text.split("\n"))
    events = [line.removeprefix("data:").strip() for line in lines if line.startswith("data:")]
    return [json.loads(event) for event in events if event != "[DONE]"]


def _aws_events(body: bytes) -> Iterator[Json]:
    """Yields each event of AWS's binary stream under its type, and a model's own chunk as it is."""
    start = 0
    while start < len(body):
        # A frame has these two lengths, a checksum, its headers, its payload and another checksum.
        length, of_headers = struct.unpack(">II", body[start : start + 8].ljust(8, b"\0"))
        frame = body[start : start + length]
        named = _EVENT_TYPE.search(frame, 12, 12 + of_headers)
        if len(frame) < length or not named:
            raise ValueError("it is cut off, or holds an error")
        name = frame[named.end() :][: ord(named[1])].decode()
        event = json.loads(frame[12 + of_headers : -4])
        yield json.loads(b64decode(event["bytes"])) if name == "chunk" else {name: event}
        start += length


def server_name(url: str) -> str:
    """Returns the server's name for a message. The rest of a URL may hold a key."""
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2]
    return redact(f"{parts.scheme}://{host}")


def excerpt(text: object) -> str:
    """The start of what a service said, on one line and without keys, for a message."""
    # It is redacted first, since a key that is cut in two would no longer be recognised.
    words = redact(str(text)).split()
    return shorten(" ".join(words), 300)


def token_count(usage: Any, key: str) -> int | None:
    """One count of a usage object, or None where the service gave no whole number."""
    if not isinstance(usage, dict):
        return None
    value = usage.get(key)
    return value if type(value) is int else None


def error_of(body: Any) -> dict[str, Any]:
    """The error object of a response, in any of the shapes that services use."""
    if isinstance(body, list) and len(body) == 1:  # Gemini wraps it in a list.
        body = body[0]
    error = body.get("error", body) if isinstance(body, dict) else body
    return error if isinstance(error, dict) else {"message": error}


def may_pass_later(status: int, headers: Mapping[str, str] | None = None) -> bool:
    """Whether a request that was refused with this status is worth repeating."""
    hint = headers.get("x-should-retry") if headers else None
    if hint in ("true", "false"):
        return hint == "true"
    return status in _STATUSES_WORTH_REPEATING or status >= 500


def retry_after(headers: Mapping[str, str]) -> float | None:
    """How many seconds the service asks us to wait, if it says."""
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None


def unfinished(reason: object, reply: Reply, *, can_be_listed: bool = False) -> NoMeasurement:
    """Returns the fault for a reply that is paid for, and did not come to a proper end."""
    if reason in _PASSING_REASONS:
        return DiscardedReply(f"The service broke the answer off: {reason}", reply)
    return UnfinishedReply(excerpt(reason), reply, can_be_listed=can_be_listed)
