"""A case with everything that the engine needs to run it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from .._checks.assertions.check import Check
from .._checks.corrections import Language
from .._checks.expectations import Thresholds
from .._checks.presets.preset import Preset
from .._checks.schemas import Schema
from .._models.messages import Attachment, Chat, messages_as_json
from .case import Case

if TYPE_CHECKING:
    from .._checks.schemas.tools import Tools


class TurnInputs(NamedTuple):
    """One turn of a conversation asks this, written as a case of one request."""

    case: Case
    attachments: list[Attachment]


@dataclass(frozen=True, kw_only=True)
class Task:
    """A case under its suite's prompts, schema and checks."""

    id: str
    case: Case
    chat: Chat
    """This and the next two are of the first turn, in a conversation."""
    sent_prompt: str | None
    """The case's prompt, with any notes on its user."""
    attachments: list[Attachment]
    turns: list[TurnInputs]
    """A case of one request has none."""
    answers_tools: bool
    """Its tool calls get results and the model goes on. Otherwise the first call is the answer."""
    schema: Schema | None
    tools: "Tools | None"
    checks: list[Check]
    """The suite's own checks, then the case's, and then its turns'."""
    thresholds: Thresholds
    label: str | None
    """The case's true label, in a suite with `scoring.label`, as most of its cases spell it."""
    label_position: int
    """The check at this position says whether the label is right."""
    label_in_any_case: bool = False
    """That check takes the label in upper or lower case."""
    preset: Preset | None
    judged_intent: bool
    language: Language = "en"
    """The report of an answer's errors is in this language."""
    former_ids: tuple[str, ...] = ()
    """The case was renamed, and may have recordings under these ids."""
    rescored_as: "Task | None" = None
    """This is the same request with other checks, by which its answers are scored as well."""

    @property
    def messages_as_json(self) -> list[dict[str, Any]]:
        """The messages of its first call, as records and artifacts hold them."""
        return messages_as_json(self.chat.messages)

    @property
    def schema_document(self) -> Any:
        """Its schema as JSON Schema, or None if it has none."""
        return self.schema.document if self.schema else None

    @property
    def all_attachments(self) -> list[Attachment]:
        """These are the files of all its turns."""
        return [*self.attachments, *(file for turn in self.turns[1:] for file in turn.attachments)]

    @property
    def calls_are_the_answer(self) -> bool:
        """Whether its answer is `{text, toolCalls}`, since nothing answers the tools on offer."""
        return self.tools is not None and not self.answers_tools

    @cached_property
    def looks_at_tool_calls(self) -> bool:
        """Whether it has turns or a tool check, and so heeds the calls that a target reports."""
        assertions = [one for check in self.checks for one in check.spec.with_all_inside()]
        return bool(self.turns) or any(one.reads_tool_calls for one in assertions)

    @property
    def expects_a_result(self) -> bool:
        """Whether the case or one of its turns states an `expectedResult`."""
        expectations = [one.expected_result for one in self.case.turns]
        expectations.append(self.case.expected_result)
        return any(expected is not None and expected.stated for expected in expectations)

    @cached_property
    def wants_json(self) -> bool:
        """Whether anything reads its answer as JSON."""
        if self.schema or self.calls_are_the_answer or self.expects_a_result:
            return True
        return any(check.wants_json for check in self.checks)
