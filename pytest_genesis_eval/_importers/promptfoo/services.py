"""The services that we can reach, and the parameters that promptfoo sends to each."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

Params = dict[str, Any]

_OPENAI_REASONING = re.compile(r"(^|/)(ft:)?(o[134]|gpt-[56])")
_AZURE_REASONING = re.compile(r"(^|-)(o[134]|gpt-[56])|deepseek[-_]r1|reasoning", re.IGNORECASE)
_GROQ_REASONING = re.compile(r"gpt-oss|qwen")
_CLAUDE_WITHOUT_SAMPLING = re.compile(r"claude-(opus-4-[78]|mythos|[a-z]+-([5-9]|[1-9]\d)\b)")


class Rules(NamedTuple):
    """What promptfoo does with the parameters of one model."""

    defaults: Params
    """It sends these unless the config has its own."""
    unsent: tuple[str, ...] = ()
    """It never sends these, since the model would refuse them."""


_CHAT_MODEL = Rules(
    {"temperature": 0, "max_tokens": 1024}, ("max_completion_tokens", "reasoning_effort")
)


def _openai(model: str, options: Params) -> Rules:
    if _OPENAI_REASONING.search(model):
        return Rules({}, ("temperature", "max_tokens"))
    return _CHAT_MODEL


def _azure(model: str, options: Params) -> Rules:
    is_said_to_reason = options.get("isReasoningModel") or options.get("o1")
    if is_said_to_reason or _AZURE_REASONING.search(model):
        most_tokens = options.get("max_tokens", 1024)
        defaults = {"max_completion_tokens": most_tokens, "reasoning_effort": "medium"}
        return Rules(defaults, ("temperature", "max_tokens"))
    return _CHAT_MODEL


def _groq(model: str, options: Params) -> Rules:
    return Rules({"temperature": 0}) if _GROQ_REASONING.search(model) else _CHAT_MODEL


def _anthropic(model: str, options: Params) -> Rules:
    if _CLAUDE_WITHOUT_SAMPLING.search(model):
        return Rules({}, ("temperature", "top_p", "top_k"))
    if options.get("thinking", {}).get("type") in ("enabled", "adaptive"):
        return Rules({}, ("temperature", "top_k"))
    if "top_p" in options:
        return Rules({"max_tokens": 1024}, ("temperature",))
    return Rules({"temperature": 0, "max_tokens": 1024})


def _no_defaults(model: str, options: Params) -> Rules:
    return Rules({})


def _only_temperature(model: str, options: Params) -> Rules:
    return Rules({"temperature": 0})


class Service(NamedTuple):
    """A service, as one of our providers reaches it."""

    rules: Callable[[str, Params], Rules]
    base_url: str | None = None
    api_key_env: str | None = None
    provider: str = "openai"


SERVICES = {
    "openai": Service(_openai),
    "anthropic": Service(_anthropic, provider="anthropic"),
    "azure": Service(_azure, api_key_env="AZURE_API_KEY"),
    "deepseek": Service(_only_temperature, "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"),
    "google": Service(
        _no_defaults, "https://generativelanguage.googleapis.com/v1beta/openai", "GOOGLE_API_KEY"
    ),
    "groq": Service(_groq, "https://api.groq.com/openai/v1", "GROQ_API_KEY"),
    "ollama": Service(_no_defaults, "http://localhost:11434/v1"),
    "openrouter": Service(_openai, "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "togetherai": Service(_openai, "https://api.together.xyz/v1", "TOGETHER_API_KEY"),
    "xai": Service(_openai, "https://api.x.ai/v1", "XAI_API_KEY"),
}
