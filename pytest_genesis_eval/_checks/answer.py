"""A reply, read: what every check looks at."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .._models.recording import RecordedCall
from .._util.jsondata import parse
from .extraction import NoJson, after_thinking, extract_json
from .results import AnswerError


def _arguments(call: RecordedCall) -> Any:
    """What is not JSON stays text, which no tool's schema takes."""
    try:
        return parse(call.arguments.strip() or "{}")
    except ValueError:
        return call.arguments


@dataclass
class Answer:
    text: str
    error: AnswerError | None = None
    """Why this is no answer at all: cut off, refused or empty."""
    tool_calls: list[RecordedCall] | None = None
    """Not None wherever tools were offered."""
    context: Any = None
    leaks_key: bool = False

    @cached_property
    def said(self) -> str:
        """The text without a thinking block, in which a wrong answer often weighs the right one."""
        text = after_thinking(self.text)
        return text if text == self.text else text.lstrip()

    @property
    def fault(self) -> str | None:
        return self.error.message if self.error else None

    @cached_property
    def _extracted(self) -> tuple[Any, str | None]:
        if self.fault:
            return None, self.fault
        if self.tool_calls is not None:
            calls = [{"name": call.name, "arguments": _arguments(call)} for call in self.tool_calls]
            return {"text": self.said, "toolCalls": calls}, None
        try:
            return extract_json(self.text), None
        except NoJson as error:
            return None, str(error)

    @property
    def value(self) -> Any:
        return self._extracted[0]

    @property
    def no_json(self) -> str | None:
        """Why there is no value; `value` alone cannot say, since `null` is JSON."""
        return self._extracted[1]
