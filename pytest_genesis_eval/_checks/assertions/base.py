"""What every type of assertion has, the keys that several share, and the registry of types."""

import pkgutil
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import BeforeValidator, ConfigDict, Field, SerializeAsAny, ValidationInfo
from pydantic.alias_generators import to_camel, to_snake

from ..._util.errors import suggest
from ..._util.formats import JsonPath, Text, WrittenJson, accepted_keys, validate_nested
from ..._util.jsondata import as_text, is_number
from ..commands import COMMAND_KINDS, with_kind_spelt_out
from ..context import AnswerContext, SuiteContext
from ..identity import NEGATION, Identity, Sources
from ..results import CommandResult, Verdict
from . import types

Test = Callable[[Any, AnswerContext], Verdict | Awaitable[Verdict]]
"""Judges one value. Its reason states a fact, so that it reads right under `not-` too."""
Threshold = Annotated[float, Field(ge=0)]


class Unfit(Exception):
    """The value is not of a sort that the test can look at. That fails under `not-` too."""


@dataclass(frozen=True, kw_only=True)
class CommandVerdict(Verdict):
    """A verdict with the command's own result, which the record keeps."""

    result: CommandResult
    was_stopped: bool
    """Its time ran out, or the sandbox denied it something."""
    hints: list[str]
    """These are shown after the reason, and never told to the model."""


class Assertion(WrittenJson):
    """A check of the answer. `not-` before a type inverts it."""

    model_config = ConfigDict(validate_by_name=True)  # it is written in TOML too

    reason_stands_alone: ClassVar[bool] = False
    """Otherwise the reason ends a sentence that starts with "the answer" or with a path."""
    template_keys: ClassVar[tuple[str, ...]] = ("value",)
    """The keys that are templates over a case's vars, where `template` holds."""
    reads_every_var: ClassVar[bool] = False
    """Whether it hands a case's vars to code that we cannot see into."""
    runs_in_workspace: ClassVar[bool] = False
    """Such assertions share a folder, run together in order, and stop at the first that fails."""

    sees_the_whole_scope: ClassVar[bool] = False
    """It looks at a whole conversation by itself. Others are run on each answer under `not-`."""
    needs_embeddings: ClassVar[bool] = False
    value_names_code: ClassVar[bool] = False

    type: str = Field(
        description="This names the type of the assertion. Put `not-` before the name to invert "
        "it, as in `not-contains`."
    )
    metric: Text | None = Field(
        default=None,
        description="The assertion's score becomes a metric of this name, which the summary shows "
        "and the gate compares.",
    )
    # The gate knows a check by its filled-in value, so this key is left out of every dump.
    template: bool | None = Field(
        default=None,
        exclude=True,
        description="With `true`, the case's vars are filled into `value`, as in `{{ city }}`. "
        "Without this key, that is done in the suite's assertions and not in a case's.",
    )

    @property
    def is_negated(self) -> bool:
        """Whether it passes where its test fails."""
        return self.type.startswith(NEGATION)

    @property
    def selector(self) -> str | None:
        """The JSONPath of the values to test, or None for the whole answer."""
        return None

    @property
    def reads_tool_calls(self) -> bool:
        """Whether it looks at the tool calls of its whole scope."""
        return False

    @property
    def feeds_back(self) -> bool:
        """Whether a failure goes to the correction loop."""
        return False

    @property
    def wants_json(self) -> bool:
        """Whether, without a path, it looks at the reply's JSON and not at its text."""
        return False

    @property
    def gets_the_answer(self) -> bool:
        """Whether it would see the answer with no assertion before it."""
        return True

    @property
    def asks_the_judge(self) -> bool:
        """Whether the suite's judge decides it."""
        return False

    @property
    def inner(self) -> list["Assertion"]:
        """The assertions that it is made of. A type that has any also overrides `with_inner`."""
        return []

    def with_inner(self, inner: list["Assertion"]) -> "Assertion":
        """This assertion, made of these in place of its own."""
        return self

    def with_all_inside(self) -> list["Assertion"]:
        """This assertion, and all that it is made of at any depth."""
        return [self, *(one for inner in self.inner for one in inner.with_all_inside())]

    def named_files(self) -> list[str]:
        """The files and folders that it names, which therefore hold no cases."""
        return []

    def keys_in_use(self, *left_out: str) -> dict[str, Any]:
        """Its keys without their defaults, so that a release that adds a key changes no hash."""
        return self.model_dump(exclude_defaults=True, exclude=set(left_out))

    def identity(self, suite: SuiteContext, sources: Sources) -> Identity:
        """What the gate knows it by. A type that rests on more than its keys must add that."""
        return Identity(self.keys_in_use())

    def with_code_of(self, other: "Assertion") -> "Assertion":
        """This assertion, finding its code where another does that has the very same."""
        if self.value_names_code:  # The code may have moved to another module.
            return self.model_copy(update={"value": vars(other)["value"]})
        return self

    def build(self, suite: SuiteContext) -> Test:
        """Makes the test. Raises ValueError for one that could not work, or could not fail."""
        raise NotImplementedError


class WithFeedback(Assertion):
    """For a type whose failure the model could correct."""

    feedback: bool = Field(
        default=False,
        description="With `true`, the model is told why the assertion failed, and is asked to "
        "correct its answer.",
    )

    @property
    def feeds_back(self) -> bool:
        """A failure is fed back where `feedback` asks for that."""
        return self.feedback


class OnTheAnswer(WithFeedback):
    """For a type that tests the answer, or values in it."""

    path: JsonPath | None = Field(
        default=None,
        description="The assertion checks each value that this JSONPath selects in a JSON answer. "
        "It fails if the path selects nothing.",
    )
    tool: Text | None = Field(
        default=None,
        description="The assertion checks the arguments of each call of this tool, in place of the "
        "answer. It fails if there is no such call, except under `not-`.",
    )
    argument: Text | None = Field(
        default=None, description="With `tool`, the assertion checks only this argument."
    )
    result_of: Text | None = Field(
        default=None,
        description="This works like `tool`, but the assertion checks each call's result.",
    )
    any_call: bool = Field(
        default=False,
        description="With `true`, it is enough that one call of `tool` or `resultOf` passes.",
    )

    @property
    def tool_name(self) -> str | None:
        """It looks at the calls of this tool, and not at the answer."""
        return self.tool or self.result_of

    @property
    def reads_tool_calls(self) -> bool:
        """It does where it names a tool."""
        return self.tool_name is not None

    @property
    def gets_the_whole_answer(self) -> bool:
        """No key has it look at a part of the answer, or at a tool call."""
        return self.path is None and self.tool_name is None

    def check_subject(self, suite: SuiteContext) -> None:
        """Raises ValueError unless the keys that say what it looks at make sense together."""
        if self.tool and self.result_of:
            raise ValueError("give either tool or resultOf")
        if self.argument and not self.tool:
            raise ValueError("argument needs `tool`, the name of the tool that takes it")
        if self.any_call and (self.is_negated or not self.tool_name):
            raise ValueError("anyCall needs `tool` or `resultOf`, and a type without not-")
        if self.tool_name:
            suite.check_tool_name(self.tool_name)
        if self.argument:
            suite.check_argument_names(self.tool, [self.argument])

    @property
    def selector(self) -> str | None:
        """The values to test are those that `path` selects."""
        return self.path


class WithTextOptions(Assertion):
    """For a type that compares texts."""

    trim: bool = Field(
        default=False, description="With `true`, white space at both ends of a text is ignored."
    )
    ignore_case: bool = Field(
        default=False, description="With `true`, upper and lower case count as the same."
    )


def some_text(value: Any) -> str:
    """The value as text. Raises ValueError unless it is a number or text that is not empty."""
    if value == "" or not (isinstance(value, str) or is_number(value)):
        raise ValueError("value must be some text")
    return as_text(value)


def require_value(assertion: Assertion) -> None:
    """Raises ValueError if `value` was left out. Writing it as null is not leaving it out."""
    if "value" not in assertion.model_fields_set:
        raise ValueError("value is required")


def check_share(threshold: float | None) -> None:
    """Raises ValueError for a threshold that no score from 0 to 1 could miss, or reach."""
    if threshold is not None and not 0 < threshold <= 1:
        raise ValueError("threshold must be above 0 and at most 1")


TYPES: dict[str, type[Assertion]] = {}
AssertionType = TypeVar("AssertionType", bound=type[Assertion])


def register(name: str) -> Callable[[AssertionType], AssertionType]:
    """A class decorator that makes the class the assertion of this `type`."""

    def add(assertion_type: AssertionType) -> AssertionType:
        TYPES[name] = assertion_type
        return assertion_type

    return add


@cache
def assertion_types() -> dict[str, type[Assertion]]:
    """Every type of assertion by its name."""
    for module in pkgutil.iter_modules(types.__path__):
        import_module(f"{types.__name__}.{module.name}")
    return TYPES


def _check_keys(name: str, written: dict[str, Any]) -> None:
    """Raises ValueError for a key of another type. A misspelt key is left to the type itself."""
    accepted = accepted_keys(TYPES[name])
    stray_keys = written.keys() - accepted
    for key in sorted(stray_keys, key=str):
        if any(key in accepted_keys(other) for other in assertion_types().values()):
            own_keys = [one for one in ("assert", "threshold") if one in accepted]
            remedy = f"Use {own_keys[0]!r}." if key == "value" and own_keys else "Remove it."
            raise ValueError(f"{name} does not use {to_camel(to_snake(key))!r}. {remedy}")


def read_assertion(written: Any, info: ValidationInfo | None = None) -> Any:
    """Reads an object as the assertion that its `type` names. Raises ValueError.

    Whatever names no type is returned as it is, for pydantic to say what it lacks.
    """
    if not isinstance(written, dict):
        return written
    if "type" not in written:
        return {}
    written = with_kind_spelt_out(written)
    name = str(written["type"]).removeprefix(NEGATION)
    known = TYPES if name in TYPES else assertion_types()  # Most suites need only a few.
    if name not in known:
        raise ValueError(
            f"unknown type {written['type']!r}. {suggest(name, [*known, *COMMAND_KINDS])}"
        )
    _check_keys(name, written)
    return validate_nested(known[name], written, info)


def _read_in_document(written: Any, info: ValidationInfo) -> Any:
    """pydantic passes `info` only to a validator that requires it."""
    return read_assertion(written, info)


AnyAssertion = Annotated[SerializeAsAny[Assertion], BeforeValidator(_read_in_document)]
"""The type of a written assertion. Its value has the keys of its own `type`."""
