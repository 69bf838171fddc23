"""The ways in which a call can fail, sorted by what may cure them."""

from typing import Literal

from .._util.errors import NoMeasurement
from .request import Reply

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


class Rejected(NoMeasurement):
    """The service would not take this call. If it says so to every call, the run stops."""


def oversized_reply() -> NoMeasurement:
    """The error for a reply that is larger than we read."""
    return NoMeasurement("The reply is over the limit of 10 MB. Set a token limit in model.params.")
