"""Chat completions, the Responses API and embeddings, from OpenAI and every compatible server."""

from dataclasses import replace
from typing import Any

from ...call import DiscardedReply, ModelCall, Reply, TransientFault, UnfinishedReply
from ...wire.openai_api import Unfinished, chat_usage, response_usage
from ...wire.responses import excerpt
from . import chat, responses
from .embeddings import Embeddings
from .errors import AnswerInError, reply_in
from .service import OpenAIService

# With these the server, not the model, broke the answer off: DeepSeek's, vLLM's and OpenAI's words.
_PASSING_REASONS = ("insufficient_system_resource", "abort", "failed", "cancelled")


class OpenAI(OpenAIService):
    """This provider asks a model through OpenAI's API, or any server that is compatible."""

    def identity(self) -> dict[str, Any] | None:
        """Also has the API, unless that is chat completions, whose keys have never named it."""
        identity = super().identity()
        if identity is None or self.settings.api == "chat":
            return identity
        return {**identity, "api": self.settings.api}

    async def complete(self, call: ModelCall) -> Reply:
        """Posts the chat, and reads the answer."""
        name, params = self.settings.name, self.settings.params
        if self.settings.api == "responses":
            path, body = "/responses", responses.request_body(call, name, params)
        else:
            path, body = "/chat/completions", chat.request_body(call, name, params, self.base_url)
        try:
            answer = await self.request_json("POST", self.endpoint(path), body)
        except AnswerInError as found:
            return reply_in(found.error, call)
        with self.reading(answer):
            return self._paid_reply(answer, call)

    def _paid_reply(self, answer: Any, call: ModelCall) -> Reply:
        """Reads the answer. What it used counts towards the budget even if it went wrong."""
        read_usage = response_usage if self.settings.api == "responses" else chat_usage
        usage = read_usage(answer.get("usage"))
        try:
            return self._reply(answer, call)
        except AnswerInError as found:
            return replace(reply_in(found.error, call), **usage)
        except Unfinished as unfinished:
            reason = excerpt(unfinished.reason)
            if reason not in _PASSING_REASONS:
                is_chat = self.settings.api == "chat"
                raise UnfinishedReply(reason, Reply("", **usage), can_be_listed=is_chat) from None
            message = f"The service broke the answer off: {reason}"
            raise DiscardedReply(message, Reply("", **usage)) from None
        except TransientFault as fault:
            if fault.kind == "throttled" or not answer.get("usage"):
                raise
            raise DiscardedReply(str(fault), Reply("", **usage)) from None

    def _reply(self, answer: Any, call: ModelCall) -> Reply:
        self.check_for_error(answer)
        if self.settings.api == "responses":
            return responses.read_reply(answer, call)
        self.check_for_error(answer["choices"][0])
        return chat.read_reply(answer, call, self.settings.normal_finish_reasons)


PROVIDER = OpenAI
EMBEDDINGS = Embeddings
