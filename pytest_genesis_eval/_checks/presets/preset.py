"""What a preset supplies. The core knows nothing else about its subject."""

from typing import Any, Protocol

from pydantic import Field

from ..._util.formats import Written
from ..expectations import ExpectedResult
from ..results import IntentMatch, Quality


class Component(Written):
    type: int | str = Field(description="The `type` that its floors have.")
    words: list[str] = Field([], description="Words that ask for it.")


class Preset(Protocol):
    @property
    def schema(self) -> dict[str, Any]: ...

    def check_expectation(self, expected: ExpectedResult) -> None:
        """Raises ValueError for one that names what does not exist."""

    def missing_components(
        self, expected: ExpectedResult, before: Any, after: Any
    ) -> list[str]: ...

    def missing_fields(self, fields: dict[str, Any], before: Any, after: Any) -> list[str]:
        """A reason for each field that the closest new or changed component does not hold."""

    def guess_intent(self, prompt: str, before: Any, after: Any) -> IntentMatch:
        """For a request without a stated expectation."""

    def expectation(self, before: Any, after: Any) -> dict[str, Any] | None:
        """An `expectedResult` that asks for this edit, if one can."""

    def quality(self, value: Any) -> Quality: ...
