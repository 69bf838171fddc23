"""Chat completions, the Responses API and embeddings, from OpenAI and every compatible server."""

from typing import Any

from ...._util.errors import NoMeasurement
from ...call import ModelCall
from ...faults import Rejected, TransientFault
from ...request import Reply
from ...wire.openai_replies import Unfinished
from ...wire.responses import excerpt
from . import chat, responses
from .embeddings import Embeddings
from .errors import AnswerInError, reply_in
from .service import OpenAIService

# With these the server, not the model, broke the answer off: DeepSeek's, vLLM's and OpenAI's words.
_PASSING_REASONS = ("insufficient_system_resource", "abort", "failed", "cancelled")


def _fault_of(unfinished: Unfinished) -> NoMeasurement:
    reason = excerpt(unfinished.reason)
    if reason in _PASSING_REASONS:
        return TransientFault(f"The service broke the answer off: {reason}")
    return Rejected(
        f"The reply ended with {reason!r}, which is not known to mean a whole answer.\n"
        "Look that word up in the service's manual, and check model.params."
    )


class OpenAI(OpenAIService):
    """Asks a model through the API that `api` names."""

    def identity(self) -> dict[str, Any] | None:
        """Also has the API, unless that is chat completions, whose keys have never named it."""
        identity = super().identity()
        if identity is None or self.settings.api == "chat":
            return identity
        return {**identity, "api": self.settings.api}

    async def complete(self, call: ModelCall) -> Reply:
        """Posts the chat, and reads the answer."""
        ask = self._ask_responses if self.settings.api == "responses" else self._ask_chat
        try:
            return await ask(call)
        except AnswerInError as answer:
            return reply_in(answer.error, call)

    async def _ask_chat(self, call: ModelCall) -> Reply:
        body = chat.request_body(call, self.settings.name, self.settings.params, self.base_url)
        answer = await self.request_json("POST", self.endpoint("/chat/completions"), body)
        with self.reading(answer):
            self.check_for_error(answer)
            self.check_for_error(answer["choices"][0])
            try:
                return chat.read_reply(answer, call)
            except Unfinished as unfinished:
                raise _fault_of(unfinished) from None

    async def _ask_responses(self, call: ModelCall) -> Reply:
        body = responses.request_body(call, self.settings.name, self.settings.params)
        answer = await self.request_json("POST", self.endpoint("/responses"), body)
        with self.reading(answer):
            self.check_for_error(answer)
            try:
                return responses.read_reply(answer, call)
            except Unfinished as unfinished:
                raise _fault_of(unfinished) from None


PROVIDER = OpenAI
EMBEDDINGS = Embeddings
