"""What the chat services share: their keys, their files, and ids for tool calls."""

from collections import deque
from dataclasses import dataclass, field

from pydantic import Field

from ..attachments import CHAT_TYPES, Attachment
from ..call import ModelCall
from ..messages import Message, ToolCall
from .service import ServiceProvider, ServiceSettings


class ChatSettings(ServiceSettings):
    """The keys of a service that takes chat messages."""

    name: str = Field(description="The model's name.")
    structured_output: bool = Field(
        default=False, description="Also send the schema to the provider."
    )

    @property
    def sends_schema(self) -> bool:
        """The schema is sent where `structured_output` asks for that."""
        return self.structured_output


class ChatProvider(ServiceProvider):
    """A service that takes messages, tools, images and PDFs."""

    settings_type = ChatSettings
    takes_tools = True

    def takes(self, attachment: Attachment) -> bool:
        """Whether the file is an image or a PDF."""
        return attachment.media_type in CHAT_TYPES.values()


@dataclass
class OutgoingMessage:
    """A message with what a service wants beside it."""

    message: Message
    files: list[Attachment] = field(default_factory=list)
    calls_by_id: dict[str, ToolCall] = field(default_factory=dict)
    answered_call_id: str | None = None
    """For a tool's result: the id of the call that it answers."""


def outgoing_messages(call: ModelCall) -> list[OutgoingMessage]:
    """The call's messages, with its files on the user's last request and ids on tool calls."""
    opening = [OutgoingMessage(message) for message in call.chat.opening]
    requests = [outgoing for outgoing in opening if outgoing.message.role == "user"]
    if requests:
        requests[-1].files = call.attachments
    messages = opening + [OutgoingMessage(message) for message in call.chat.follow_up]
    _number_tool_calls(messages)
    return messages


def _number_tool_calls(messages: list[OutgoingMessage]) -> None:
    """Pairs calls and results by their order, so that no random id gets into a recording's key."""
    calls_so_far = 0
    unanswered_ids: deque[str] = deque()
    for outgoing in messages:
        for tool_call in outgoing.message.tool_calls:
            # Nine letters and digits, which the strictest server wants.
            call_id = f"call{calls_so_far:05}"
            calls_so_far += 1
            outgoing.calls_by_id[call_id] = tool_call
            unanswered_ids.append(call_id)
        if outgoing.message.role == "tool":
            outgoing.answered_call_id = unanswered_ids.popleft()
