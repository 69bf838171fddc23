"""What a `python` target receives and returns. `Request` and `Reply` are public."""

from dataclasses import dataclass, field
from typing import Any, Literal

from .attachments import Attachment

Finish = Literal["stop", "length", "refusal"]


@dataclass(frozen=True, kw_only=True)
class Request:
    """One call, as a `python` target receives it."""

    prompt: str | None = None
    current_config: Any = None
    vars: dict[str, Any] = field(default_factory=dict)
    messages: list[dict[str, Any]] = field(default_factory=list)
    """The rendered chat, with the earlier turns, any correction and the tools' results."""
    attempt: int = 1
    model: str | None = None
    params: dict[str, Any] = field(default_factory=dict)
    case_id: str = ""
    attachments: list[Attachment] = field(default_factory=list)
    """The case's files, each with `name`, `media_type`, `data`, `base64` and `data_url`."""
    clients: Any = None
    """What the function in `model.setup` yielded."""
    schema: Any = None
    """The answer's JSON Schema, where `model.structured_output` sends it."""
    tools: list[dict[str, Any]] = field(default_factory=list)
    """The tools on offer, each with `name`, `description` and `parameters`."""
    conversation_id: str | None = None
    """The conversation that this call continues. In a case with turns it lasts for the sample."""
    turn: int = 1


class _NotSaid(list[dict[str, Any]]):
    """This is the default of a reply's `tool_calls`. An empty list says that none was made."""


@dataclass(frozen=True)
class Reply:
    """An answer with its usage. Leave what is unknown as None."""

    output: Any
    """The answer, as text or as parsed JSON."""
    input_tokens: int | None = field(default=None, kw_only=True)
    cached_input_tokens: int | None = field(default=None, kw_only=True)
    """So many of the input tokens were read from the service's cache."""
    output_tokens: int | None = field(default=None, kw_only=True)
    total_tokens: int | None = field(default=None, kw_only=True)
    cost: float | None = field(default=None, kw_only=True)
    """What the call cost, in dollars."""
    finish: Finish = field(default="stop", kw_only=True)
    """Why the answer ended: `length` if a token limit cut it off, `refusal` if it was refused."""
    duration: float | None = field(default=None, kw_only=True)
    """The model's own time in ms, where that is less than the call's."""
    conversation_id: str | None = field(default=None, kw_only=True)
    tool_calls: list[dict[str, Any]] = field(default_factory=_NotSaid, kw_only=True)
    """The tools that the model called, each with `name` and `arguments`. Give `[]` for none."""
    context: Any = field(default=None, kw_only=True)
    """What the answer was based on, such as retrieved documents, as JSON data for the judge."""


def says_its_tool_calls(reply: Reply) -> bool:
    """Says whether whoever made a reply has listed its tool calls, even if there are none."""
    return bool(reply.tool_calls) or not isinstance(reply.tool_calls, _NotSaid)


@dataclass(frozen=True)
class ServiceReply(Reply):
    """A chat service's reply, with the reasoning that the service wants back later."""

    reasoning: Any = field(default=None, kw_only=True)
