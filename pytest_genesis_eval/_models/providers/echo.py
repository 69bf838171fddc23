"""No model at all, for trying a suite's templates and checks."""

from typing import Any

from ..call import ModelCall, Reply
from ..provider import Provider


class Echo(Provider):
    """This provider needs no model. It answers with the last message that it was sent."""

    def identity(self) -> dict[str, Any]:
        """Nothing but the call shapes its answers."""
        return {}

    async def complete(self, call: ModelCall) -> Reply:
        """Gives the last message back."""
        messages = call.chat.messages
        return Reply(messages[-1].content if messages else "")


PROVIDER = Echo
