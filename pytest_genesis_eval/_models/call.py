"""One call to a model: what it sends, and where in a run it stands."""

from dataclasses import dataclass, field
from typing import Any

from .attachments import Attachment
from .messages import Chat, Message


@dataclass(frozen=True)
class CallId:
    """Where a call stands in a run. Every number counts from 1.

    A sample has turns, a turn has attempts, and an attempt has steps of one call each.
    """

    case_id: str
    sample: int
    turn: int = 1
    attempt: int = 1
    step: int = 1
    purpose: str | None = None
    """Sets a judge's call apart from the model's call that it is about."""
    former_ids: tuple[str, ...] = ()
    """The case was renamed, and its recording may be under one of these ids."""


@dataclass(frozen=True, kw_only=True)
class ModelCall:
    """What one call gives a provider. The model's name and params are in its settings."""

    case_id: str
    chat: Chat
    prompt: str | None = None
    """This and the next two are the case's own values, for services that keep the prompt."""
    current_config: Any = None
    vars: dict[str, Any] = field(default_factory=dict)
    earlier_values: list[Any] = field(default_factory=list)
    """These are the vars and the config of each earlier turn, which an application has seen."""
    turn: int = 1
    attempt: int = 1
    """For users' code and request bodies. To find the correction, ask `chat`."""
    attachments: list[Attachment] = field(default_factory=list)
    schema: Any = None
    """The answer's JSON Schema, where `structured_output` sends it."""
    tools: list[dict[str, Any]] = field(default_factory=list)
    """The tools on offer, each with `name`, `description` and `parameters`."""
    conversation_id: str | None = None
    """The conversation that this call continues, where the service keeps one."""

    @property
    def involves_tools(self) -> bool:
        """Whether tools are on offer, or have been called in the chat so far."""
        return bool(self.tools) or any(message.tool_calls for message in self.chat.messages)

    @classmethod
    def asking(cls, prompt: str, case_id: str) -> "ModelCall":
        """A call that sends this prompt and nothing else."""
        chat = Chat(request=Message(role="user", content=prompt))
        return cls(case_id=case_id, chat=chat, prompt=prompt)
