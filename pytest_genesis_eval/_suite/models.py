"""A suite's models: the one under test, its fallbacks, the judge and the embeddings."""

from pathlib import Path

from .._models.caller import Model
from .._models.provider import Provider
from .._models.providers import create_provider, embeddings_type, provider_names, provider_type
from .._util.errors import InputError
from .settings import PromptSettings, Settings


def _check_prompt_reaches(provider: Provider, prompt: PromptSettings) -> None:
    has_messages = prompt.system or prompt.user or prompt.examples
    if has_messages and not provider.takes_messages:
        raise InputError(
            "[prompt] would never reach the model: this service keeps its own prompt. "
            'Remove it; or, for `http`, send "{{ messages }}" in model.body.'
        )
    if prompt.tools and not provider.takes_tools:
        *others, last = [name for name in provider_names() if provider_type(name).takes_tools]
        raise InputError(f"prompt.tools needs the provider {', '.join(others)} or {last}.")


def create_models(settings: Settings, folders: tuple[Path, Path]) -> dict[str, Model]:
    """The suite's models by their role: `model`, and any `judge` and `embeddings`."""
    providers = {"model": create_provider(settings.model, folders)}
    _check_prompt_reaches(providers["model"], settings.prompt)
    if settings.model.records_calls and (settings.prompt.tools or settings.agent.run_tool):
        raise InputError(
            "with model.record_calls the application runs its own tools. "
            "Remove prompt.tools and agent.run_tool."
        )
    if settings.judge:
        providers["judge"] = create_provider(settings.judge, folders)
    if settings.embeddings:
        create_embeddings = embeddings_type(settings.embeddings.provider)
        assert create_embeddings is not None  # the settings refuse any other provider
        providers["embeddings"] = create_embeddings(settings.embeddings, folders)
    return {role: Model(provider, provider.identity()) for role, provider in providers.items()}


def serving_models(settings: Settings, folders: tuple[Path, Path]) -> dict[str, Model]:
    """The models that may answer in production by name: the suite's own, and its fallbacks."""
    models: dict[str, Model] = {}
    for model_settings in (settings.model, *settings.fallbacks):
        name = model_settings.label
        if name in models:  # the same model may stand twice, at two addresses
            name = f"{name}#{len(models) + 1}"
        provider = create_provider(model_settings, folders)
        _check_prompt_reaches(provider, settings.prompt)
        models[name] = Model(provider, provider.identity())
    return models
