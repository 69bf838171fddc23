"""Answers the model's tool calls: from the case's `toolResults`, or by the user's function."""

import asyncio
from copy import deepcopy
from typing import Any

from pydantic import BaseModel

from .._checks.answer import ParsedToolCall
from .._checks.matching import Matcher
from .._models.messages import Message, ToolError
from .._suite.case import ToolResult
from .._suite.suite import Suite
from .._util import usercode
from .._util.errors import NoMeasurement
from .._util.jsondata import as_text
from .._util.secrets import learn_environment


class ToolAnswers:
    """Answers the calls of one sample, and remembers which of the entries it has used."""

    def __init__(self, suite: Suite, entries: list[ToolResult]) -> None:
        self._suite = suite
        self._entries = entries
        self._used: set[int] = set()

    async def answer(self, call: ParsedToolCall) -> Message | None:
        """Returns the result of a call, or None if nothing answers it."""
        entry = self._take_entry(call)
        if entry is None and self._suite.run_tool is None:
            return None
        if entry is None:
            return Message(role="tool", content=await self._run_tool(call))
        if entry.error is not None:
            return ToolError(role="tool", content=f"Error: {entry.error}")
        return Message(role="tool", content=as_text(entry.result))

    def _take_entry(self, call: ParsedToolCall) -> ToolResult | None:
        """Takes the first unused entry that fits a call. Once all are used, the last repeats."""
        fitting = [
            position
            for position, entry in enumerate(self._entries)
            if entry.name == call["name"]
            and not Matcher().argument_mismatches(entry.arguments, call["arguments"])
        ]
        if not fitting:
            return None
        position = next((one for one in fitting if one not in self._used), fitting[-1])
        self._used.add(position)
        return self._entries[position]

    async def _run_tool(self, call: ParsedToolCall) -> str:
        settings = self._suite.settings
        name = str(settings.agent.run_tool)
        arguments = deepcopy(call["arguments"])  # The checks must see what the model wrote.
        try:
            async with asyncio.timeout(settings.model.timeout):
                result: Any = await usercode.call(
                    name, self._suite.run_tool, call["name"], arguments
                )
        except TimeoutError:
            raise NoMeasurement(f"{name} took over model.timeout for {call['name']}.") from None
        learn_environment()  # The result may hold a key, also in a run that makes no live call.
        if isinstance(result, BaseModel):
            result = result.model_dump(mode="json", by_alias=True)
        try:
            return as_text(result)
        except (TypeError, ValueError, RecursionError) as error:
            raise NoMeasurement(f"{name} must return text or JSON data, but {error}.") from None
