"""A reply, with what is known of it beside its recording."""

from collections.abc import Sequence
from dataclasses import dataclass

from .prices import usable_cost
from .recording import Recording

EMBEDDINGS_REPLY = "(embeddings)"
"""A request for embeddings has this as its reply, in place of the vectors."""


@dataclass
class Answered:
    """A call's reply, whether it was replayed or live."""

    recording: Recording
    cost: float | None
    replayed: bool
    tool_results: Sequence[str | None] = ()
    """An application answered the reply's tool calls with these, as its next request shows."""
    requests: "Sequence[Answered] | None" = None
    """The reply is an application's, which made these requests. None where we did not look."""
    has_unseen: bool = False
    """The application made other requests too."""

    def __post_init__(self) -> None:
        self.cost = usable_cost(self.cost)

    @property
    def shows_every_request(self) -> bool:
        """It is an application's answer, and as far as we know we saw all that is behind it."""
        return bool(self.requests) and not self.has_unseen


def model_calls_among(requests: Sequence[Answered]) -> int:
    """Counts an application's requests, without those for embeddings."""
    return sum(1 for request in requests if request.recording.reply != EMBEDDINGS_REPLY)


def tool_results_among(requests: Sequence[Answered]) -> list[str]:
    """Returns the results that an application gave to the tool calls in these replies."""
    return [result for request in requests for result in request.tool_results if result is not None]
