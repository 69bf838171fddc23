"""The outcome of one check, which users' own functions may return."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Verdict:
    """The outcome of one check."""

    passed: bool
    reason: str = ""
    score: float | None = None
    """From 0 to 1, for a named `metric`. Default: 1 if it passed, otherwise 0."""
