"""One call to a model: its place in a run, what it sends, its reply, and how it can fail.

`Request` and `Reply` are public. The faults are sorted by what may cure them.
"""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from .._util.errors import NoMeasurement
from .messages import Attachment, Chat, Message, messages_as_json

Finish = Literal["stop", "length", "refusal"]
MAX_REPLY_BYTES = 10 * 1024 * 1024
FaultKind = Literal["unreachable", "throttled", "other"]

ASK_IN_ID = " ask "
"""A question of a test function has the test's id, then this, then its number."""


class CallId(NamedTuple):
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

    @property
    def of_case(self) -> str:
        """This is the id of the case as the gate knows it, also for a test function's question."""
        return self.case_id.partition(ASK_IN_ID)[0]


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
    has_schema: bool = False
    tools: list[dict[str, Any]] = field(default_factory=list)
    """The tools on offer, each with `name`, `description` and `parameters`."""
    conversation_id: str | None = None
    """The conversation that this call continues, where the service keeps one."""
    cache_marks: frozenset[str] = frozenset()
    """The service is to cache these of the provider's `cacheable_prefixes`. No key has them."""

    @property
    def involves_tools(self) -> bool:
        """Whether tools are on offer, or have been called in the chat so far."""
        return bool(self.tools) or any(message.tool_calls for message in self.chat.messages)

    @classmethod
    def asking(cls, prompt: str, case_id: str) -> "ModelCall":
        """A call that sends this prompt and nothing else."""
        chat = Chat(request=Message(role="user", content=prompt))
        return cls(case_id=case_id, chat=chat, prompt=prompt)


def correction_of(call: ModelCall) -> str | None:
    """The correction, after the answer that it is about, which the service may not remember."""
    correction = call.chat.correction
    if correction is None:
        return None
    return f"Your previous answer:\n{correction.answer.content}\n\n{correction.request.content}"


def prompt_with_correction(call: ModelCall) -> str | None:
    """The prompt and any correction as one text, for a service with no other place for that."""
    parts = [part for part in (call.prompt, correction_of(call)) if part]
    return "\n\n".join(parts) or None


def history_of(call: ModelCall) -> list[dict[str, Any]]:
    """The messages that the service does not get as the prompt, the config or the correction."""
    request_is_sent_apart = bool(call.prompt) or call.current_config is not None
    if request_is_sent_apart:
        return messages_as_json(call.chat.earlier)
    return messages_as_json(call.chat.opening)


def attachments_of(call: ModelCall) -> list[dict[str, str]]:
    """The case's files as JSON, for an application in another process."""
    return [
        {"name": file.name, "mediaType": file.media_type, "data": file.base64}
        for file in call.attachments
    ]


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
    """The conversation that this call continues. Each sample of a case has its own."""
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


class CacheUse(NamedTuple):
    """So many of a call's input tokens were read from Anthropic's cache, or written to it."""

    read: int = 0
    written: int = 0
    written_for_an_hour: int = 0
    """These are among the `written`."""


@dataclass(frozen=True)
class ServiceReply(Reply):
    """A chat service's reply, with the reasoning that the service wants back later."""

    reasoning: Any = field(default=None, kw_only=True)
    cache_use: CacheUse | None = field(default=None, kw_only=True)


class TransientFault(NoMeasurement):
    """A failed call that is worth repeating."""

    def __init__(
        self, message: str, kind: FaultKind = "other", retry_after: float | None = None
    ) -> None:
        super().__init__(message, retryable=True)
        self.kind = kind
        self.retry_after = retry_after


class TimedOut(TransientFault):
    """A call that we gave up on. The service may bill it, but never says how much."""


class DiscardedReply(TransientFault):
    """A reply that is paid for, but is no answer. Another try may give one."""

    def __init__(self, message: str, reply: Reply) -> None:
        super().__init__(message)
        self.reply = reply


class UnfinishedReply(NoMeasurement):
    """A reply that is paid for, and ended for a reason that we do not know as a proper end."""

    def __init__(self, reason: str, reply: Reply, *, can_be_listed: bool = False) -> None:
        message = (
            f"The model stopped with {reason!r}, so its answer may not be whole. It is neither "
            "scored nor recorded. Look the reason up in the service's documentation."
        )
        if can_be_listed:
            message += " If it means a whole answer, list it in model.normal_finish_reasons."
        super().__init__(message)
        self.reply = reply


class MustStartOver(NoMeasurement):
    """A live call builds on replayed ones, which its service never saw or may have forgotten."""

    def __init__(self) -> None:
        super().__init__("A live call builds on replayed ones. Use --genesis-mode refresh.")


class Rejected(NoMeasurement):
    """The service would not take this call. If it says so to every call, the run stops."""


def oversized_reply() -> NoMeasurement:
    """The error for a reply that is larger than we read."""
    return NoMeasurement("The reply is over the limit of 10 MB. Set a token limit in model.params.")
