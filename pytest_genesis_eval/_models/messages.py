"""The messages of a chat."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from .._util.formats import WrittenJson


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
