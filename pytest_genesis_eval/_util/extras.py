"""Checks that optional dependencies are installed."""

from importlib.util import find_spec

from .errors import InputError


def how_to_install(extra: str) -> str:
    """Says how to install an extra. The package is in no registry, where its name is anyone's."""
    return (
        f"Install the `{extra}` extra from your clone of the plugin, giving that clone's path: "
        f'pip install "./pytest-genesis-eval[{extra}]"'
    )


def require_extra(extra: str, *modules: str) -> None:
    """Raise an InputError that says how to install `extra`, if one of its modules is missing."""
    for module in modules:
        if find_spec(module) is None:
            raise InputError(f"this needs {module}. {how_to_install(extra)}")
