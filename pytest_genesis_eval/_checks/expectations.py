"""These types say what a case expects of its answer, apart from its assertions."""

from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from .._util.formats import JsonPath, WrittenJson
from .._util.jsondata import check_path

Score = Annotated[float, Field(ge=0, le=100)]


class Thresholds(WrittenJson):
    """An answer passes only if its scores reach these."""

    model_config = ConfigDict(validate_by_name=True)  # written in TOML too

    correctness: Score = Field(
        100,
        description="The correctness score must be at least this. It is 100, less 10 for each "
        "error against the schema.",
    )
    intent: Score = Field(
        70,
        description="The intent score, from 0 to 100, must be at least this. It says how well the "
        "answer does what was asked.",
    )
    quality: Score = Field(
        80,
        description="The quality score, from 0 to 100, must be at least this. Only the `page` "
        "preset gives one.",
    )
    pass_rate: float | None = Field(
        None,
        gt=0,
        le=1,
        description="At least this share of a case's samples must pass, or the case fails "
        "whatever the baseline says.",
    )


class ExpectedChanges(WrittenJson):
    """The answer must differ from currentConfig in these ways, and leave the rest untouched."""

    added: int = Field(0, ge=0, description="The answer must have exactly this many new items.")
    removed: list[str | int] = Field([], description="The items that have these ids must be gone.")
    modified: list[str | int] = Field(
        [], description="The items that have these ids must have changed."
    )
    order: list[str | int] | None = Field(
        None,
        description='The items must be in this order. List all their ids, with `"*"` for each new '
        "item.",
    )
    only: list[JsonPath] | None = Field(
        None,
        description="Only the places that these JSONPaths select may differ. Use this for JSON "
        "that is not an array of items with ids.",
    )

    @model_validator(mode="after")
    def _check_only_stands_alone(self) -> Self:
        if self.only is not None and len(self.model_fields_set) > 1:
            raise ValueError("'only' cannot stand beside added, removed, modified or order")
        return self


class ExpectedResult(WrittenJson):
    """The answer must meet these. A miss fails the case, and is never shown to the model."""

    components: list[str | int] = Field(
        [],
        description="The page must have these components, each given by its name or its type "
        "number.",
    )
    properties: dict[str, Any] = Field(
        {},
        description="The answer must have these values. Each key is a JSONPath, or a field of a "
        "new or changed component.",
    )
    changes: ExpectedChanges | None = Field(
        default=None,
        description="The answer must differ from `currentConfig` in these ways, and leave the "
        "rest as it was.",
    )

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
