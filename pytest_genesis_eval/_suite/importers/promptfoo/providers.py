"""Turns promptfoo's providers into `[model]` tables."""

import re
from typing import Any, NamedTuple

from ..draft import Draft

ModelTable = dict[str, Any]
"""A table of genesis.toml that names a model, such as `[model]` or `[judge]`."""

_SERVICES: dict[str, ModelTable] = {
    "openai": {"provider": "openai"},
    "anthropic": {"provider": "anthropic"},
    "ollama": {"provider": "openai", "base_url": "http://localhost:11434/v1"},
    "openrouter": {
        "provider": "openai",
        "base_url": "https://openrouter.ai/api/v1",
        "api_key_env": "OPENROUTER_API_KEY",
    },
}
# This matches `openai:gpt-4.1` and `openai:chat:gpt-4.1`, but no id of an API other than chat.
_CHAT_MODEL_ID = re.compile(
    r"(?P<service>\w+):(?:chat:|messages:)?"
    r"(?!(?:completion|embeddings?|assistant|image|responses):)"
    r"(?P<model>.+)"
)
# These options of promptfoo's are settings of ours, under other names.
_SETTINGS = {"apiBaseUrl": "base_url", "apiKeyEnvar": "api_key_env"}
# These options are passed on to the model as they are.
_PARAMS = {
    "temperature",
    "top_p",
    "top_k",
    "seed",
    "stop",
    "max_tokens",
    "max_completion_tokens",
    "frequency_penalty",
    "presence_penalty",
    "reasoning_effort",
    "response_format",
    "thinking",
    "tools",
}


class ImportedModel(NamedTuple):
    """A provider's table, and a name that tells it from the config's other providers."""

    name: str
    table: ModelTable


def _table_for(provider_id: str) -> ModelTable | None:
    if provider_id == "echo":
        return {"provider": "echo"}
    match = _CHAT_MODEL_ID.fullmatch(provider_id)
    if match is None or match["service"] not in _SERVICES:
        return None
    return _SERVICES[match["service"]] | {"name": match["model"]}


def _add_options(
    table: ModelTable, options: dict[str, Any], provider_id: str, draft: Draft
) -> None:
    for key, value in options.items():
        if key in _SETTINGS and provider_id != "echo":
            table[_SETTINGS[key]] = value
        elif key in _PARAMS and value is not None and "file://" not in str(value):
            table.setdefault("params", {})[key] = value
        else:
            draft.note(f"The option {key!r} of {provider_id} is left out.")


def import_provider(provider: Any, draft: Draft) -> ImportedModel | None:
    """Return a provider as a model of ours. If we have no such provider, note it and give None."""
    entry = provider if isinstance(provider, dict) else {"id": provider}
    # A provider may also be written as `{its id: its options}`.
    first_key = next(iter(entry))
    provider_id = str(entry.get("id", first_key))
    table = _table_for(provider_id)
    if table is None:
        service = provider_id.partition(":")[0]  # the rest may be a URL with a key
        draft.note(f"The provider {service!r} is left out. `http` or `python` may take its place.")
        return None

    _add_options(table, entry.get("config") or {}, provider_id, draft)
    for key in entry.keys() - {"id", "label", "config"}:
        draft.note(f"The key {key!r} of {provider_id} is left out.")
    label = entry.get("label") or table.get("name", provider_id)
    # The space keeps this name from using up that of the variant which is named after it.
    name = draft.unique(f" {label}").strip()
    return ImportedModel(name, table)
