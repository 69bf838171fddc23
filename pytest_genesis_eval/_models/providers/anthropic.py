"""Anthropic's Messages API."""

from typing import Any

from ..attachments import Attachment
from ..provider import TransientFault
from ..request import Finish, Reply, Request
from ..wire.chat import anthropic_messages, is_chat_type
from ..wire.structured import for_anthropic
from ..wire.transport import HttpProvider, count

# The newer version refuses `temperature`, which users expect to work. `headers` can choose it.
_VERSION = "2023-06-01"
_MAX_TOKENS = 4096  # the API has no default
_FINISH: dict[str, Finish] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
}
_INPUT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class Anthropic(HttpProvider):
    default_url = "https://api.anthropic.com/v1"
    default_key = "ANTHROPIC_API_KEY"
    takes_tools = True

    def takes(self, attachment: Attachment) -> bool:
        return is_chat_type(attachment)

    def own_headers(self) -> dict[str, str]:
        key = self.api_key()
        return {"anthropic-version": _VERSION} | ({"x-api-key": key} if key else {})

    def lasting_fault(self, status: int, error: dict[str, Any]) -> str | None:
        message = str(error.get("message")).lower()
        capped = status == 400 and any(w in message for w in ("usage limit", "credit balance"))
        if capped or "enforced_spend_limit_reached" in str(error.get("details")):
            return "The account's spending limit is reached. Raise it, then run again."
        return super().lasting_fault(status, error)

    async def complete(self, request: Request) -> Reply:
        body = {"max_tokens": _MAX_TOKENS, **request.params, "model": request.model}
        body["messages"] = anthropic_messages(request)
        if request.tools:
            body["tools"] = [
                {
                    "name": t["name"],
                    "description": t["description"],
                    "input_schema": t["parameters"],
                }
                for t in request.tools
            ]
        if system := [turn["content"] for turn in request.messages if turn["role"] == "system"]:
            body["system"] = "\n\n".join(system)
        if request.schema is not None:
            form = {"type": "json_schema", "schema": for_anthropic(request.schema)}
            body["output_config"] = body.get("output_config", {}) | {"format": form}
        path = "/messages" if self.base_url.endswith("/v1") else "/v1/messages"
        answer = await self.request_json("POST", self.endpoint(path), body)
        with self.reading(answer):
            return self._reply(answer)

    def _reply(self, answer: Any) -> Reply:
        reason, usage = answer.get("stop_reason"), answer.get("usage")
        if reason in ("schema_enforcement_failed", "pause_turn"):
            raise TransientFault(f"The model stopped without an answer: {reason}")
        inputs = [n for name in _INPUT_COUNTS if (n := count(usage, name)) is not None]
        return Reply(
            "".join(block["text"] for block in answer["content"] if block["type"] == "text"),
            input_tokens=sum(inputs) if inputs else None,
            output_tokens=count(usage, "output_tokens"),
            tool_calls=[
                {"name": block["name"], "arguments": block["input"]}
                for block in answer["content"]
                if block["type"] == "tool_use"
            ],
            finish=_FINISH.get(reason, "stop"),
        )
