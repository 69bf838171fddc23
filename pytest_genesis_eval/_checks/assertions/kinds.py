"""What a kind of assertion is made of."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..._suite.settings import Settings
    from ..context import AnswerContext
    from ..schemas.schema import Schema
    from .spec import Assertion


@dataclass(frozen=True)
class Verdict:
    """The outcome of one check."""

    passed: bool
    reason: str = ""
    score: float | None = None
    """From 0 to 1, for a named `metric`. Default: 1 if it passed, otherwise 0."""


class Unfit(Exception):
    """The value is not of a sort that the check can look at. That fails under `not-` too."""


@dataclass(frozen=True)
class SuiteContext:
    """What an assertion can refer to where it is written."""

    folder: Path
    code_folders: tuple[Path, ...]
    settings: "Settings"
    load_schema: Callable[[Any, Path], "Schema"]
    tool_names: list[str] = field(default_factory=list)


Test = Callable[[Any, "AnswerContext"], Verdict | Awaitable[Verdict]]
"""Judges one value. Its reason states a fact, so that it reads right under `not-` too."""
Build = Callable[["Assertion", SuiteContext], Test]
"""Raises ValueError for an assertion that could not work, or could not fail."""


@dataclass(frozen=True)
class Kind:
    build: Build
    keys: frozenset[str]
    wants_json: Callable[["Assertion"], bool] = lambda _: False
    """Whether, without a path, it looks at the reply's JSON and not its text."""
    whole_reason: bool = False
    """Whether its reason stands alone, and is not the end of a sentence about the value."""


KINDS: dict[str, Kind] = {}
OF_THE_ANSWER = ("path", "feedback")
TEXT_KEYS = (*OF_THE_ANSWER, "value", "trim", "ignore_case")


def kind(name: str, *keys: str, **options: Any) -> Callable[[Build], Build]:
    def register(build: Build) -> Build:
        KINDS[name] = Kind(build, frozenset(keys), **options)
        return build

    return register


def required(spec: "Assertion", key: str) -> Any:
    if key not in spec.model_fields_set or (key != "value" and getattr(spec, key) is None):
        raise ValueError(f"{key} is required")
    return getattr(spec, key)
