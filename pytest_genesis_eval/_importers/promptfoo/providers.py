"""Turns promptfoo's providers into `[model]` tables."""

import re
from typing import Any, NamedTuple

from ..._util.jsondata import dump
from ..draft import Draft
from .services import SERVICES, Params, Rules
from .source import Source
from .unsupported import Unsupported

ModelTable = dict[str, Any]
"""A table of genesis.toml that names a model, such as `[model]` or `[judge]`."""

# This matches `openai:gpt-4.1` and `openai:chat`, but no id of an API that is not for chats.
_CHAT_MODEL_ID = re.compile(
    r"(?P<gateway>adaline:)?(?P<service>\w+)"
    r"(?::(?P<api>chat|messages|responses)(?=:|$))?+"
    r"(?!:(?:completion|embeddings?|assistant|image|video|realtime|live|moderation|transcription"
    r"|speech|tts|agents|foundry-agent|chatkit|codex[\w-]*|claude-agent-sdk|claude-code)(?::|$))"
    r"(?::(?P<model>.*))?"
)
_OTHER_NAMES = {"azureopenai": "azure", "palm": "google"}
_VARIABLE = re.compile(r"\{\{\s*env\.(\w+)\s*\}\}")
_AZURE_VERSION = "2024-12-01-preview"
# These options are passed on to the model as they are.
_PARAMS = {
    "temperature",
    "top_p",
    "top_k",
    "seed",
    "stop",
    "stop_sequences",
    "max_tokens",
    "max_completion_tokens",
    "frequency_penalty",
    "presence_penalty",
    "reasoning_effort",
    "response_format",
    "thinking",
    "tools",
    "tool_choice",
    "parallel_tool_calls",
}
# Google's, Ollama's and the Responses API's options have these names in chat completions.
_RENAMED_PARAMS = {
    "maxOutputTokens": "max_tokens",
    "num_predict": "max_tokens",
    "max_output_tokens": "max_completion_tokens",
    "topP": "top_p",
    "stopSequences": "stop",
}


class ImportedModel(NamedTuple):
    """A provider's table, and a name that tells it from the config's other providers."""

    name: str
    table: ModelTable


def _entry_of(provider: Any) -> dict[str, Any]:
    """Returns a provider as `{id, label, config}`, from any of the ways to write one."""
    if not isinstance(provider, dict):
        return {"id": provider}
    if "id" in provider:
        return provider
    provider_id, entry = next(iter(provider.items()))
    if not isinstance(entry, dict):
        return {"id": provider_id}
    # Under a key, an `id` only names the provider.
    return {"label": entry.get("id"), **entry, "id": provider_id}


def _base_url(service: str, model: str, options: Params) -> str | None:
    """Takes the options that say where the service is, and returns its address for us."""
    url, host = options.pop("apiBaseUrl", None), options.pop("apiHost", None)
    if service == "azure":
        root = url or host or "${AZURE_API_HOST}"
        if "://" not in root and not (url and _VARIABLE.match(url)):
            root = f"https://{root}"
        version = options.pop("apiVersion", _AZURE_VERSION)
        url = f"{root.rstrip('/')}/openai/deployments/{model}?api-version={version}"
    elif service == "google" and (url or host):
        url = (url or f"https://{host}").rstrip("/") + "/v1beta/openai"
    elif host and not url:
        url = f"https://{host}/v1"
    return _VARIABLE.sub(r"${\1}", url) if url else SERVICES[service].base_url


def _key_variable(service: str, options: Params) -> str | None:
    """Takes the options that name the key's variable. A key itself stays, to be left out."""
    in_key = _VARIABLE.fullmatch(str(options.get("apiKey")))
    if in_key:
        del options["apiKey"]
        return in_key[1]
    return options.pop("apiKeyEnvar", None) or SERVICES[service].api_key_env


def _params(options: Params, rules: Rules, provider_id: str, source: Source) -> Params:
    """Returns what promptfoo would send under these options, and notes each that is left out."""
    defaults = {} if options.pop("omitDefaults", False) else rules.defaults
    passed_through = options.pop("passthrough", None) or {}
    options.update(options.pop("generationConfig", None) or {})
    params = {}
    for key, value in (options | passed_through).items():
        name = _RENAMED_PARAMS.get(key, key)
        if key in rules.unsent and key not in passed_through:
            source.note(f"promptfoo does not send {key!r} to {provider_id}, so it is left out.")
            continue
        try:
            if name not in _PARAMS and key not in passed_through:
                raise Unsupported(key)
            params[name] = _plain(source.with_files(value))
        except Unsupported:
            source.note(f"The option {key!r} of {provider_id} is left out.")

    added = {key: value for key, value in defaults.items() if key not in params}
    if "max_completion_tokens" in params:
        added.pop("max_tokens", None)  # A service refuses the two together.
    if added:
        source.note(f"{provider_id} has promptfoo's defaults in its params: {dump(added)}.")
    return params | added


def _plain(value: Any) -> Any:
    """Returns an option's value, or raises Unsupported for a null or a template."""
    if value is None or (isinstance(value, str) and "{{" in value):
        raise Unsupported("a value that genesis.toml cannot hold")
    return value


def _table(provider_id: str, options: Params, source: Source) -> ModelTable | None:
    match = _CHAT_MODEL_ID.fullmatch(provider_id)
    if match is None:
        return None
    service = _OTHER_NAMES.get(match["service"], match["service"])
    model = match["model"] or options.pop("model", None)
    if service not in SERVICES or not model:
        return None
    if options.get("model") == model:
        del options["model"]
    if match["gateway"] or match["api"] == "responses" or service in ("google", "ollama"):
        source.note(f"{provider_id} is reached through another API than promptfoo uses for it.")

    rules = Rules({}) if match["gateway"] else SERVICES[service].rules(model, options)
    for key in ("isReasoningModel", "o1"):  # They have chosen the rules.
        options.pop(key, None)
    table = {
        "provider": SERVICES[service].provider,
        "name": model,
        "base_url": _base_url(service, model, options),
        "api_key_env": _key_variable(service, options),
        "params": _params(options, rules, provider_id, source),
    }
    if table["base_url"] and not table["api_key_env"] and service != "ollama":
        source.note(f"The server of {provider_id} gets a key only if you add api_key_env.")
    return {key: value for key, value in table.items() if value}


def import_provider(provider: Any, source: Source, draft: Draft) -> ImportedModel | None:
    """Return a provider as a model of ours. If we have no such provider, note it and give None."""
    entry = _entry_of(provider)
    provider_id = str(entry["id"])
    options = dict(entry.get("config") or {})
    table: ModelTable | None
    if provider_id == "echo":
        table = {"provider": "echo"}
        params = _params(options, Rules({}), provider_id, source)
        if params:
            table["params"] = params
    else:
        table = _table(provider_id, options, source)
    if table is None:
        service = provider_id.partition(":")[0]  # the rest may be a URL with a key
        draft.note(f"The provider {service!r} is left out. `http` or `python` may take its place.")
        return None

    for key in sorted(entry.keys() - {"id", "label", "config"}):
        draft.note(f"The key {key!r} of {provider_id} is left out.")
    label = entry.get("label") or table.get("name", provider_id)
    # The space keeps this name from using up that of the variant which is named after it.
    name = draft.unique(f" {label}").strip()
    return ImportedModel(name, table)
