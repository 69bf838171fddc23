"""One call of a model, as any log has it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from ..draft import DraftMessage


@dataclass(slots=True)
class LoggedCall:
    """A log has this request, and perhaps its answer. Messages are as a case file holds them."""

    messages: list[DraftMessage]
    """These were sent, with any system prompt first. A log without texts leaves them empty."""
    answer: DraftMessage | None = None
    model: str | None = None
    tools: list[dict[str, Any]] = field(default_factory=list)
    """These were on offer, each with `name`, `description` and `parameters`."""
    params: dict[str, Any] = field(default_factory=dict)
    """These shaped the answer, such as `temperature`."""
    has_failed: bool = False
    rating: Literal["good", "bad"] | None = None
    """A person said this of the answer. A machine's score is no rating."""
    correction: Any = None
    """A person wrote this in the answer's place."""
    has_other_parts: bool = False
    """The request had an image or another part that is no text, and that `messages` lack."""
    doubt: str = ""
    """This says what may be misread in such calls, or why they have no messages."""
    is_retold: bool = False
    """It is known from a later call's history, so the log may have it once more."""
    inputs: dict[str, Any] = field(default_factory=dict)
    """Our own record has this `prompt`, `vars` and `currentConfig`, as a case names them. Where it
    kept no request, `messages` are only its history and its prompt."""

    @property
    def unsent(self) -> dict[str, Any]:
        """These are the inputs of our own record, if `messages` are not what was made of them."""
        is_bare = self.inputs and self.messages[-1]["content"] == self.inputs.get("prompt")
        return self.inputs if is_bare and self.messages[0]["role"] != "system" else {}
