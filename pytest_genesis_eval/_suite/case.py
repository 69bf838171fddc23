"""A case, as users write it."""

from typing import Any

from pydantic import Field, field_validator

from .._checks.assertions.registry import AnyAssertion
from .._checks.expectations import ExpectedResult, Thresholds
from .._models.messages import History
from .._util.formats import Text, WrittenJson


class Case(WrittenJson):
    """One request to the model, and what its answer must satisfy."""

    editor_schema: str | None = Field(None, alias="$schema")
    id: Text | None = Field(None, description="Unique in the suite. Default: from the file name.")
    category: str | None = Field(None, description="Metrics are broken down by it.")
    description: str | None = Field(None, description="For people.")
    tags: list[Text] = Field([], description="For `-k`, and for breakdowns.")
    prompt: str | None = Field(None, description="The user's request.")
    current_config: Any = Field(None, description="The JSON that the request is about.")
    vars: dict[str, Any] = Field({}, description="Values for the prompt templates.")
    history: History = Field([], description="Earlier chat messages.")
    attachments: list[Text] = Field([], description="Images and PDFs, sent with the request.")
    reply_schema: str | dict[str, Any] | None = Field(
        None,
        alias="schema",
        description="Replaces the suite's schema: a file, `module:Model`, or the schema.",
    )
    expected_result: ExpectedResult | None = None
    assertions: list[AnyAssertion] = Field([], alias="assert")
    thresholds: Thresholds | None = None
    skip: Text | None = Field(None, description="Why the case is not run.")
    xfail: Text | None = Field(None, description="Why the case is expected to fail.")
    strict: bool = Field(False, description="One failing sample blocks, with no redraw.")

    @field_validator("id")
    @classmethod
    def _can_name_a_test(cls, case_id: str | None) -> str | None:
        if case_id and ("::" in case_id or not case_id.isprintable()):
            raise ValueError("cannot hold '::' or control characters, since it names a test")
        return case_id

    @field_validator("vars")
    @classmethod
    def _no_checks_among_vars(cls, values: dict[str, Any]) -> dict[str, Any]:
        for key in ("assert", "expectedResult", "thresholds"):
            if key in values:
                raise ValueError(f"{key!r} would check nothing here. Move it beside 'vars'.")
        return values


class Dataset(WrittenJson):
    """A named list of cases."""

    editor_schema: str | None = Field(None, alias="$schema")
    name: str | None = None
    version: str | int | float | None = None
    description: str | None = None
    cases: list[Case]
    created_at: str | int | None = None
    updated_at: str | int | None = None
