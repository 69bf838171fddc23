"""The ways in which a call can fail, sorted by what may cure them."""

from typing import Literal

from .._util.errors import NoMeasurement

MAX_REPLY_BYTES = 10 * 1024 * 1024
FaultKind = Literal["unreachable", "throttled", "other"]


class TransientFault(NoMeasurement):
    """A failed call that is worth repeating."""

    def __init__(
        self, message: str, kind: FaultKind = "other", retry_after: float | None = None
    ) -> None:
        super().__init__(message, retryable=True)
        self.kind = kind
        self.retry_after = retry_after


class Rejected(NoMeasurement):
    """The service would not take this call. If it says so to every call, the run stops."""


def oversized_reply() -> NoMeasurement:
    """The error for a reply that is larger than we read."""
    return NoMeasurement("The reply is over the limit of 10 MB. Set a token limit in model.params.")
