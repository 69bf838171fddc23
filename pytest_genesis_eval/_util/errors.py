"""Defines the two ways in which we give up. Each message holds the cause and the remedy."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from importlib.util import find_spec

# These are EX_TEMPFAIL and EX_CONFIG of sysexits.h.
EXIT_TRY_AGAIN = 75
EXIT_NEEDS_FIXING = 78
_NAMES_LISTED = 5


class InputError(Exception):
    """Something that the user wrote or stored cannot be used."""


class NoMeasurement(Exception):
    """A sample has no result. This is never a score, a correction or a pass.

    `retryable` says that the same call may succeed later. `stops_run` says that the other cases
    would fail in the same way, so that the run should not go on.
    """

    def __init__(self, message: str, *, retryable: bool = False, stops_run: bool = False) -> None:
        super().__init__(message)
        self.retryable = retryable
        self.stops_run = stops_run


def some_of(names: Sequence[str]) -> str:
    """List the first few names, and say how many more there are."""
    listing = ", ".join(names[:_NAMES_LISTED])
    if len(names) > _NAMES_LISTED:
        listing += f" and {len(names) - _NAMES_LISTED} more"
    return listing


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a question that names the choice nearest to a wrong word, or "" if none is near."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(word.lower(), by_lower_case, n=1)
    return f"Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that names the choice nearest to a wrong word, or else lists them all."""
    names = sorted(set(choices))
    return did_you_mean(word, names) or f"Choose from: {', '.join(names) or '(none are defined)'}."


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
