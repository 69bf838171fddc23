"""The ways to reach a model: a module each, named as in `provider = "..."`.

A module names its class in `PROVIDER`, and in `EMBEDDINGS` if its service makes those too. It is
imported only when a suite names it.
"""

import pkgutil
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from ..._util.errors import suggest
from ..provider import Provider
from ..settings import ModelSettings


@cache
def provider_names() -> list[str]:
    """The names of all providers, found without importing any."""
    return sorted(module.name for module in pkgutil.iter_modules(__path__))


def provider_type(name: str) -> type[Provider]:
    """The class of the provider with this name."""
    found: type[Provider] = import_module(f".{name}", __name__).PROVIDER
    return found


def embeddings_type(name: str) -> type[Provider] | None:
    """The class that asks this provider's service for embeddings, if it has any."""
    return getattr(import_module(f".{name}", __name__), "EMBEDDINGS", None)


def create_provider(settings: ModelSettings, folders: tuple[Path, Path]) -> Provider:
    """The provider that these settings name. `folders` are the suite's and the project's."""
    return provider_type(settings.provider)(settings, folders)


def _belongs_to_some_provider(key: str) -> bool:
    return any(key in provider_type(name).settings_type.model_fields for name in provider_names())


def read_model_settings(table: Any) -> Any:
    """Reads a table as the settings of the provider that it names. Raises ValueError.

    Whatever names no provider is returned as it is, for pydantic to say what it lacks.
    """
    if not isinstance(table, dict):
        return table
    name = table.get("provider")
    if not isinstance(name, str):
        return {key: value for key, value in table.items() if key in ModelSettings.model_fields}
    if name not in provider_names():
        raise ValueError(f"unknown provider {name!r}. {suggest(name, provider_names())}")

    settings_type = provider_type(name).settings_type
    fields = settings_type.model_fields
    stray_keys = sorted(table.keys() - fields.keys())
    is_misspelt = not all(_belongs_to_some_provider(key) for key in stray_keys)
    if not is_misspelt:
        for key, field in fields.items():
            if field.is_required() and key not in table:
                raise ValueError(f"provider {name!r} needs {key!r}. Add it.")
        if stray_keys:
            raise ValueError(f"provider {name!r} does not use {stray_keys[0]!r}. Remove it.")
    return settings_type.model_validate(table)


AnyModelSettings = Annotated[SerializeAsAny[ModelSettings], BeforeValidator(read_model_settings)]
"""The type of a table that describes a model. Its value has the keys of its own provider."""
