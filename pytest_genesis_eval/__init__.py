"""Regression tests for prompts. The names in `__all__` are public; everything else is private."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._providers.contract import Reply, Request

__all__ = ["Reply", "Request"]

# Every pytest run imports this module, so nothing loads until it is asked for.
_HOMES = {"Reply": "._providers.contract", "Request": "._providers.contract"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
