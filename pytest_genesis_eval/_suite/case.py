"""A case, as users write it."""

import unicodedata
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from .._checks.assertions.base import AnyAssertion, Assertion
from .._checks.expectations import ExpectedResult, Thresholds
from .._models.messages import History
from .._util.formats import Text, WrittenJson


def _no_checks_among_vars(values: dict[str, Any]) -> dict[str, Any]:
    for key in ("assert", "expectedResult", "thresholds"):
        if key in values:
            raise ValueError(f"{key!r} would check nothing here. Move it beside 'vars'.")
    return values


Vars = Annotated[dict[str, Any], AfterValidator(_no_checks_among_vars)]


# A column for `skip` or `xfail` says "not this row" in these ways. Spreadsheets translate FALSE.
_WORDS_FOR_NO = {
    *("", "false", "no", "n", "f", "off", "0", "0.0", "none", "null", "nan", "n/a", "-", "—"),
    *("falsch", "faux", "falso", "onwaar", "falskt", "falsk", "epätosi", "fałsz", "nepravda"),
    *("hamis", "yanliş", "ложь", "nein", "non", "não", "nee", "нет", "否", "不", "无", "いいえ"),
    *("nie", "nej", "nei", "ne", "ei", "nem", "hayır", "yanlış", "ні", "όχι", "לא", "لا", "नहीं"),
    *("假", "不是", "無", "なし", "아니오", "아니요", "không", "tidak", "ไม่", "☐"),
}


def _reason_or_none(written: Any) -> Any:
    if not isinstance(written, str | int | float):
        return written
    word = unicodedata.normalize("NFKC", str(written)).strip().rstrip(".。").lower()
    return None if word in _WORDS_FOR_NO else written


Reason = Annotated[
    Text | None,
    BeforeValidator(_reason_or_none, json_schema_input_type=Text | Literal[False] | None),
]


class CaseTurn(WrittenJson):
    """One request in a conversation, and what its answer must satisfy."""

    prompt: str | None = Field(None, description="This is what the user says in this turn.")
    vars: Vars = Field(
        {}, description="The templates get these values in this turn, on top of the case's `vars`."
    )
    attachments: list[Text] = Field(
        [], description="These image and PDF files are sent with this turn's request."
    )
    expected_result: ExpectedResult | None = Field(
        default=None, description="This says what the JSON answer of this turn must hold."
    )
    assertions: list[AnyAssertion] = Field(
        [], alias="assert", description="This turn's answer must pass all of these assertions."
    )


class ToolResult(WrittenJson):
    """A tool answers a call with this."""

    name: Text = Field(description="This entry answers calls of the tool that has this name.")
    arguments: dict[str, Any] = Field(
        {}, description="This entry answers only calls that include these arguments."
    )
    result: Any = Field(
        None,
        description="The tool returns this value. Text is sent as it is, and anything else as "
        "JSON. Give either `result` or `error`.",
    )
    error: Text | None = Field(
        None, description="The tool fails, and the model is given this message."
    )

    @model_validator(mode="after")
    def _has_one_outcome(self) -> Self:
        if ("result" in self.model_fields_set) == (self.error is not None):
            raise ValueError("give either a result or an error")
        return self


class Case(WrittenJson):
    """One request to the model, or a conversation, and what the answers must satisfy."""

    editor_schema: str | None = Field(
        None,
        alias="$schema",
        description="Your editor uses the JSON Schema at this path to complete keys. A run "
        "ignores it.",
    )
    id: Text | None = Field(
        None,
        description="This names the case, and must be unique in the suite. Without it, the id is "
        "made from the file's name.",
    )
    category: str | None = Field(
        None,
        description="Reports give the metrics of each category, and `pytest -k` selects cases by "
        "it.",
    )
    description: str | None = Field(
        None, description="This says what the case is for. Reports show it beside the case."
    )
    tags: list[Text] = Field(
        [], description="Reports give the metrics of each tag, and `pytest -k` selects cases by it."
    )
    prompt: str | None = Field(None, description="This is what the user asks of the model.")
    current_config: Any = Field(
        None, description="This is the JSON that the request is about, such as a page to edit."
    )
    vars: Vars = Field(
        {}, description="The prompt templates can use each of these values by its name."
    )
    history: History = Field(
        [], description="These earlier chat messages are sent before the prompt."
    )
    attachments: list[Text] = Field(
        [], description="These image and PDF files are sent with the request."
    )
    reply_schema: str | dict[str, Any] | None = Field(
        None,
        alias="schema",
        description="The answer must fit this schema in place of the suite's. Give a JSON Schema, "
        "the path of one, or a Pydantic model as `module:Model`.",
    )
    expected_result: ExpectedResult | None = Field(
        default=None,
        description="This says what a JSON answer must hold. A miss fails the case, and is never "
        "shown to the model.",
    )
    assertions: list[AnyAssertion] = Field(
        [], alias="assert", description="The answer must pass all of these assertions."
    )
    turns: list[CaseTurn] = Field(
        [],
        description="These requests make a conversation, and are sent in order. Give them in "
        "place of `prompt`.",
    )
    tool_results: list[ToolResult] | None = Field(
        None, description="These entries answer the model's tool calls, and the model then goes on."
    )
    thresholds: Thresholds | None = Field(
        default=None,
        description="Each key that is given here replaces that of the suite's `[thresholds]` for "
        "this case.",
    )
    skip: Reason = Field(
        None,
        description="The case is not run, and this text says why. With `false` or `no`, it is run.",
    )
    xfail: Reason = Field(
        None,
        description="The case is expected to fail, and this text says why. Its failure then "
        "blocks nothing. `false` and `no` count as not set.",
    )
    strict: bool = Field(
        False,
        description="With `true`, a failure blocks at once. The gate does not run the case again "
        "to see whether it was chance.",
    )
    samples: int | None = Field(
        None,
        ge=1,
        description="The case is run at least this many times. With `strict`, none may fail. A "
        "spreadsheet's column is this key only if `[columns]` says so.",
    )

    @field_validator("id")
    @classmethod
    def _can_name_a_test(cls, case_id: str | None) -> str | None:
        if case_id and ("::" in case_id or not case_id.isprintable()):
            raise ValueError("cannot hold '::' or control characters, since it names a test")
        return case_id

    @model_validator(mode="after")
    def _has_a_prompt_or_turns(self) -> Self:
        if self.prompt and self.turns:
            raise ValueError("`turns` stands in for `prompt`. Make the prompt the first turn.")
        return self

    @property
    def places_of_assertions(self) -> list[int | None]:
        """These are None for the case itself, and then the number of each turn."""
        return [None, *range(1, len(self.turns) + 1)]

    @property
    def assertions_by_turn(self) -> list[tuple[int | None, Assertion]]:
        """These are its own assertions, with no turn, and then each turn's, with its number."""
        numbered: list[tuple[int | None, Assertion]] = [(None, one) for one in self.assertions]
        for number, turn in enumerate(self.turns, 1):
            numbered += [(number, one) for one in turn.assertions]
        return numbered

    @property
    def attachment_names(self) -> list[str]:
        """These are its own files, and then its turns'."""
        return [*self.attachments, *(name for turn in self.turns for name in turn.attachments)]

    def as_requests(self) -> list["Case"]:
        """Returns each turn as a case of one request, with the first turn's `currentConfig`."""
        return [self.request_of(number) for number in range(1, len(self.turns) + 1)]

    def request_of(self, number: int) -> "Case":
        """Returns the turn of this number, counted from 1, as a case of one request."""
        turn = self.turns[number - 1]
        own_files = self.attachments if number == 1 else []
        inputs: dict[str, Any] = {
            "prompt": turn.prompt,
            "attachments": [*own_files, *turn.attachments],
            "expected_result": turn.expected_result,
            "turns": [],
        }
        if "vars" in turn.model_fields_set:
            inputs["vars"] = self.vars | turn.vars
        return self.model_copy(update=inputs)


CASE_KEYS = [field.alias or name for name, field in Case.model_fields.items()]


class DatasetName(NamedTuple):
    """Reports call a dataset by its name and version, of which it has at least one."""

    name: str | None
    version: str | None


class Dataset(WrittenJson):
    """A named list of cases."""

    editor_schema: str | None = Field(None, alias="$schema")
    name: str | None = None
    version: str | int | float | None = None
    description: str | None = None
    cases: list[Case]
    created_at: str | int | None = None
    updated_at: str | int | None = None

    @property
    def called(self) -> DatasetName | None:
        """These are its name and version, if it states either."""
        version = None if self.version is None else str(self.version)
        if not self.name and not version:
            return None
        return DatasetName(self.name, version)
