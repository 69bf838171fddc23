"""These types say what a case expects of its answer, apart from its assertions."""

from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from .._util.formats import JsonPath, WrittenJson
from .._util.jsonpaths import check_path

Score = Annotated[float, Field(ge=0, le=100)]


class Thresholds(WrittenJson):
    """An answer passes only if its scores reach these."""

    model_config = ConfigDict(validate_by_name=True)  # written in TOML too

    correctness: Score = Field(100, description="The least correctness score that passes.")
    intent: Score = Field(70, description="The least intent score that passes.")
    quality: Score = Field(80, description="The least quality score that passes.")
    pass_rate: float | None = Field(
        None, gt=0, le=1, description="The share of a case's samples that must pass."
    )


class ExpectedChanges(WrittenJson):
    """The answer must differ from currentConfig in these ways, and leave the rest untouched."""

    added: int = Field(0, ge=0, description="How many items are new.")
    removed: list[str | int] = Field([], description="The ids of the items that are gone.")
    modified: list[str | int] = Field([], description="The ids of the items whose content changed.")
    order: list[str | int] | None = Field(
        None, description='The ids of all items in their new order, with "*" for each new item.'
    )
    only: list[JsonPath] | None = Field(
        None, description="JSONPaths to the only places that may differ, in JSON of any shape."
    )

    @model_validator(mode="after")
    def _check_only_stands_alone(self) -> Self:
        if self.only is not None and len(self.model_fields_set) > 1:
            raise ValueError("'only' cannot stand beside added, removed, modified or order")
        return self


class ExpectedResult(WrittenJson):
    """The answer must meet these. A miss fails the case, and is never shown to the model."""

    components: list[str | int] = Field(
        [], description="The components that the answer must have, by name or type number."
    )
    properties: dict[str, Any] = Field(
        {},
        description="The expected values, by JSONPath or by field of a new or changed component.",
    )
    changes: ExpectedChanges | None = None

    @field_validator("properties")
    @classmethod
    def _check_paths(cls, properties: dict[str, Any]) -> dict[str, Any]:
        for key in properties:
            if key.startswith("$"):
                check_path(key)
        return properties

    @property
    def stated(self) -> bool:
        """Say whether anything at all is expected."""
        return bool(self.components or self.properties or self.changes)
