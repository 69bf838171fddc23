"""This module says what a preset supplies. The core knows nothing else about its subject."""

from typing import Any, Protocol

from pydantic import Field

from ..._util.formats import Written
from ..expectations import ExpectedResult
from ..results import IntentMatch, Quality


class Component(Written):
    """A component is a kind of floor that a page can hold, such as a button."""

    type: int | str = Field(
        description="An item of a page is this component if its `type` has this value."
    )
    words: list[str] = Field(
        [], description="A request that has one of these words is taken to ask for this component."
    )


class Preset(Protocol):
    """A preset knows one subject. `before` is a case's `currentConfig`, and `after` the answer."""

    @property
    def schema(self) -> dict[str, Any]:
        """Give the JSON Schema that answers about this subject must fit."""

    def check_expectation(self, expected: ExpectedResult) -> None:
        """Raise ValueError if an expectation names something that does not exist."""

    def missing_components(self, expected: ExpectedResult, before: Any, after: Any) -> list[str]:
        """Give a reason for each expected component of which the answer has too few."""

    def missing_fields(self, fields: dict[str, Any], before: Any, after: Any) -> dict[str, str]:
        """Give a reason for each field that the closest new or changed component does not hold."""

    def guess_intent(self, prompt: str, before: Any, after: Any) -> IntentMatch:
        """Score an answer by the words of its request, for a case that states no expectation."""

    def expectation(self, before: Any, after: Any) -> dict[str, Any] | None:
        """Write an `expectedResult` that asks for this edit, or return None if none can."""

    def quality(self, value: Any) -> Quality:
        """Score how well made an answer is, whatever was asked."""
