"""An answer is a model's reply in the form that every check looks at."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple, TypedDict

from .._models.recording import RecordedCall
from .._util.jsondata import parse
from .extraction import NoJson, Scan, extract_json, one_value
from .reasoning import without_reasoning
from .results import AnswerError


class ParsedToolCall(TypedDict):
    """A call to a tool looks like this to the checks, under `$.toolCalls`."""

    name: str
    arguments: Any


class _Extracted(NamedTuple):
    value: Any = None
    no_json: str | None = None


@dataclass
class Answer:
    """This holds one reply, and reads the JSON out of it when a check first asks."""

    text: str
    error: AnswerError | None = None
    """Why this is no answer at all: it was cut off, refused or empty, or the agent is stuck."""
    tool_calls: list[RecordedCall] | None = None
    """The calls that the model made in this reply, or None if they cannot be seen."""
    calls_are_the_answer: bool = False
    """Tools are on offer and nothing answers them, so the checks look at the calls themselves."""
    context: Any = None
    """What the answer was based on, such as retrieved documents."""
    leaks_key: bool = False
    """Whether the reply held a key before it was redacted."""

    @cached_property
    def said(self) -> str:
        """Give the text without its reasoning, where a wrong answer often weighs the right one."""
        return without_reasoning(self.text)

    @cached_property
    def in_full(self) -> "Answer | None":
        """Give the answer with what only may be reasoning, or None if nothing is in doubt."""
        full = _FullAnswer(**{field.name: getattr(self, field.name) for field in fields(self)})
        return None if full.said == self.said else full

    @cached_property
    def calls(self) -> list[ParsedToolCall]:
        """Give the tool calls with their arguments parsed."""
        return [_parse_call(call) for call in self.tool_calls or []]

    @property
    def fault(self) -> str | None:
        """Say why the reply is no answer at all, or give None if it is one."""
        return self.error.message if self.error else None

    @property
    def value(self) -> Any:
        """Give the JSON in the reply, or None if it holds none.

        Where the calls are the answer, it is an object with the keys `text` and `toolCalls`.
        """
        return self._extracted.value

    @property
    def no_json(self) -> str | None:
        """Say why the reply holds no JSON. `value` alone cannot, since `null` is JSON too."""
        return self._extracted.no_json

    @cached_property
    def _extracted(self) -> _Extracted:
        if self.fault:
            return _Extracted(no_json=self.fault)
        if self.calls_are_the_answer:
            return _Extracted(value={"text": self.said, "toolCalls": self.calls})
        try:
            return _Extracted(value=self._json_in_text())
        except NoJson as error:
            return _Extracted(no_json=str(error))

    def _json_in_text(self) -> Any:
        return extract_json(self.text)


class _FullAnswer(Answer):
    """This answer lacks only what is reasoning for certain."""

    @cached_property
    def said(self) -> str:
        return without_reasoning(self.text, only_if_certain=True)

    def _json_in_text(self) -> Any:
        return one_value(self.said.strip(), Scan).value


def _parse_call(call: RecordedCall) -> ParsedToolCall:
    try:
        arguments = parse(call.arguments.strip() or "{}")
    except ValueError:
        # Arguments that are not JSON stay text, which no tool's schema takes.
        arguments = call.arguments
    return {"name": call.name, "arguments": arguments}
