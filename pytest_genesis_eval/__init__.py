"""This package runs regression tests for prompts.

The names in `__all__` are public; everything else is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._checks.results import CommandResult, Verdict
    from ._engine.criteria import evaluate, evaluate_all
    from ._models.call import Reply, Request
    from ._plugin.fixture import Genesis
    from ._production.sdk import EvalSDK
    from ._util.errors import InputError, NoMeasurement

__all__ = [
    "CommandResult",
    "EvalSDK",
    "Genesis",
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
    "CommandResult": "._checks.results",
    "EvalSDK": "._production.sdk",
    "Genesis": "._plugin.fixture",
    "InputError": "._util.errors",
    "NoMeasurement": "._util.errors",
    "Reply": "._models.call",
    "Request": "._models.call",
    "Verdict": "._checks.results",
    "evaluate": "._engine.criteria",
    "evaluate_all": "._engine.criteria",
}


def __getattr__(name: str) -> object:
    """Imports a public name from its home module when it is asked for."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = import_module(_HOMES[name], __name__)
    return getattr(home, name)
