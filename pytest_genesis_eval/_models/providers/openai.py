"""Chat completions: OpenAI and every compatible server."""

from typing import Any
from urllib.parse import urlsplit

from ..._util.errors import NoMeasurement
from ..._util.jsondata import dump, is_number
from ..attachments import Attachment
from ..request import Reply, Request
from ..wire.chat import is_chat_type, openai_messages
from ..wire.structured import fits_openai_strict
from ..wire.transport import HttpProvider, count, error_of

_NO_QUOTA = ("insufficient_quota", "credit_balance_exhausted", "billing_not_active")


class _Filtered(NoMeasurement):
    """Azure's way to refuse a prompt: an answer, though it comes as an error."""


class OpenAI(HttpProvider):
    default_url = "https://api.openai.com/v1"
    default_key = "OPENAI_API_KEY"
    takes_tools = True

    def takes(self, attachment: Attachment) -> bool:
        return is_chat_type(attachment)

    def own_headers(self) -> dict[str, str]:
        url = urlsplit(self.base_url)
        azure = (url.hostname or "").endswith(".azure.com") or "api-version=" in url.query
        key = self.api_key()
        is_entra_token = key and key.startswith("eyJ")
        return {"api-key": key} if azure and key and not is_entra_token else super().own_headers()

    def lasting_fault(self, status: int, error: dict[str, Any]) -> str | None:
        code = str(error.get("code"))
        if code == "content_filter":
            raise _Filtered(str(error.get("message")))
        if code in _NO_QUOTA or error.get("type") in _NO_QUOTA or "spend_limit_exceeded" in code:
            return "The account's quota is used up. Raise it, then run again."
        if code in ("unsupported_parameter", "unsupported_value"):
            return f"Change or remove {error.get('param')!r} in model.params."
        if code == "model_not_found":
            return "Check model.name."
        if status == 404:
            return "Check model.name, and model.base_url, which usually ends in /v1."
        return super().lasting_fault(status, error)

    async def complete(self, request: Request) -> Reply:
        body = {
            **request.params,
            "model": request.model,
            "messages": [*openai_messages(request)],
        }
        if request.tools:
            body["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
        if request.schema is not None:
            strict = fits_openai_strict(request.schema)
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "answer", "schema": request.schema, "strict": strict},
            }
        try:
            answer = await self.request_json("POST", self.endpoint("/chat/completions"), body)
        except _Filtered as refusal:
            return Reply(str(refusal), finish="refusal")
        with self.reading(answer):
            return self._reply(answer)

    def _reply(self, answer: Any) -> Reply:
        choice = answer if answer.get("error") else answer["choices"][0]
        if choice.get("error") or choice.get("finish_reason") == "error":  # OpenRouter, under 200
            code = error_of(choice).get("code")
            raise self.fault(code if isinstance(code, int) else 502, choice)
        message, reason, usage = choice["message"], choice.get("finish_reason"), answer.get("usage")
        refused = message.get("refusal") or reason == "content_filter"
        content = message.get("refusal") or message.get("content") or ""
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part["type"] == "text")
        cost = (usage or {}).get("cost")
        return Reply(
            content,
            input_tokens=count(usage, "prompt_tokens"),
            output_tokens=count(usage, "completion_tokens"),
            total_tokens=count(usage, "total_tokens"),
            tool_calls=[call["function"] for call in message.get("tool_calls") or ()],
            cost=cost if is_number(cost) else None,
            finish="refusal" if refused else "length" if reason == "length" else "stop",
        )


class Embeddings(OpenAI):
    """Answers with the vector of each message, as JSON."""

    async def complete(self, request: Request) -> Reply:
        texts = [turn["content"] for turn in request.messages]
        body = {**request.params, "model": request.model, "input": texts}
        answer = await self.request_json("POST", self.endpoint("/embeddings"), body)
        with self.reading(answer):
            rows = sorted(answer["data"], key=lambda row: row.get("index", 0))
            # Five digits halve a recording, and move no cosine that a threshold could see.
            vectors = [[float(f"{number:.5g}") for number in row["embedding"]] for row in rows]
            if (
                len(vectors) != len(texts)
                or len({*map(len, vectors)}) > 1
                or not all(map(any, vectors))
            ):
                raise ValueError
            tokens = count(answer.get("usage"), "prompt_tokens")
            return Reply(dump(vectors), input_tokens=tokens, output_tokens=tokens and 0)
