"""The ways to reach a model. Each provider's module loads only when a suite names it."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..provider import Provider
    from ..settings import ModelSettings

_CLASSES = {
    "openai": "OpenAI",
    "anthropic": "Anthropic",
    "dify": "Dify",
    "http": "Http",
    "python": "PythonTarget",
    "local": "Local",
    "echo": "Echo",
}


def create_provider(settings: "ModelSettings", folders: tuple[Path, Path]) -> "Provider":
    module = import_module(f".{settings.provider}", __name__)
    provider: Provider = getattr(module, _CLASSES[settings.provider])(settings, folders)
    return provider
