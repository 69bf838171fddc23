"""The two ways in which we give up. Each message holds the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches

EXIT_TRY_AGAIN = 75
EXIT_NEEDS_FIXING = 78


class InputError(Exception):
    """Something that the user wrote or stored cannot be used."""


class NoMeasurement(Exception):
    """A sample has no result. This is never a score, a correction or a pass."""

    def __init__(self, message: str, *, retryable: bool = False, stops_run: bool = False) -> None:
        super().__init__(message)
        self.retryable = retryable
        self.stops_run = stops_run


def suggest(word: str, choices: Iterable[str]) -> str:
    by_lower = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(word.lower(), by_lower, n=1):
        return f"Did you mean {by_lower[close[0]]!r}?"
    return f"Choose from: {', '.join(sorted(by_lower.values())) or '(none are defined)'}."
