"""Notes the prompts that an application sends in one sample, and rewrites them for a trial."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from ..._util.errors import NoMeasurement
from ..._util.jsondata import dump, map_strings, strings_in
from ..._util.secrets import redact, redact_arguments
from ..recording import Instructions, Recording
from ..wire.openai_api import EMBEDDINGS_API
from ..wire.responses import Json
from .fixed_text import HOLE, Stretch, fits, masked, rewritten
from .request_parts import RequestParts, texts_of
from .requests import ModelRequest

# A shorter value, such as "refund", may well be a word of the prompt by chance.
_SHORTEST_VALUE = 16


@dataclass(frozen=True)
class Rewrite:
    """The requests of one prompt are to be sent with these parts in the place of their own."""

    present: Instructions
    system: Sequence[Stretch] = ()
    user: Sequence[Stretch] = ()
    examples: list[Json] | None = None
    settings: Json = field(default_factory=dict)
    """These include `tools`. A value of None is taken away."""

    @property
    def changes_nothing(self) -> bool:
        """It is only there so that no other takes its prompt's requests."""
        is_reworded = any(present != wanted for present, wanted in (*self.system, *self.user))
        return not (is_reworded or self.settings) and self.examples is None


@dataclass
class _Asked:
    """One prompt was first sent with these texts."""

    system: str
    user: str
    tools: list[Json]
    after: str
    rewrite: Rewrite | None = None


class Wiretap:
    """Sees each request of one sample before it is looked up or sent."""

    def __init__(self, volatile: Sequence[str], rewrites: Sequence[Rewrite] = ()) -> None:
        self.sent: list[Instructions] = []
        """This has the first request of each prompt, as the application made it."""
        self._volatile = volatile
        self._rewrites = rewrites
        self._asked: list[_Asked] = []
        self._values: set[str] = set()
        self._turn = ""
        self._made_of_turns: set[str] = set()
        self._last_tool = ""
        self._last_tools: list[Json] = []

    def start_turn(self, prompt: str) -> None:
        """Notes what the user says next, of which the application makes a message."""
        self._turn = prompt.strip()
        self.leave_out(prompt)

    def leave_out(self, values: Any) -> None:
        """Notes texts that are the case's own, and so no instructions, wherever they turn up."""
        if values and isinstance(values, dict | list):
            self._values.update((dump(values), json.dumps(values), json.dumps(values, indent=2)))
        self._values.update(text.strip() for text in strings_in(values))
        self._values.discard("")

    def heard(self, reply: Recording) -> None:
        """Notes a model's reply, which a later prompt may quote or have been chosen by."""
        self._last_tool = reply.tool_calls[0].name if reply.tool_calls else ""
        if len(reply.reply) >= _SHORTEST_VALUE:
            self.leave_out(reply.reply)

    def see(self, request: ModelRequest) -> ModelRequest:
        """Notes a request, and returns the one that is to go in its place, which may be itself."""
        if request.api.is_opaque or request.api is EMBEDDINGS_API:
            return request
        parts = RequestParts(request)
        users = parts.users
        asked = self._continued_by(parts, users) or self._note(parts)
        self._last_tools = parts.tools
        self._made_of_turns.add(asked.user)
        if self._turn and self._turn in users[-1]:
            self._made_of_turns.add(users[-1])
        if asked.rewrite is None or asked.rewrite.changes_nothing:
            return request
        if request.headers.get("authorization", "").startswith("AWS4-"):
            raise NoMeasurement(
                "Its request is signed with AWS credentials, so it cannot be altered. "
                "Use a Bedrock API key, in AWS_BEARER_TOKEN_BEDROCK."
            )
        return self._rewritten(request, asked.rewrite)

    def _continued_by(self, parts: RequestParts, users: list[str]) -> _Asked | None:
        """Finds the prompt that a request goes on with, as after a tool's result or a retry."""
        system, tools = parts.system, parts.tools
        for asked in self._asked:
            if (asked.system, asked.tools) == (system, tools) and asked.user in users:
                return asked
        return None

    def _note(self, parts: RequestParts) -> _Asked:
        system, user, tools = parts.system, parts.users[-1], parts.tools
        # A call after which other tools are on offer has handed over to another agent.
        after = self._last_tool if tools != self._last_tools else ""
        after = next((one.after for one in self._asked if one.system == system), after)
        fitting = [
            one
            for one in self._rewrites
            if one.present.after == after
            and fits(one.present.system, system)
            and fits(one.present.user, user)
        ]
        closest = max(fitting, key=lambda one: _closeness(one.present, tools), default=None)
        asked = _Asked(system, user, tools, after, closest)

        long_values = [one for one in self._values if len(one) >= _SHORTEST_VALUE]
        self.sent.append(
            Instructions(
                after=after,
                place=len({one.system for one in self._asked} - {system}),
                system=masked(self._steady(system), long_values),
                user=masked(self._steady(user), filter(None, [*long_values, self._turn])),
                examples=redact_arguments(list(takewhile(self._is_an_example, parts.earlier))),
                tools=self._without_varying(tools),
                settings={name: self._without_varying(one) for name, one in parts.settings.items()},
            )
        )
        self._asked.append(asked)
        return asked

    def _is_an_example(self, message: Json) -> bool:
        """Examples come before the conversation, whose messages have the case's texts."""
        texts = texts_of(message)
        is_asked = any(one.user in texts for one in self._asked)
        return bool(texts) and not is_asked and self._values.isdisjoint(map(str.strip, texts))

    def _steady(self, text: str) -> str:
        for pattern in self._volatile:
            text = re.sub(pattern, HOLE, text)
        return redact(text).replace("[redacted]", HOLE)

    def _without_varying(self, value: Any) -> Any:
        """Data is put back whole or not at all, so a secret or a volatile part makes it a hole."""
        is_steady = map_strings(value, self._steady) == value == redact_arguments(value)
        return value if is_steady else HOLE

    def _rewritten(self, request: ModelRequest, rewrite: Rewrite) -> ModelRequest:
        parts = RequestParts.of_a_copy(request)
        if (system := rewritten(parts.system, rewrite.system)) != parts.system:
            parts.set_system(system)
        for position, text in enumerate(parts.users):
            if text in self._made_of_turns:
                parts.set_user(position, rewritten(text, rewrite.user))
        if rewrite.examples is not None:
            parts.replace_examples(len(rewrite.present.examples), rewrite.examples)
        for name, value in rewrite.settings.items():
            parts.set(name, value)
        return parts.written()


def _closeness(prompt: Instructions, tools: list[Json]) -> tuple[bool, int]:
    return prompt.tools == tools, len(prompt.system) + len(prompt.user)
