"""A tool call as the checks see it: what was asked, where, and what came of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._util.errors import NoMeasurement
from .._util.jsondata import brief, parse_or
from .answer import ParsedToolCall


@dataclass(frozen=True)
class ToolUse:
    """The model called this tool."""

    name: str
    arguments: Any
    result_text: str | None = None
    """The model got this back. It is None where no result was seen."""
    crashed: bool = False
    is_the_answer: bool = False
    """A framework took its structured answer from this call."""
    place: str = ""
    """This names its turn and its step, where the scope has several."""

    @property
    def result(self) -> Any:
        """Gives the result as JSON data, or else as text. Raises NoMeasurement if none was seen."""
        if self.result_text is None:
            raise NoMeasurement(
                f"The result of {self.name} cannot be seen. It must go back to the model, or be "
                "the `result` of a call that the application reports."
            )
        return _meant_by(self.result_text)

    @property
    def as_call(self) -> ParsedToolCall:
        """Gives only what the model wrote."""
        return {"name": self.name, "arguments": self.arguments}

    @property
    def crash(self) -> str:
        """Says that it crashed, and what the model was told."""
        told = f": {brief(self.result_text, 200)}" if self.result_text else ""
        return self.placed("it crashed") + told

    def placed(self, text: str) -> str:
        """Adds its place to a text that is about it."""
        return f"{text} ({self.place})" if self.place else text


def _meant_by(text: str) -> Any:
    """Some SDKs send a result as a list of text blocks, and others as the text itself."""
    data = parse_or(text, text)
    if isinstance(data, list) and data and all(map(_is_text_block, data)):
        return _meant_by("\n".join(block["text"] for block in data))
    return data


def _is_text_block(item: Any) -> bool:
    is_block = isinstance(item, dict) and item.keys() == {"type", "text"}
    return is_block and item["type"] in ("text", "input_text") and isinstance(item["text"], str)


def without_answers(uses: Sequence[ToolUse], named: Sequence[Any] = ()) -> list[ToolUse]:
    """The tool that carries an answer is no call, except to a check that has named it."""
    return [use for use in uses if not use.is_the_answer or use.name in named]
