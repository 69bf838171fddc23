"""The messages of a chat, their files, and the part that each message plays in one call."""

import base64
import hashlib
import mimetypes
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field

from .._util.errors import InputError
from .._util.files import MAX_FILE_BYTES, shown, unreadable
from .._util.formats import WrittenJson
from .recording import Recording

CHAT_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".pdf": "application/pdf",
}
# A picture is often saved under another format's ending, and services go by its first bytes.
_FIRST_BYTES = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "application/pdf": rb"%PDF-",
    "image/avif": rb"....ftypavi[fs]",
    "image/heic": rb"....ftyp(hei[cx]|mif1)",
    "image/tiff": rb"II\*\0|MM\0\*",
    "image/bmp": rb"BM....\0\0\0\0",
}

_UNPAIRED_CALLS = "each of an assistant's toolCalls needs one `tool` message after it"


def _content_hash(data: bytes) -> str:
    # git may check a file out with other line ends unless it holds a zero byte.
    if b"\0" not in data:
        data = data.replace(b"\r\n", b"\n")
    return hashlib.sha256(data).hexdigest()


def _media_type(path: Path, data: bytes) -> str:
    for media_type, first_bytes in _FIRST_BYTES.items():
        if re.match(first_bytes, data, re.DOTALL):
            return media_type
    suffix = path.suffix.lower()
    if suffix in CHAT_TYPES:
        return CHAT_TYPES[suffix]
    guessed_type, _ = mimetypes.guess_type(path.name)
    return guessed_type or "application/octet-stream"


@dataclass(frozen=True)
class Attachment:
    """An attachment is a file for the model, which a recording's key knows by its hash."""

    path: Path
    media_type: str
    sha256: str

    @classmethod
    def of(cls, path: Path) -> Self:
        """Describes the file at a path. Raises InputError if it is unreadable or too large."""
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise InputError(f"{shown(path)} is over the limit of 50 MB. Use a smaller file.")
            data = path.read_bytes()
        except OSError as error:
            raise unreadable(path, error) from None
        return cls(path, _media_type(path, data), _content_hash(data))

    @property
    def name(self) -> str:
        """Returns the file's name, without its folder."""
        return self.path.name

    @property
    def data(self) -> bytes:
        """Reads the file on each use, so that a large suite's files are not all in memory."""
        return self.path.read_bytes()

    @property
    def base64(self) -> str:
        """Returns the file's content in Base64."""
        return base64.b64encode(self.data).decode()

    @property
    def data_url(self) -> str:
        """Returns the file's type and content as a `data:` URL."""
        return f"data:{self.media_type};base64,{self.base64}"


class ToolCall(WrittenJson):
    """A tool that the model called, with the arguments that it gave."""

    name: str = Field(description="This is the name of the tool that was called.")
    arguments: dict[str, Any] = Field(
        default={}, description="The tool was called with these arguments."
    )


class Message(WrittenJson):
    """One message of a chat."""

    role: Literal["system", "user", "assistant", "tool"] = Field(
        description="The role is `system`, `user`, `assistant`, or `tool` for the result of a "
        "tool call."
    )
    content: str = Field(default="", description="This is the text of the message.")
    tool_calls: list[ToolCall] = Field(
        default_factory=list,
        description="The assistant made these tool calls. One `tool` message for each must "
        "follow, in the same order.",
    )

    def as_json(self) -> dict[str, Any]:
        """The message as case files, records and recording keys hold it."""
        written: dict[str, Any] = {"role": self.role, "content": self.content}
        if self.tool_calls:
            written["toolCalls"] = [call.model_dump() for call in self.tool_calls]
        return written


class ModelMessage(Message):
    """A message that the model wrote in this sample, and that now goes back to it."""

    recording: Recording
    """This has what the service wants back with it: ids, signatures and reasoning."""


class EarlierRequest(Message):
    """The user's message of an earlier turn, which keeps its files."""

    files: list[Attachment]


class ToolError(Message):
    """A tool's result that says that the call went wrong."""


def messages_as_json(messages: list[Message]) -> list[dict[str, Any]]:
    """The messages as case files, records and recording keys hold them."""
    return [message.as_json() for message in messages]


def check_tool_results(messages: list[Message]) -> list[Message]:
    """Raises ValueError unless each tool call is followed by exactly one result."""
    awaited_results = 0
    for message in messages:
        if message.tool_calls and message.role != "assistant":
            raise ValueError(_UNPAIRED_CALLS)
        is_result = message.role == "tool"
        if is_result != (awaited_results > 0):
            raise ValueError(_UNPAIRED_CALLS)
        if is_result:
            awaited_results -= 1
        else:
            awaited_results = len(message.tool_calls)
    if awaited_results:
        raise ValueError(_UNPAIRED_CALLS)
    return messages


History = Annotated[list[Message], AfterValidator(check_tool_results)]


@dataclass(frozen=True)
class Correction:
    """An invalid answer, and the request to correct it."""

    answer: Message
    tool_results: list[Message]
    """One result for each tool call in the answer, since services refuse a call without one."""
    request: Message


@dataclass(frozen=True)
class Chat:
    """What one call tells the model. Providers ask for a part by name, never by its position."""

    earlier: list[Message] = field(default_factory=list)
    """The system prompt, the examples and the conversation before this turn."""
    request: Message | None = None
    """The user's message of this turn. There is none where the chat ends with a tool's result."""
    earlier_steps: list[Message] = field(default_factory=list)
    """The tool calls that this turn's earlier attempts got results for, with those results."""
    correction: Correction | None = None
    """From the second attempt on: the attempt before this one, and what was wrong with it."""
    steps: list[Message] = field(default_factory=list)
    """The tool calls of this attempt so far, with their results."""

    @property
    def opening(self) -> list[Message]:
        """The messages of the turn's first call."""
        if self.request is None:
            return self.earlier
        return [*self.earlier, self.request]

    @property
    def follow_up(self) -> list[Message]:
        """The messages that this call adds to the turn's first one."""
        correction = self.correction
        if correction is None:
            return self.steps
        correcting = [correction.answer, *correction.tool_results, correction.request]
        return [*self.earlier_steps, *correcting, *self.steps]

    @property
    def earlier_requests(self) -> list[EarlierRequest]:
        """The user's messages in the conversation's earlier turns."""
        return [message for message in self.earlier if isinstance(message, EarlierRequest)]

    @property
    def earlier_files(self) -> list[Attachment]:
        """The files of the conversation's earlier turns."""
        return [file for request in self.earlier_requests for file in request.files]

    @property
    def messages(self) -> list[Message]:
        """All of the call's messages, in order."""
        return [*self.opening, *self.follow_up]
