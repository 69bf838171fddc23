"""What a case expects of its answer, apart from its assertions."""

from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from .._util.formats import JsonPath, WrittenJson
from .._util.jsonpaths import check_path

Score = Annotated[float, Field(ge=0, le=100)]


class Thresholds(WrittenJson):
    """The least scores that pass."""

    model_config = ConfigDict(validate_by_name=True)  # written in TOML too

    correctness: Score = Field(100, description="The least score that passes.")
    intent: Score = Field(70, description="The least score that passes.")
    quality: Score = Field(80, description="The least score that passes.")
    pass_rate: float | None = Field(
        None, gt=0, le=1, description="The share of a case's samples that must pass."
    )


class ExpectedChanges(WrittenJson):
    """How the answer differs from currentConfig. What is not named must be untouched."""

    added: int = Field(0, ge=0, description="How many items are new.")
    removed: list[str | int] = Field([], description="The ids that are gone.")
    modified: list[str | int] = Field([], description="The ids whose content changed.")
    order: list[str | int] | None = Field(None, description='Every id in order; "*" is a new one.')
    only: list[JsonPath] | None = Field(None, description="For any JSON: what may differ.")

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.only is not None and len(self.model_fields_set) > 1:
            raise ValueError("'only' cannot stand beside added, removed, modified or order")
        return self


class ExpectedResult(WrittenJson):
    """What the answer must be. A miss fails the case, and is never shown to the model."""

    components: list[str | int] = Field([], description="Component names or type numbers.")
    properties: dict[str, Any] = Field(
        {}, description="Values by JSONPath, or by field of a new or changed component."
    )
    changes: ExpectedChanges | None = None

    @field_validator("properties")
    @classmethod
    def _paths(cls, properties: dict[str, Any]) -> dict[str, Any]:
        for key in properties:
            if key.startswith("$"):
                check_path(key)
        return properties

    @property
    def stated(self) -> bool:
        return bool(self.components or self.properties or self.changes)
