"""promptfoo's providers, as `[model]` tables."""

import re
from typing import Any

from ..draft import Draft

_SERVICES: dict[str, dict[str, str]] = {
    "openai": {"provider": "openai"},
    "anthropic": {"provider": "anthropic"},
    "ollama": {"provider": "openai", "base_url": "http://localhost:11434/v1"},
    "openrouter": {
        "provider": "openai",
        "base_url": "https://openrouter.ai/api/v1",
        "api_key_env": "OPENROUTER_API_KEY",
    },
}
_ID = re.compile(
    r"(\w+):(?:chat:|messages:)?(?!(?:completion|embeddings?|assistant|image|responses):)(.+)"
)
_SETTINGS = {"apiBaseUrl": "base_url", "apiKeyEnvar": "api_key_env"}
_PARAMS = {
    *("temperature", "top_p", "top_k", "seed", "stop", "max_tokens", "max_completion_tokens"),
    *("frequency_penalty", "presence_penalty", "reasoning_effort", "response_format", "thinking"),
}


def import_provider(provider: Any, draft: Draft) -> tuple[str, dict[str, Any]] | None:
    """Its name and table; None, with a note, if we have no such provider."""
    entry = provider if isinstance(provider, dict) else {"id": provider}
    id = str(entry.get("id", next(iter(entry))))
    match = _ID.fullmatch(id)
    if id != "echo" and not (match and match[1] in _SERVICES):
        name = id.partition(":")[0]  # the rest may be a URL with a key
        draft.note(f"The provider {name!r} is left out. `http` or `python` may take its place.")
        return None
    model: dict[str, Any] = _SERVICES[match[1]] | {"name": match[2]} if match else {"provider": id}
    for key, value in (entry.get("config") or {}).items():
        if match and key in _SETTINGS:
            model[_SETTINGS[key]] = value
        elif key in _PARAMS and value is not None and "file://" not in str(value):
            model.setdefault("params", {})[key] = value
        else:
            draft.note(f"The option {key!r} of {id} is left out.")
    for key in entry.keys() - {"id", "label", "config"}:
        draft.note(f"The key {key!r} of {id} is left out.")
    return draft.unique(f" {entry.get('label') or model.get('name', id)}").strip(), model
