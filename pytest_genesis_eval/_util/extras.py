"""Optional dependencies."""

from importlib.util import find_spec

from .errors import InputError


def require_extra(extra: str, *modules: str) -> None:
    if missing := next((module for module in modules if find_spec(module) is None), None):
        raise InputError(
            f"this needs {missing}, from the `{extra}` extra: "
            f"pip install 'pytest-genesis-eval[{extra}]'"
        )
