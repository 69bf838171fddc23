"""Cuts a conversation into the parts of a case, and says whether a case sends it as logged."""

import asyncio
import json
import re
from functools import cached_property
from typing import Any

from ..._checks.answer import ParsedToolCall
from ..._engine.loop import ToolAnswers
from ..._models.messages import messages_as_json
from ..._suite.file_values import literal
from ..._suite.suite import Suite
from ..._suite.task import Task
from ..._util.jsondata import as_text, digest, parse_or
from ..draft import DraftAssertion, DraftMessage
from .conversations import Conversation
from .stand_ins import ANY_STAND_IN

# A turn is the user's message, each step with its results, and an answer. See `_letter`.
_TURNS = re.compile(r"[ut](ct+)*(au(ct+)*)*")
_LABEL = re.compile(r"(?=.{1,30}$)[\w/-]+( [\w/-]+){,2}")
UNLOGGED_RESULT = "Done."


def _letter(message: DraftMessage) -> str:
    if message.get("toolCalls"):
        return "c"
    return message["role"][0] if message["content"].strip() or message["role"] == "tool" else "-"


class Script:
    """A conversation as turns. What was not logged as a call, or is no turn, is its history."""

    def __init__(self, conversation: Conversation, *, from_a_question: bool = False) -> None:
        self.conversation = conversation
        self.call = conversation.call
        messages = self.call.messages
        letters = "".join(map(_letter, messages))
        inputs = json.dumps([messages, self.call.unsent], ensure_ascii=False)
        self.hash = digest(ANY_STAND_IN.sub("", inputs), 8)  # Each clone has its own stand-ins.
        first = (
            letters.rfind("u", 0, conversation.opening)
            if from_a_question
            else conversation.opening - 1
        )
        starts = range(max(0, first), len(messages))
        starts_of_turns = (at for at in starts if letters[at : at + 2] != "tt")
        start = next((at for at in starts_of_turns if _TURNS.fullmatch(letters, at)), starts[-1])
        self.goes_on_from_a_result = letters[start] == "t"
        start += self.goes_on_from_a_result
        self.history = messages[bool(conversation.system) : start]
        self.played = messages[start:]
        self.asked = [one["content"] for one in self.played if one["role"] == "user"]
        self.calls = [call for one in self.played for call in one.get("toolCalls", ())]
        self.results = [one["content"] for one in self.played if one["role"] == "tool"]
        self.last_calls = self.call.answer.get("toolCalls", []) if self.call.answer else []
        self.most_steps = 1 + max(turn.count("c") for turn in letters[start:].split("u"))

    @cached_property
    def tools(self) -> list[dict[str, Any]]:
        """These are the logged definitions of its tools."""
        return [{key: item for key, item in one.items() if item} for one in self.call.tools]

    @property
    def tool_results(self) -> list[dict[str, Any]]:
        """An entry asks for a call's ids and numbers, but not for text that a model words anew."""
        calls = [*self.calls, *self.last_calls] if self.calls else []
        results = [*self.results, *[UNLOGGED_RESULT] * len(self.last_calls)]
        return [
            {"name": call["name"], "arguments": _exact(call), "result": literal(result)}
            for call, result in zip(calls, results, strict=False)
        ]

    @cached_property
    def checks(self) -> list[DraftAssertion]:
        """The last answer is an expectation only if a person corrected it, or rated it as good."""
        right = self.call.correction
        if right is None and self.call.rating == "good" and self.call.answer:
            if self.last_calls:
                return [{"type": "tool-called", "value": one["name"]} for one in self.last_calls]
            right = self.call.answer["content"]
        text = "" if right is None else as_text(right).strip()
        if isinstance(value := parse_or(text, None), dict | list):
            return [{"type": "equals", "value": value}]
        if _LABEL.fullmatch(text) and (text.isascii() or len(text) < 8):
            return [{"type": "equals", "value": text}]
        rubric = f"The last answer agrees in substance with this one, in any words:\n{text}"
        return [{"type": "llm-rubric", "value": rubric}] if text else []

    def is_sent_by(self, suite: Suite, task: Task) -> bool:
        """Says whether the case makes the logged requests, given the logged answers."""
        chats = [suite.prompts.chat(one, None) for one in task.case.as_requests() or [task.case]]
        before = self.call.messages[: len(self.call.messages) - len(self.played)]
        calls = [ParsedToolCall(name=one["name"], arguments=one["arguments"]) for one in self.calls]
        answers = ToolAnswers(suite, task.case.tool_results or [])

        async def results() -> list[str | None]:
            return [(one.content if (one := await answers.answer(it)) else None) for it in calls]

        return (
            all(messages_as_json(chat.earlier) == before for chat in chats)
            and [chat.request.content for chat in chats if chat.request] == self.asked
            and self.most_steps <= suite.settings.agent.max_steps
            and not (suite.tools and suite.tools.errors(calls))
            and (not calls or asyncio.run(results()) == self.results)
        )


def _exact(call: dict[str, Any]) -> dict[str, Any]:
    arguments = call["arguments"] if isinstance(call["arguments"], dict) else {}
    return {name: value for name, value in arguments.items() if " " not in as_text(value)}
