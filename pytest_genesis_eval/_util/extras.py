"""Checks that optional dependencies are installed."""

from importlib.util import find_spec

from .errors import InputError


def require_extra(extra: str, *modules: str) -> None:
    """Raise an InputError that says how to install `extra`, if one of its modules is missing."""
    for module in modules:
        if find_spec(module) is None:
            raise InputError(
                f"this needs {module}, from the `{extra}` extra: "
                f"pip install 'pytest-genesis-eval[{extra}]'"
            )
