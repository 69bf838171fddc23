"""Chat completions: OpenAI and every compatible server."""

from typing import Any
from urllib.parse import urlsplit

from .contract import Reply, Request
from .transport import HttpProvider, count

_DEFAULT_URL = "https://api.openai.com/v1"
_NO_QUOTA = ("insufficient_quota", "credit_balance_exhausted", "billing_not_active")


class OpenAI(HttpProvider):
    @property
    def _base(self) -> str:
        return (self.settings.base_url or _DEFAULT_URL).rstrip("/")

    def identity(self) -> dict[str, Any]:
        return {"url": self.settings.recording_id or self._base}

    def prepare(self) -> None:
        base = urlsplit(self._base)
        self.url = base._replace(path=f"{base.path.rstrip('/')}/chat/completions").geturl()
        self.headers = {}
        # OpenAI's key goes to another server only when the suite says so.
        variable = self.settings.api_key_env or ("OPENAI_API_KEY" * (self._base == _DEFAULT_URL))
        remote = base.hostname not in ("localhost", "127.0.0.1", "::1")
        if variable and (key := self.key(variable, required=remote)):
            self.headers["Authorization"] = f"Bearer {key}"

    def lasting_fault(self, status: int, error: dict[str, Any]) -> str | None:
        code = str(error.get("code"))
        if code in _NO_QUOTA or error.get("type") in _NO_QUOTA or "spend_limit_exceeded" in code:
            return "The account's quota is used up. Raise it, then run again."
        if code in ("unsupported_parameter", "unsupported_value"):
            return f"Change or remove {error.get('param')!r} in model.params."
        if code == "model_not_found":
            return "Check model.name."
        return super().lasting_fault(status, error)

    async def complete(self, request: Request) -> Reply:
        body = {**request.params, "model": request.model, "messages": request.messages}
        answer = await self.request_json("POST", self.url, body)
        try:
            return self._reply(answer)
        except (LookupError, TypeError, AttributeError):
            raise self.unexpected(answer) from None

    def _reply(self, answer: Any) -> Reply:
        choice = answer["choices"][0]
        message, reason, usage = choice["message"], choice.get("finish_reason"), answer.get("usage")
        refused = message.get("refusal") or reason == "content_filter"
        return Reply(
            message.get("refusal") or message.get("content") or "",
            input_tokens=count(usage, "prompt_tokens"),
            output_tokens=count(usage, "completion_tokens"),
            total_tokens=count(usage, "total_tokens"),
            finish="refusal" if refused else "length" if reason == "length" else "stop",
        )
