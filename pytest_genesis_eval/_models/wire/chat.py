"""What the chat services share: their keys, their files, and ids for tool calls."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

from pydantic import Field

from ..._util.jsondata import dump
from ..call import ModelCall
from ..messages import CHAT_TYPES, Attachment, EarlierRequest, Message, ModelMessage
from ..settings import WithStructuredOutput
from .transport import ServiceProvider, ServiceSettings


class ChatSettings(WithStructuredOutput, ServiceSettings):
    """The keys of a service that takes chat messages."""

    name: str = Field(description="The service knows the model by this name.")


class ChatProvider(ServiceProvider):
    """A service that takes messages, tools, images and PDFs."""

    settings: ChatSettings
    settings_type = ChatSettings
    takes_tools = True

    def takes(self, attachment: Attachment) -> bool:
        """Whether the file is an image or a PDF."""
        return attachment.media_type in CHAT_TYPES.values()


class OutgoingCall(NamedTuple):
    """A tool call as it goes back to a service."""

    id: str
    name: str
    arguments: dict[str, Any]
    arguments_text: str
    """These are the same arguments as JSON, in the model's own spelling if it wrote them."""
    extra: Any = None


@dataclass
class OutgoingMessage:
    """A message with what a service wants beside it."""

    message: Message
    files: list[Attachment] = field(default_factory=list)
    calls: list[OutgoingCall] = field(default_factory=list)
    answered_call_id: str | None = None
    """For a tool's result: the id of the call that it answers."""

    @property
    def reasoning(self) -> Any:
        """This came with the model's message, if the message is not one that a person wrote."""
        return self.message.recording.reasoning if isinstance(self.message, ModelMessage) else None


def outgoing_messages(call: ModelCall) -> list[OutgoingMessage]:
    """The call's messages, with each turn's files on its request and ids on tool calls."""
    opening = [OutgoingMessage(message) for message in call.chat.opening]
    requests = [outgoing for outgoing in opening if outgoing.message.role == "user"]
    for request in requests:
        if isinstance(request.message, EarlierRequest):
            request.files = request.message.files
    if requests and call.attachments:
        requests[-1].files = call.attachments
    messages = opening + [OutgoingMessage(message) for message in call.chat.follow_up]
    _pair_calls_and_results(messages)
    return messages


def _pair_calls_and_results(messages: list[OutgoingMessage]) -> None:
    """Pairs them by their order, so that no random id need be in a recording's key."""
    # Nine letters and digits, which the strictest server wants.
    spare_ids = (f"call{number:05}" for number in count())
    unanswered_ids: deque[str] = deque()
    for outgoing in messages:
        outgoing.calls = list(_outgoing_calls(outgoing.message, spare_ids))
        unanswered_ids.extend(call.id for call in outgoing.calls)
        if outgoing.message.role == "tool":
            outgoing.answered_call_id = unanswered_ids.popleft()


def _outgoing_calls(message: Message, spare_ids: Iterator[str]) -> Iterator[OutgoingCall]:
    for position, call in enumerate(message.tool_calls):
        outgoing = OutgoingCall(next(spare_ids), call.name, call.arguments, dump(call.arguments))
        if isinstance(message, ModelMessage) and message.recording.tool_calls:
            recorded = message.recording.tool_calls[position]
            outgoing = outgoing._replace(id=recorded.id or outgoing.id, extra=recorded.extra)
            if call.arguments:  # What could not be read went in as no arguments.
                outgoing = outgoing._replace(arguments_text=recorded.arguments)
        yield outgoing
