"""What a kind of assertion is made of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..._formats.case import Assertion


@dataclass(frozen=True)
class Verdict:
    """The outcome of one check."""

    passed: bool
    reason: str = ""


Test = Callable[[Any], Verdict]
"""Judges one value. Its reason states a fact, so that it reads right under `not-` too."""


@dataclass(frozen=True)
class Kind:
    build: Callable[[Assertion], Test]
    """Raises ValueError for an assertion that could not work, or could not fail."""
    keys: frozenset[str]
    wants_json: Callable[[Assertion], bool] = lambda _: False
    """Whether, without a path, it looks at the reply's JSON and not its text."""


KINDS: dict[str, Kind] = {}


def kind(name: str, *keys: str, **options: Any) -> Callable[[Any], Any]:
    def register(build: Callable[[Assertion], Test]) -> Callable[[Assertion], Test]:
        KINDS[name] = Kind(build, frozenset(keys), **options)
        return build

    return register
