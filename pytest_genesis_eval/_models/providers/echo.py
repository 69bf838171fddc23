"""No model: the answer is the last message. For trying a suite's templates and checks."""

from typing import Any

from ..provider import Provider
from ..request import Reply, Request


class Echo(Provider):
    def identity(self) -> dict[str, Any]:
        return {}

    async def complete(self, request: Request) -> Reply:
        return Reply(request.messages[-1]["content"] if request.messages else "")
