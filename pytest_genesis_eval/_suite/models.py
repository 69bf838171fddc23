"""A suite's models: the one under test, the judge and the embeddings."""

from pathlib import Path

from .._models.caller import Model
from .._models.providers import create_provider
from .._util.errors import InputError
from .settings import Settings


def create_models(settings: Settings, folders: tuple[Path, Path]) -> dict[str, Model]:
    providers = {"model": create_provider(settings.model, folders)}
    prompt, tested = settings.prompt, providers["model"]
    if (prompt.system or prompt.user or prompt.examples) and not tested.takes_messages:
        raise InputError(
            "[prompt] would never reach the model: this service keeps its own prompt. "
            'Remove it; or, for `http`, send "{{ messages }}" in model.body.'
        )
    if prompt.tools and not tested.takes_tools:
        raise InputError("prompt.tools needs the provider openai, anthropic or python.")
    if settings.judge:
        providers["judge"] = create_provider(settings.judge, folders)
    if settings.embeddings:
        from .._models.providers.openai import Embeddings

        providers["embeddings"] = Embeddings(settings.embeddings, folders)
    return {role: Model(provider, provider.identity()) for role, provider in providers.items()}


def serving_models(settings: Settings, folders: tuple[Path, Path]) -> dict[str, Model]:
    """The model and its fallbacks, by name."""
    models: dict[str, Model] = {}
    for model in (settings.model, *settings.fallbacks):
        # The same model may stand twice, at two addresses.
        name = model.label + f"#{len(models) + 1}" * (model.label in models)
        models[name] = create_models(settings.model_copy(update={"model": model}), folders)["model"]
    return models
