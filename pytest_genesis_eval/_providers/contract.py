"""What goes to a provider and what comes back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from .._base.errors import NoMeasurement

if TYPE_CHECKING:
    from .._formats.settings import ModelSettings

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


def oversized_reply() -> NoMeasurement:
    return NoMeasurement("The reply is over the limit of 10 MB. Set a token limit in model.params.")


class Provider(ABC):
    """Creating one costs nothing: no key, network or model is needed before the first call."""

    keeps_own_time: ClassVar[bool] = False
    """Whether it queues calls itself, and so applies `model.timeout` itself."""

    def __init__(self, settings: "ModelSettings", folders: tuple[Path, Path]) -> None:
        self.settings = settings
        self.folders = folders
        """The suite's folder and the project's root."""

    @abstractmethod
    def identity(self) -> dict[str, Any] | None:
        """What shapes answers beside the request. None if we cannot know: then never replay."""

    def sent(self, request: Request) -> dict[str, Any]:
        """The parts of a request that reach the model."""
        return {"model": request.model, "params": request.params, "messages": request.messages}

    async def open(self) -> None:  # noqa: B027
        """Runs once, before the first live call and outside its time."""

    @abstractmethod
    async def complete(self, request: Request) -> Reply: ...

    async def close(self) -> None:  # noqa: B027
        """Runs once if `open` did."""
