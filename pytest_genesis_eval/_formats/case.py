"""A case, as users write it."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, field_validator, model_validator

from .._base.jsonpaths import check_path
from .base import WrittenJson

JsonPath = Annotated[str, AfterValidator(check_path)]
Score = Annotated[float, Field(ge=0, le=100)]
Text = Annotated[str, Field(min_length=1)]
Command = Text | Annotated[list[str], Field(min_length=1)]
CommandKind = Literal["test_pass", "build_success", "lint_clean", "type_check", "custom"]


class ToolCall(WrittenJson):
    name: str
    arguments: dict[str, Any] = {}


class Message(WrittenJson):
    role: Literal["system", "user", "assistant", "tool"] = Field(
        description="`system`, `user`, `assistant`, or `tool` for a call's result."
    )
    content: str = ""
    tool_calls: list[ToolCall] = Field([], description="Their results follow, in the same order.")

    def as_turn(self) -> dict[str, Any]:
        return self.model_dump(exclude=None if self.tool_calls else {"tool_calls"})


def check_tool_results(turns: list[Message]) -> list[Message]:
    open_calls = 0
    for turn in (*turns, None):
        is_result = turn is not None and turn.role == "tool"
        if is_result != bool(open_calls) or (turn and turn.tool_calls and turn.role != "assistant"):
            raise ValueError("each of an assistant's toolCalls needs one `tool` message after it")
        open_calls = open_calls - 1 if is_result else len(turn.tool_calls) if turn else 0
    return turns


History = Annotated[list[Message], AfterValidator(check_tool_results)]


class Thresholds(WrittenJson):
    """The least scores that pass."""

    model_config = ConfigDict(validate_by_name=True)  # written in TOML too

    correctness: Score = Field(100, description="The least score that passes.")
    intent: Score = Field(70, description="The least score that passes.")
    quality: Score = Field(80, description="The least score that passes.")
    pass_rate: float | None = Field(
        None, gt=0, le=1, description="The share of a case's samples that must pass."
    )


class Assertion(WrittenJson):
    """A check of the answer. `not-` before a type inverts it."""

    model_config = ConfigDict(validate_by_name=True)  # written in TOML too

    type: str
    value: Any = Field(None, description="What to check against.")
    path: JsonPath | None = Field(None, description="Check every value that this selects.")
    feedback: bool = Field(False, description="Feed a failure to the correction loop.")
    metric: Text | None = Field(None, description="Names a score for the summary and the gate.")
    threshold: float | None = Field(None, ge=0, description="The limit, for types that have one.")
    trim: bool = Field(False, description="Ignore white space at both ends.")
    ignore_case: bool = Field(False, description="Ignore upper and lower case.")

    min: float | None = Field(None, description="`length`, `range`: inclusive.")
    max: float | None = Field(None, description="`length`, `range`: inclusive.")
    unit: Literal["characters", "words", "items"] | None = Field(
        None, description="`length`. Default: `items` of an array, else `characters`; or `words`."
    )
    tolerance: float = Field(0, ge=0, description="`matches`: by how much numbers may differ.")
    unordered: bool = Field(False, description="`matches`: arrays may be in any order.")
    ignore: list[Text] = Field([], description="`matches`: JSONPaths, or keys at any depth.")
    arguments: dict[str, Any] | None = Field(None, description="`tool-called`: some of them.")

    kind: CommandKind = Field("custom", description="`command`: chooses the default command.")
    command: Command | None = Field(None, description="`command`: what to run, with no shell.")
    file: Text | None = Field(None, description="`command`: where the answer is written.")
    workspace: Text | None = Field(None, description="`command`: a folder to run in a copy of.")
    timeout: float = Field(60, gt=0, description="`command`, `python`: seconds.")
    expected_exit_code: int = Field(0, description="`command`: the one that passes.")
    judge: bool = Field(False, description="`command`: the judge decides from the output.")


class Changes(WrittenJson):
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
    changes: Changes | None = None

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
    assertions: list[Assertion] = Field([], alias="assert")
    thresholds: Thresholds | None = None
    skip: Text | None = Field(None, description="Why the case is not run.")
    xfail: Text | None = Field(None, description="Why the case is expected to fail.")
    strict: bool = Field(False, description="One failing sample blocks, with no redraw.")

    @field_validator("id")
    @classmethod
    def _selectable(cls, id: str | None) -> str | None:
        if id and ("::" in id or not id.isprintable()):
            raise ValueError("cannot hold '::' or control characters, since it names a test")
        return id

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
