"""What goes to a provider and what comes back."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from .._util.errors import NoMeasurement
from .._util.jsondata import dump
from .attachments import Attachment
from .request import Reply, Request

if TYPE_CHECKING:
    from .settings import ModelSettings

MAX_REPLY_BYTES = 10 * 1024 * 1024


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

    @property
    def keeps_conversation(self) -> bool:
        return self.settings.app == "chat"

    @property
    def lacks_address(self) -> bool:
        return "${" in getattr(self, "base_url", "") and not self.settings.recording_id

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
