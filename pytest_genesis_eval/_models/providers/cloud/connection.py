"""Makes requests to one model through Pydantic AI, with the SDK's own retries off."""

import os
import sys
from dataclasses import replace
from typing import Any

from pydantic_ai import exceptions
from pydantic_ai import messages as ai
from pydantic_ai.direct import model_request
from pydantic_ai.models import Model, ModelRequestParameters, infer_model
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.providers import Provider, infer_provider_class
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from ...._util.errors import NoMeasurement, suggest
from ...call import (
    Finish,
    ModelCall,
    Rejected,
    Reply,
    ServiceReply,
    TransientFault,
    UnfinishedReply,
)
from ...messages import ToolError
from ...wire.chat import OutgoingMessage, outgoing_messages
from ...wire.responses import excerpt, may_pass_later
from ...wire.structured import check_can_be_closed
from .settings import CloudSettings

_CONNECT_SECONDS = 10
_MOST_CONNECTIONS = 64
# Bedrock's retries are a setting of its client, and xAI's cannot be set.
_WITHOUT_MAX_RETRIES = ("bedrock", "xai")
_FINISH: dict[str | None, Finish] = {
    "stop": "stop",
    "tool_call": "stop",
    "length": "length",
    "content_filter": "refusal",
}
_WANTED_BACK = {"kind", "parts", "model_name", "provider_name"}
_CHECK_CREDENTIALS = "Check the service's credentials, and that they may use this model."
_REMEDY_BY_LASTING_ERROR = {
    exceptions.ModelQuotaExceededError: "The account's quota is used up. Raise it, then run again.",
    exceptions.ModelAuthenticationError: _CHECK_CREDENTIALS,
    exceptions.ModelNotFoundError: "Check model.name, and the region.",
}
_PASSING_ERRORS = (
    exceptions.ModelUnavailableError,
    exceptions.ModelServerError,
    exceptions.ModelEmptyResponseError,
)


class Connection:
    """Holds the model, and with it the client of the service's SDK."""

    def __init__(self, settings: CloudSettings, key: str | None) -> None:
        self._settings = settings
        self._model = _build_model(settings, key)
        self._request_settings = _request_settings(settings, self._model)
        self._closes_objects = type(self._model).__name__ != "GoogleModel"

    async def open(self) -> None:
        """Gets the client ready."""
        await self._model.__aenter__()

    async def close(self) -> None:
        """Closes the client's connections."""
        await self._model.__aexit__(None, None, None)

    async def ask(self, call: ModelCall) -> Reply:
        """Makes one request, and sorts its failure."""
        parameters = self._parameters(call)
        try:
            response = await model_request(
                self._model,
                _chat_of(call),
                model_settings=self._request_settings,
                model_request_parameters=parameters,
                instrument=False,
            )
        except exceptions.ContentFilterError as refusal:
            return ServiceReply(refusal.message, finish="refusal")
        except Exception as error:  # The SDKs' own errors come through too.
            raise _fault_of(error, self._settings.name) from None
        return _reply_of(response, self._settings.normal_finish_reasons)

    def _parameters(self, call: ModelCall) -> ModelRequestParameters:
        # A tool that is not strict keeps the meaning of its schema.
        tools = [
            ToolDefinition(
                name=tool["name"],
                description=tool["description"],
                parameters_json_schema=tool["parameters"],
                strict=False,
            )
            for tool in call.tools
        ]
        if call.schema is None:
            return ModelRequestParameters(function_tools=tools)
        if self._closes_objects:
            check_can_be_closed(call.schema)
        return ModelRequestParameters(
            function_tools=tools,
            output_mode="native",
            output_object=OutputObjectDefinition(call.schema, name="answer"),
            prompted_output_template=False,  # It would add words of its own to the prompt.
        )


def _build_model(settings: CloudSettings, key: str | None) -> Model:
    """Returns the model that the settings name."""
    if settings.service == "google-cloud" and settings.name_at_service.startswith("claude"):
        return _claude_on_vertex(settings, key)
    return infer_model(settings.name, lambda _: _provider(settings, key))


def _provider(settings: CloudSettings, key: str | None) -> Provider[Any]:
    options = {"base_url": settings.base_url, "api_key": key}
    if settings.service == "bedrock":
        options = {"bedrock_client": _bedrock_client(settings)}
    given = {name: value for name, value in options.items() if value is not None}
    return infer_provider_class(settings.service)(**given)


def _bedrock_client(settings: CloudSettings) -> Any:
    import boto3
    from botocore.config import Config

    config = Config(
        retries={"total_max_attempts": 1},
        connect_timeout=_CONNECT_SECONDS,
        read_timeout=settings.timeout,
        max_pool_connections=_MOST_CONNECTIONS,
    )
    session = boto3.Session(region_name=os.environ.get("AWS_REGION") or None)
    return session.client("bedrock-runtime", endpoint_url=settings.base_url, config=config)


def _claude_on_vertex(settings: CloudSettings, access_token: str | None) -> Model:
    """Vertex serves Claude through Anthropic's API, and not through Gemini's."""
    from anthropic import AsyncAnthropicVertex
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    options: dict[str, Any] = {"region": os.environ.get("GOOGLE_CLOUD_LOCATION") or "global"}
    if project := os.environ.get("GOOGLE_CLOUD_PROJECT"):
        options["project_id"] = project
    client = AsyncAnthropicVertex(base_url=settings.base_url, access_token=access_token, **options)
    provider = AnthropicProvider(anthropic_client=client)
    return AnthropicModel(settings.name_at_service, provider=provider)


def _request_settings(settings: CloudSettings, model: Model) -> Any:
    """Returns `params` for the model, which would pass over a key that it does not know."""
    known = _setting_names(model)
    unknown = sorted(settings.params.keys() - known)
    if unknown:
        advice = suggest(unknown[0], sorted(known))
        message = f"{settings.name} has no {unknown[0]!r} in its params. {advice}"
        raise NoMeasurement(message, stops_run=True)
    if settings.service in _WITHOUT_MAX_RETRIES:
        return settings.params
    return settings.params | {"max_retries": 0}


def _setting_names(model: Model) -> set[str]:
    """A model's module has the type of its settings, such as `BedrockModelSettings`."""
    names = set(ModelSettings.__annotations__)
    for model_class in type(model).__mro__:
        for name, value in vars(sys.modules[model_class.__module__]).items():
            if name.endswith("ModelSettings"):
                names.update(getattr(value, "__annotations__", ()))
    return names


def _chat_of(call: ModelCall) -> list[ai.ModelMessage]:
    """Returns the call's messages. All that stands between two answers makes one request."""
    chat: list[ai.ModelMessage] = []
    tool_names: dict[str, str] = {}
    for outgoing in outgoing_messages(call):
        if outgoing.message.role == "assistant":
            tool_names.update({one.id: one.name for one in outgoing.calls})
            chat.append(_response(outgoing))
            continue
        part = _request_part(outgoing, tool_names)
        if chat and isinstance(chat[-1], ai.ModelRequest):
            chat[-1] = replace(chat[-1], parts=[*chat[-1].parts, part])
        else:
            chat.append(ai.ModelRequest([part]))
    return chat


def _request_part(outgoing: OutgoingMessage, tool_names: dict[str, str]) -> ai.ModelRequestPart:
    text = outgoing.message.content
    if outgoing.message.role == "system":
        return ai.SystemPromptPart(text)
    if call_id := outgoing.answered_call_id:
        result = ai.ToolReturnPart(tool_names[call_id], text, call_id)
        if isinstance(outgoing.message, ToolError):
            result.outcome = "failed"
        return result
    files = [ai.BinaryContent(file.data, media_type=file.media_type) for file in outgoing.files]
    return ai.UserPromptPart([*files, text] if files else text)


def _response(outgoing: OutgoingMessage) -> ai.ModelMessage:
    if outgoing.reasoning and outgoing.calls:  # Services want signed reasoning back unchanged.
        return ai.ModelMessagesTypeAdapter.validate_python([outgoing.reasoning])[0]
    text = outgoing.message.content
    parts: list[ai.ModelResponsePart] = [ai.TextPart(text)] if text.strip() else []
    parts += [ai.ToolCallPart(call.name, call.arguments, call.id) for call in outgoing.calls]
    return ai.ModelResponse(parts)


def _wanted_back(response: ai.ModelResponse) -> dict[str, Any]:
    [written] = ai.ModelMessagesTypeAdapter.dump_python([response], mode="json", exclude_none=True)
    return {key: value for key, value in written.items() if key in _WANTED_BACK}


def _reply_of(response: ai.ModelResponse, normal_reasons: list[str]) -> Reply:
    """Reads a response. One that is not known to have ended properly raises UnfinishedReply."""
    usage = response.usage
    has_usage = usage.input_tokens > 0  # Where the service gives none, the counts are 0.
    calls = [
        {"id": call.tool_call_id, "name": call.tool_name, "arguments": call.args}
        for call in response.tool_calls
    ]
    reply = ServiceReply(
        "".join(part.content for part in response.parts if isinstance(part, ai.TextPart)),
        tool_calls=calls,
        reasoning=_wanted_back(response) if calls else None,
        input_tokens=usage.input_tokens if has_usage else None,
        cached_input_tokens=usage.cache_read_tokens,
        output_tokens=usage.output_tokens if has_usage else None,
    )
    reason = (response.provider_details or {}).get("finish_reason", response.finish_reason)
    if response.state != "complete":
        raise UnfinishedReply(excerpt(reason), reply)
    lacks_its_call = response.finish_reason == "tool_call" and not calls
    finish = None if lacks_its_call else _FINISH.get(response.finish_reason)
    if finish is None and reason not in normal_reasons:
        raise UnfinishedReply(excerpt(reason), reply, can_be_listed=reason is not None)
    return replace(reply, finish=finish or "stop")


def _fault_of(error: Exception, model: str) -> NoMeasurement:
    """Returns the fault for a failed request: it stops the run, is repeated, or fails one case."""
    message = f"{model}: {excerpt(error) or type(error).__name__}"
    for kind, remedy in _REMEDY_BY_LASTING_ERROR.items():
        if isinstance(error, kind):
            return NoMeasurement(f"{message}\n{remedy}", stops_run=True)
    if isinstance(error, exceptions.ModelRateLimitError):
        return TransientFault(message, "throttled", error.retry_after)
    if isinstance(error, exceptions.ModelConnectionError):
        return TransientFault(message, "unreachable" if error.phase == "connect" else "other")
    if isinstance(error, _PASSING_ERRORS):
        return TransientFault(message, "other", error.retry_after)
    if isinstance(error, exceptions.ModelHTTPError) and may_pass_later(error.status_code):
        return TransientFault(message, "other", error.retry_after)
    return Rejected(f"{message}\nCheck the case's input, the [model] table and the credentials.")
