"""What goes to a provider and what comes back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from .._base.errors import NoMeasurement
from .._base.jsondata import dump
from .attachments import Attachment

if TYPE_CHECKING:
    from .._formats.model import ModelSettings

MAX_REPLY_BYTES = 10 * 1024 * 1024
Finish = Literal["stop", "length", "refusal"]


@dataclass(frozen=True, kw_only=True)
class Request:
    """One call, as a `python` target receives it."""

    prompt: str | None = None
    current_config: Any = None
    vars: dict[str, Any] = field(default_factory=dict)
    messages: list[dict[str, Any]] = field(default_factory=list)
    """The rendered chat; from the second attempt on, it ends with the correction."""
    attempt: int = 1
    model: str | None = None
    params: dict[str, Any] = field(default_factory=dict)
    case_id: str = ""
    attachments: list[Attachment] = field(default_factory=list)
    """Each has `name`, `media_type`, `data`, `base64` and `data_url`."""
    clients: Any = None
    """What `model.setup` yielded."""
    schema: Any = None
    """Set when `model.structured_output` sends it."""
    tools: list[dict[str, Any]] = field(default_factory=list)
    """Each has `name`, `description` and `parameters`."""
    conversation_id: str | None = None
    """The conversation that this call continues, where the service keeps one."""


@dataclass(frozen=True)
class Reply:
    """An answer with its usage. Leave what is unknown as None."""

    output: Any
    """Text, or parsed JSON."""
    input_tokens: int | None = field(default=None, kw_only=True)
    output_tokens: int | None = field(default=None, kw_only=True)
    total_tokens: int | None = field(default=None, kw_only=True)
    cost: float | None = field(default=None, kw_only=True)
    """In dollars."""
    finish: Finish = field(default="stop", kw_only=True)
    """`length` if a token limit cut the answer off."""
    duration: float | None = field(default=None, kw_only=True)
    """The model's own time in ms, where that is less than the call's."""
    conversation_id: str | None = field(default=None, kw_only=True)
    tool_calls: list[dict[str, Any]] = field(default_factory=list, kw_only=True)
    """Each has `name` and `arguments`."""
    context: Any = field(default=None, kw_only=True)
    """What the answer was based on, such as retrieved documents, as JSON data for the judge."""


class TransientFault(NoMeasurement):
    """A failed call that is worth repeating."""

    def __init__(
        self,
        message: str,
        kind: Literal["unreachable", "throttled", "other"] = "other",
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message, retryable=True)
        self.kind = kind
        self.retry_after = retry_after


class Rejected(NoMeasurement):
    """The service would not take this call. If it says so to every call, the run stops."""


def oversized_reply() -> NoMeasurement:
    return NoMeasurement("The reply is over the limit of 10 MB. Set a token limit in model.params.")


class Provider(ABC):
    """Creating one costs nothing: no key, network or model is needed before the first call."""

    keeps_own_time: ClassVar[bool] = False
    """Whether it queues calls itself, and so applies `model.timeout` itself."""
    one_process: ClassVar[bool] = False
    """Whether it is too heavy to load in several workers."""
    takes_tools: ClassVar[bool] = False
    takes_vars: ClassVar[bool] = False
    """Whether it gets a case's values themselves, and so needs no prompt."""

    @property
    def takes_messages(self) -> bool:
        """Whether what the `[prompt]` templates render reaches the model."""
        return True

    def __init__(self, settings: "ModelSettings", folders: tuple[Path, Path]) -> None:
        self.settings = settings
        self.folders = folders
        """The suite's folder and the project's root."""

    def takes(self, attachment: Attachment) -> bool:
        return False

    @abstractmethod
    def identity(self) -> dict[str, Any] | None:
        """What shapes answers beside the request. None if we cannot know: then never replay."""

    def sent(self, request: Request) -> dict[str, Any]:
        """The parts of a request that reach the model. JSON is text here: its order counts."""
        sent = {"model": request.model, "params": request.params, "messages": request.messages}
        if self.takes_vars:
            sent |= {"prompt": request.prompt, "vars": dump(request.vars)}
            sent |= {"currentConfig": dump(request.current_config)}
        more = {"schema": request.schema, "tools": request.tools or None}
        more["attachments"] = [[file.name, file.sha256] for file in request.attachments] or None
        return sent | {name: dump(value) for name, value in more.items() if value is not None}

    @property
    def priced_at(self) -> str | None:
        """The URL by which a price list knows this service."""
        return None

    async def open(self) -> None:  # noqa: B027
        """Runs once, before the first live call and outside its time."""

    @abstractmethod
    async def complete(self, request: Request) -> Reply: ...

    async def close(self) -> None:  # noqa: B027
        """Runs once if `open` did."""
