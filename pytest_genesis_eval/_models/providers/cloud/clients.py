"""Builds Pydantic AI's model for a service, with the SDK's own retries off."""

import os
import sys
from typing import Any

from pydantic_ai.models import Model, infer_model
from pydantic_ai.providers import Provider, infer_provider_class
from pydantic_ai.settings import ModelSettings

from ...._util.errors import NoMeasurement, suggest
from .settings import CloudSettings

_CONNECT_SECONDS = 10
_MOST_CONNECTIONS = 64
# Bedrock's retries are a setting of its client, and xAI's cannot be set.
_WITHOUT_MAX_RETRIES = ("bedrock", "xai")


def build_model(settings: CloudSettings, key: str | None) -> Model:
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


def request_settings(settings: CloudSettings, model: Model) -> Any:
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
