"""One model reply, as it is kept on disk."""

from typing import Any, Literal

from pydantic import Field

from .._util.formats import Stored

RECORDING_VERSION = 1


class RecordedCall(Stored):
    name: str
    arguments: str
    """As the model wrote them, which may not be JSON."""


class Recording(Stored):
    format_version: int = RECORDING_VERSION
    id: str
    """Random, so that the gate can tell a replay from an equal reply."""
    case_id: str
    model: str
    reply: str
    tool_calls: list[RecordedCall] | None = None
    context: Any = None
    redacted: bool | None = None
    """True if the reply held a key, which checks can then no longer see."""
    finish: Literal["stop", "length", "refusal"] = "stop"
    input_tokens: int | None = None
    output_tokens: int | None = None
    total_tokens: int | None = None
    cost: float | None = None
    """Only what the provider itself reported."""
    duration: int
    conversation_id: str | None = Field(None, exclude=True)
    """Not kept: by the time of a replay the conversation may be gone."""
