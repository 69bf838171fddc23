"""Reading what a service sent back, within a size limit and without trusting its shape."""

import json
import time
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any

from ..._util.jsondata import shorten
from ..._util.secrets import redact
from ..call import MAX_REPLY_BYTES, Finish, oversized_reply

if TYPE_CHECKING:
    import httpx2

# Events repeat and wrap the answer, so a stream may be several times the answer's size.
_MAX_STREAM_BYTES = 10 * MAX_REPLY_BYTES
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
}


async def read_body(response: "httpx2.Response") -> str:
    """The response's text. One that is too large raises NoMeasurement."""
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise oversized_reply()
    return body.decode(response.encoding or "utf-8", errors="replace")


async def _read_lines(response: "httpx2.Response") -> AsyncIterator[bytes]:
    """Splits bytes, since the client's own lines also end at characters such as U+2028."""
    size = 0
    unfinished: list[bytes] = []
    async for chunk in response.aiter_bytes():
        size += len(chunk)
        if size > _MAX_STREAM_BYTES:
            raise oversized_reply()
        for piece in chunk.splitlines(keepends=True):
            unfinished.append(piece)
            if piece.endswith((b"\n", b"\r")):
                yield b"".join(unfinished)
                unfinished = []
    yield b"".join(unfinished)


async def read_events(response: "httpx2.Response") -> AsyncIterator[Any]:
    """Yields the JSON of each server-sent event."""
    async for line in _read_lines(response):
        if line.startswith(b"data:"):
            yield json.loads(line.removeprefix(b"data:").decode(errors="replace"))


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


def may_pass_later(status: int) -> bool:
    """Whether a request that was refused with this status is worth repeating."""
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


def promises_a_call(reason: object, normal_reasons: Collection[str]) -> bool:
    """Says whether a reply with this reason is only whole if it has a tool call."""
    is_for_calls = str(reason).lower() in ("tool_calls", "function_call", "tool_use")
    return is_for_calls and reason not in normal_reasons


def finish_of(reason: object, normal_reasons: Collection[str] = ()) -> Finish | None:
    """Returns what a reason means, or None if neither we nor the user's `normal_reasons` say."""
    if reason is None or reason == "":  # Simple servers never give one.
        return "stop"
    # Gemini adds its own reason after a colon, as in "content_filter: RECITATION".
    word = str(reason).partition(":")[0].lower()
    if word in _FINISH_BY_REASON:
        return _FINISH_BY_REASON[word]
    return "stop" if str(reason) in normal_reasons else None
