"""What the endpoints of OpenAI and of compatible servers share: the settings, key and faults."""

from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from ...call import TransientFault
from ...wire.chat import ChatProvider, ChatSettings
from ...wire.responses import error_of, excerpt, retry_after
from . import errors

Json = dict[str, Any]


class OpenAISettings(ChatSettings):
    """The keys of the `openai` provider."""

    api: Literal["chat", "responses"] = Field(
        default="chat",
        description="Requests use chat completions (`chat`) or the Responses API (`responses`).",
    )

    @property
    def token_limit_param(self) -> str:
        """The two APIs name the limit differently."""
        return "max_output_tokens" if self.api == "responses" else "max_tokens"

    @model_validator(mode="after")
    def _params_can_be_added_to(self) -> Self:
        if self.api == "responses":
            if not isinstance(self.params.get("text", {}), dict):
                raise ValueError('params.text must be a table, such as { verbosity = "low" }.')
            if not isinstance(self.params.get("tools", []), list):
                raise ValueError('params.tools must be a list, such as [{ type = "web_search" }].')
        return self


class OpenAIService(ChatProvider):
    """A server that takes OpenAI's requests."""

    settings: OpenAISettings
    settings_type = OpenAISettings
    default_url = "https://api.openai.com/v1"
    default_key_variable = "OPENAI_API_KEY"

    def own_headers(self) -> dict[str, str]:
        """The key, which Azure takes in a header of its own unless it is an Entra token."""
        url = urlsplit(self.base_url)
        is_azure = (url.hostname or "").endswith(".azure.com") or "api-version=" in url.query
        key = self.api_key()
        if is_azure and key and not key.startswith("eyJ"):
            return {"api-key": key}
        return super().own_headers()

    def lasting_fault(self, status: int, error: Json) -> str | None:
        """Also knows the services' own error codes."""
        return (
            errors.quota_remedy(error)
            or errors.request_remedy(status, error, self.settings.api)
            or super().lasting_fault(status, error)
        )

    def fault(self, status: int, body: Any, headers: Any = None) -> Exception:
        """Also knows the errors that mean something other than their status says."""
        error = error_of(body)
        if errors.is_an_answer(error):
            return errors.AnswerInError(error)
        if status == 402:
            wait = retry_after(headers) if headers else None
            if wait is not None or errors.awaits_calls_in_flight(error):
                said = excerpt(error.get("message") or body)
                return TransientFault(f"The service answered 402: {said}", "throttled", wait)
        fault = super().fault(status, body, headers)
        if isinstance(fault, TransientFault) and fault.retry_after is None:
            fault.retry_after = errors.retry_delay(error)
        return fault

    def check_for_error(self, part: Json) -> None:
        """Raises the error that a failed response, or OpenRouter, reports under the status 200."""
        if part.get("error") or part.get("finish_reason") == "error":
            raise self.fault(errors.status_of(error_of(part)), part)
