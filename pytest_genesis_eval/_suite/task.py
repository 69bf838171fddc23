"""A case with everything that the engine needs to run it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from .._checks.assertions.check import Check
from .._checks.expectations import Thresholds
from .._checks.presets.preset import Preset
from .._checks.schemas.schema import Schema
from .._models.attachments import Attachment
from .._models.messages import Chat, messages_as_json
from .case import Case

if TYPE_CHECKING:
    from .._checks.schemas.tools import Tools


@dataclass(frozen=True, kw_only=True)
class Task:
    """A case under its suite's prompts, schema and checks."""

    id: str
    case: Case
    chat: Chat
    sent_prompt: str | None
    """The case's prompt, with any notes on its user."""
    attachments: list[Attachment]
    schema: Schema | None
    tools: "Tools | None"
    checks: list[Check]
    """The suite's own checks, and then the case's."""
    thresholds: Thresholds
    label: str | None
    """The case's true label, in a suite with `scoring.label`."""
    label_position: int
    """The check at this position says whether the label is right."""
    preset: Preset | None
    judged_intent: bool
    former_ids: tuple[str, ...] = ()
    """The case was renamed, and may have recordings under these ids."""
    at_ref: "Task | None" = None
    """This is the same request with the ref's checks, where the branch has changed any."""

    @property
    def messages_as_json(self) -> list[dict[str, Any]]:
        """The messages of its first call, as records and artifacts hold them."""
        return messages_as_json(self.chat.messages)

    @property
    def schema_document(self) -> Any:
        """Its schema as JSON Schema, or None if it has none."""
        return self.schema.document if self.schema else None

    @cached_property
    def wants_json(self) -> bool:
        """Whether anything reads its answer as JSON."""
        expected = self.case.expected_result
        if self.schema or self.tools or (expected and expected.stated):
            return True
        return any(check.wants_json for check in self.checks)
