"""Regression tests for prompts. The names in `__all__` are public; everything else is private."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._base.errors import InputError, NoMeasurement
    from ._engine.criteria import evaluate, evaluate_all
    from ._formats.record import CommandResult
    from ._production.sdk import EvalSDK
    from ._providers.contract import Reply, Request
    from ._scoring.assertions.kinds import Verdict

__all__ = [
    "CommandResult",
    "EvalSDK",
    "InputError",
    "NoMeasurement",
    "Reply",
    "Request",
    "Verdict",
    "evaluate",
    "evaluate_all",
]

# Every pytest run imports this module, so nothing loads until it is asked for.
_HOMES = {
    "CommandResult": "._formats.record",
    "EvalSDK": "._production.sdk",
    "InputError": "._base.errors",
    "NoMeasurement": "._base.errors",
    "Reply": "._providers.contract",
    "Request": "._providers.contract",
    "Verdict": "._scoring.assertions.kinds",
    "evaluate": "._engine.criteria",
    "evaluate_all": "._engine.criteria",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
