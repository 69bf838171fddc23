"""Reads a rendered prompt as chat messages, as promptfoo's providers do."""

import base64
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ..._models.messages import CHAT_TYPES
from ..._util.errors import InputError
from ..._util.jsondata import as_text, brief, parse
from ..draft import DraftMessage, Unsupported
from .data import parse_yaml

_DATA_URL = re.compile(r"data:(?P<type>[\w/+.-]+);base64,(?P<data>.+)", re.DOTALL)
_SUFFIXES = {media_type: suffix for suffix, media_type in CHAT_TYPES.items()}
_MESSAGE_KEYS = {"role", "content", "tool_calls", "tool_call_id"}


@dataclass
class Chat:
    """What a prompt sends for one test."""

    earlier: list[DraftMessage]
    request: str
    """This is the text of the last message, which is the user's."""
    files: list[tuple[str, bytes]] = field(default_factory=list)
    """These are the last message's images and PDFs, each with the suffix of its type."""


def is_chat(data: Any) -> bool:
    """Says whether data is a list of messages."""
    if not isinstance(data, list) or not data:
        return False
    return all(isinstance(message, dict) and "role" in message for message in data)


def messages_in(text: str) -> list[dict[str, Any]] | None:
    """Returns the messages of a chat that is written as JSON or YAML, or None for other text."""
    data = None
    if text.lstrip().startswith("- role:"):
        try:
            data = parse_yaml(text)
        except InputError:
            raise Unsupported(
                f"a chat that is not YAML once it is rendered: {brief(text)}"
            ) from None
    else:
        with suppress(ValueError):
            data = parse(text)
        if data is None and re.match(r'\s*\[\s*\{\s*"(role|content)"', text):
            raise Unsupported(f"a chat that is not JSON once it is rendered: {brief(text)}")
    return data if is_chat(data) else None


def _text_of_part(part: Any) -> str | None:
    """Returns the text in a part of a message, in OpenAI's, Google's or Adaline's form."""
    if isinstance(part, str):
        return part
    if part.get("modality") == "text":
        return as_text(part["value"])
    return as_text(part["text"]) if "text" in part else None


def _parts(message: dict[str, Any]) -> list[Any]:
    content = message.get("content", message.get("parts"))
    if content is None:
        return []
    return content if isinstance(content, list) else [as_text(content)]


def text_of(message: dict[str, Any]) -> str:
    """Returns a message's text. Where that is in several parts, each starts a new line."""
    texts = [_text_of_part(part) for part in _parts(message)]
    return "\n".join(text for text in texts if text is not None)


def _file_in(part: dict[str, Any]) -> tuple[str, bytes]:
    """Returns the suffix and the bytes of an image or a PDF, in OpenAI's or Anthropic's form."""
    url = part.get("image_url") or part.get("file", {}).get("file_data") or ""
    if isinstance(url, dict):
        url = url["url"]
    source = part.get("source", {})
    if source.get("type") == "base64":
        url = f"data:{source['media_type']};base64,{source['data']}"
    # Older configs put their own `data:` before a file's var, which now has one.
    data_url = _DATA_URL.fullmatch(url[max(url.rfind("data:"), 0) :])
    if data_url and data_url["type"] in _SUFFIXES:
        with suppress(ValueError):
            return _SUFFIXES[data_url["type"]], base64.b64decode(data_url["data"], validate=True)
    raise Unsupported(f"a chat with a part that is not text or a file's own bytes: {brief(part)}")


def _tool_call(call: dict[str, Any]) -> dict[str, Any]:
    arguments = call["function"].get("arguments") or {}
    if isinstance(arguments, str):
        try:
            arguments = parse(arguments)
        except ValueError:
            raise Unsupported("a chat with a tool call whose arguments are not JSON") from None
    return {"name": call["function"]["name"], "arguments": arguments}


def _message(theirs: dict[str, Any], note: Callable[[str], None]) -> DraftMessage:
    role = theirs["role"]
    if role == "developer":
        note("A chat's developer message is sent as a system message.")
        role = "system"
    elif role == "model":  # This is Google's name for it.
        role = "assistant"
    if role not in ("system", "user", "assistant", "tool"):
        raise Unsupported(f"a chat with the role {role!r}")
    for key in sorted(theirs.keys() - _MESSAGE_KEYS - {"parts"}):
        note(f"The key {key!r} of a chat's message is left out.")
    texts = [part for part in _parts(theirs) if _text_of_part(part) is not None]
    if len(texts) > 1:
        note("A message's parts of text are sent as one text, each on a new line.")

    ours: DraftMessage = {"role": role, "content": text_of(theirs)}
    if theirs.get("tool_calls"):
        ours["toolCalls"] = [_tool_call(call) for call in theirs["tool_calls"]]
    return ours


def read_chat(rendered: str, note: Callable[[str], None]) -> Chat:
    """Returns what a rendered prompt sends, or raises Unsupported."""
    messages = messages_in(rendered) or [{"role": "user", "content": rendered}]
    *earlier, last = [_message(message, note) for message in messages]
    if last["role"] != "user":
        raise Unsupported("a chat that does not end with the user's message")
    if not last["content"]:
        raise Unsupported("a prompt whose last message has no text")
    if any(_text_of_part(part) is None for message in messages[:-1] for part in _parts(message)):
        raise Unsupported("a chat with more than text in a message before the last")
    files = [_file_in(part) for part in _parts(messages[-1]) if _text_of_part(part) is None]
    return Chat(earlier, last["content"], files)
