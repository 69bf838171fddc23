"""One model reply, as it is kept on disk."""

from typing import Any, Literal

from pydantic import Field

from .._util.formats import Stored

RECORDING_VERSION = 1


class RecordedCall(Stored):
    """The model called this tool in its reply."""

    name: str
    arguments: str
    """The arguments are kept as the model wrote them, which may not be JSON."""
    id: str | None = None
    extra: Any = None
    """The service wants this back with the call, as Gemini does its thought signature."""


class HttpResponse(Stored):
    """An application's request got this response, which a replay gives it again."""

    content_type: str
    body: str


class Recording(Stored):
    """A recording holds one reply of a model, so that a later run can replay it."""

    format_version: int = RECORDING_VERSION
    id: str
    """The id is random, so that the gate can tell a replay from an equal reply."""
    case_id: str
    model: str
    reply: str
    tool_calls: list[RecordedCall] | None = None
    """This is null where an application has not said whether it called any tool."""
    reasoning: Any = None
    """The service wants this back with the reply, in whatever form it gave it."""
    context: Any = None
    redacted: bool | None = None
    """This is true if the reply held a key, which checks can then no longer see."""
    finish: Literal["stop", "length", "refusal"] = "stop"
    input_tokens: int | None = None
    cached_input_tokens: int | None = None
    """So many of the input tokens were read from the service's cache."""
    output_tokens: int | None = None
    total_tokens: int | None = None
    cost: float | None = None
    """The cost in dollars is kept only where the provider itself reported it."""
    duration: int
    """The call took this many milliseconds."""
    made_under: dict[str, str] | None = None
    """These are hashes of what shaped the reply outside its key. Older recordings do not say."""
    made_at: float | None = None
    """It was made so many seconds after 1970. This is kept only with `made_under`."""
    request: Any = None
    """An application sent this. It is kept to show how a later request differs."""
    response: HttpResponse | None = None
    conversation_id: str | None = Field(None, exclude=True)
    """This is not written to disk: by the time of a replay the conversation may be gone."""
