"""Any service that takes JSON, in a body that the suite describes."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from ..._util.errors import InputError, NoMeasurement, suggest
from ..._util.formats import JsonPath
from ..._util.jsondata import as_text, map_strings, select
from ..application.programs import PORT, CommandLine, Crashed
from ..call import (
    ModelCall,
    Rejected,
    Reply,
    attachments_of,
    correction_of,
    history_of,
    prompt_with_correction,
)
from ..input_hashes import UnkeyedInputs, dependency_hashes, order_within
from ..messages import Attachment, messages_as_json
from ..settings import WithMemory, WithRecordedCalls
from ..wire.responses import excerpt, read_body
from ..wire.transport import HttpProvider, HttpSettings, Url

_PLACEHOLDER = re.compile(r"\{\{\s*(.*?)\s*\}\}")
# Many servers stream under a type such as `text/plain`.
_START_OF_EVENTS = re.compile(r'\s*+((event|id|retry)?:.*+\s++)*+data:( ?[{\["]|.*\r?\n\r?\n)')
_START_OF_JSON_LINES = re.compile(r'\{".*\}\r?\n\{"')
_DEFAULT_BODY = {
    "prompt": "{{ prompt }}",
    "currentConfig": "{{ currentConfig }}",
    "vars": "{{ vars }}",
    "messages": "{{ messages }}",
}
_VALUES_OF_A_CALL: dict[str, Callable[[ModelCall], Any]] = {
    "prompt": lambda call: call.prompt,
    "userMessage": lambda call: call.chat.request.content if call.chat.request else None,
    "currentConfig": lambda call: call.current_config,
    "vars": lambda call: call.vars,
    "messages": lambda call: messages_as_json(call.chat.messages),
    "history": history_of,
    "correction": correction_of,
    "attachments": attachments_of,
    "attempt": lambda call: call.attempt,
    "conversationId": lambda call: call.conversation_id,
    "caseId": lambda call: call.case_id,
}
_VALUE_NAMES = [*_VALUES_OF_A_CALL, "model"]


def _filled(template: Any, value_of: Callable[[str], Any]) -> Any:
    """The body with a value for each placeholder.

    This works on parsed JSON and in one pass, so no value can change the shape or be a template.
    """
    return map_strings(template, lambda text: _filled_text(text, value_of))


def _filled_text(template: str, value_of: Callable[[str], Any]) -> Any:
    first = _PLACEHOLDER.match(template)
    if first and first.end() == len(template):
        return value_of(first[1])  # a placeholder that stands alone keeps its value's type

    def text_of(placeholder: re.Match[str]) -> str:
        value = value_of(placeholder[1])
        return "" if value is None else as_text(value)

    return _PLACEHOLDER.sub(text_of, template)


def _events_in(text: str, content_type: str) -> list[Any] | None:
    """Returns each event of a stream, as JSON where it is that, or None if this is no stream."""
    if "event-stream" in content_type or _START_OF_EVENTS.match(text):
        blocks = re.split(r"\n\n+", re.sub(r"\r\n?", "\n", text))
        events = [
            "\n".join(lines)
            for block in blocks
            if (lines := re.findall(r"^data: ?(.*)", block, re.MULTILINE))
        ]
    elif re.search("ndjson|jsonl", content_type) or _START_OF_JSON_LINES.match(text):
        events = [line for line in text.split("\n") if line.strip()]
    else:
        return None
    parsed = [_event(one) for one in events if one != "[DONE]"]
    has_error = any(isinstance(one, dict) and _is_error(one) for one in parsed)
    if has_error or re.search(r"^event: ?error\s*$", text, re.MULTILINE):
        raise NoMeasurement(f"The stream has an error: {excerpt(text[-300:])}", retryable=True)
    return parsed


def _event(text: str) -> Any:
    with suppress(ValueError):
        if text.startswith(("{", "[", '"')):
            return json.loads(text)
    if text.startswith('{"'):
        raise NoMeasurement(f"The stream has a broken event: {excerpt(text)}", retryable=True)
    return text


def _is_error(event: dict[str, Any]) -> bool:
    return bool(event.get("error")) or "error" in (event.get("type"), event.get("event"))


def _values(path: str, *documents: Any) -> list[Any]:
    return [found.value for document in documents for found in select(path, document)]


def _items(values: list[Any]) -> list[Any]:
    """A path may select lists, or their items."""
    lists = [one if isinstance(one, list) else [one] for one in values if one is not None]
    return [item for one in lists for item in one]


class EndpointSettings(WithMemory, WithRecordedCalls, HttpSettings):
    """The keys of the provider `http`."""

    url: Url = Field(
        description="Each request is posted to this URL. `${NAME}` in it is replaced by that "
        "environment variable."
    )
    body: dict[str, Any] | None = Field(
        default=None,
        description="This JSON is posted, with placeholders such as `{{ prompt }}` filled in. "
        "Without it, the body has `prompt`, `currentConfig`, `vars` and `messages`. The other "
        "names are `vars.NAME`, `history`, `attachments`, `correction`, `attempt`, `model`, "
        "`caseId`, `conversationId` and `userMessage`, which is the text that `prompt.user` makes.",
    )
    answer: JsonPath | None = Field(
        default=None,
        description="This JSONPath selects the answer in the response. Without it, the whole "
        "response is the answer. In a stream, it selects each event's piece of the answer.",
    )
    tool_calls: JsonPath | None = Field(
        default=None,
        description="This JSONPath selects the tool calls that the service made, each with `name` "
        "and `arguments`.",
    )
    context: JsonPath | None = Field(
        default=None,
        description="This JSONPath selects what the answer was based on, such as documents.",
    )
    tokens: JsonPath | None = Field(
        default=None, description="This JSONPath selects the number of tokens used in the response."
    )
    start: CommandLine | None = Field(
        default=None,
        description="This command starts the service, in the suite's folder and without a shell. "
        "`${PORT}` in it and in `url` is then a free port. It turns `record_calls` on, unless "
        "that or `depends_on` is given.",
    )

    @model_validator(mode="after")
    def _records_what_it_starts(self) -> Self:
        if self.record_calls and not self.start:
            raise ValueError("record_calls sees only a service that we start. Add `start`.")
        return self

    @property
    def records_calls(self) -> bool:
        """A service that we start is recorded, unless the settings ask for something else."""
        is_chosen = "record_calls" in self.model_fields_set or self.depends_on
        return self.record_calls if is_chosen else bool(self.start)


class Endpoint(HttpProvider):
    """This provider posts a case's values to a URL of yours."""

    settings_type = EndpointSettings
    settings: EndpointSettings
    takes_vars = True

    def __init__(self, settings: EndpointSettings, folders: tuple[Path, Path]) -> None:
        super().__init__(settings, folders)
        self.is_direct = bool(settings.start)
        self.one_process = bool(settings.start) and PORT not in settings.url
        self._port = 0

    @property
    def written_url(self) -> str:
        """The address in `model.url`, with the port of a service that we have started."""
        url = self.settings.url
        return url.replace(PORT, str(self._port)) if self.settings.start else url

    @property
    def _body_template(self) -> dict[str, Any]:
        return _DEFAULT_BODY if self.settings.body is None else self.settings.body

    @cached_property
    def _names_in_body(self) -> set[str]:
        names: set[str] = set()
        _filled(self._body_template, names.add)
        for name in names:
            if name not in _VALUE_NAMES and not name.startswith("vars."):
                advice = suggest(name, [*_VALUE_NAMES, "vars.NAME"])
                raise InputError(f"model.body: {name!r}. {advice}")
        return names

    @property
    def takes_messages(self) -> bool:
        """The messages are sent only where the body has a place for them."""
        return "messages" in self._names_in_body

    @property
    def takes_user_message(self) -> bool:
        """The body may have a place for that message alone."""
        return bool(self._names_in_body & {"messages", "userMessage"})

    @property
    def takes_turns(self) -> bool:
        """The body needs a place for the earlier turns, or for the id that stands for them."""
        return bool(self._names_in_body & {"messages", "history", "conversationId"})

    @property
    def has_place_for_id(self) -> bool:
        """The default body has none, since a strict service refuses a key that it does not know."""
        return "conversationId" in self._names_in_body

    @property
    def remembers_turns(self) -> bool:
        """Unless the settings say, it does if the body has a place for the conversation id."""
        if self.settings.remembers_turns is not None:
            return self.settings.remembers_turns
        return "conversationId" in self._names_in_body

    def takes(self, attachment: Attachment) -> bool:
        """Files are sent only where the body has a place for them."""
        return "attachments" in self._names_in_body

    def identity(self) -> dict[str, Any] | None:
        """The server, the body's form and the files in `depends_on`; None without such files."""
        if not self._names_in_body:
            raise InputError(
                'model.body sends nothing of a case. Use a value such as "{{ prompt }}".'
            )
        if self.settings.records_calls:
            return {"start": self.settings.start}  # What it sends is in each request's own key.
        if not self.settings.depends_on:
            return None
        return {
            "server": super().identity(),
            "dependsOn": dependency_hashes(self.settings.depends_on, self.suite_folder),
            "body": self.settings.body,
            "answer": self.settings.answer,
            **self.settings.model_dump(
                include={"tool_calls", "context", "start"}, exclude_none=True
            ),
        }

    async def unkeyed_inputs(self) -> UnkeyedInputs:
        """Also the order of the keys inside the body, which may hold a schema."""
        return {**await super().unkeyed_inputs(), **order_within("body", self._body_template)}

    def _value(self, call: ModelCall, name: str) -> Any:
        has_place_for_correction = bool(self._names_in_body & {"messages", "correction"})
        if name in ("prompt", "userMessage") and not has_place_for_correction:
            return prompt_with_correction(replace(call, prompt=_VALUES_OF_A_CALL[name](call)))
        if name == "model":
            return self.settings.name
        if name in _VALUES_OF_A_CALL:
            return _VALUES_OF_A_CALL[name](call)
        variable = name.removeprefix("vars.")
        if variable not in call.vars:
            raise NoMeasurement(f"model.body uses {name}, which this case lacks. Add it.")
        return call.vars[variable]

    def fault(self, status: int, body: Any, headers: Any = None) -> Exception:
        """A recorded service's 500 is its crash, which a replay would only repeat."""
        if status == 500 and self.settings.records_calls:
            return Crashed("status 500", f"The service answered 500: {excerpt(body)}")
        return super().fault(status, body, headers)

    async def close(self) -> None:
        """Also ends the service, if we have started one."""
        if self.settings.start:
            from ..application.service import leave_services

            await leave_services(self)
        await super().close()

    async def complete(self, call: ModelCall) -> Reply:
        """Asks the service, and first starts it if the settings say how."""
        settings = self.settings
        if not settings.start:
            return await self._post(call, {})
        from ..application.service import service_for

        service = service_for(self, settings.start, settings.url)
        self._port = service.port
        return await service.answer(partial(self._post, call), settings.timeout)

    async def _post(self, call: ModelCall, headers: dict[str, str]) -> Reply:
        """Posts the filled body, and reads each part of the reply where the settings say."""
        filled = _filled(self._body_template, lambda name: self._value(call, name))
        if self.settings.body is None and call.conversation_id:
            filled["conversationId"] = call.conversation_id
        body = self.settings.params | filled
        async with self.exchange("POST", self.base_url, body, headers) as response:
            text = await read_body(response)
        settings = self.settings
        events = _events_in(text, response.headers.get("content-type", ""))
        if events is not None and not settings.answer:
            raise Rejected(
                "The response is a stream of events. Set model.answer to the JSONPath of the text "
                f'in each, such as "$.delta", or to "$" for plain text. It starts: {excerpt(text)}'
            )
        if not (settings.answer or settings.tokens or settings.tool_calls or settings.context):
            return Reply(text)
        with self.reading(text):
            return (
                self._read(json.loads(text), text) if events is None else self._join(events, text)
            )

    def _read(self, data: Any, text: str) -> Reply:
        """Reads a response that is one JSON value. A part that it lacks stays unseen."""
        settings = self.settings
        answers = _values(settings.answer, data) if settings.answer else [text]
        if len(answers) != 1 or answers[0] is None:
            raise Rejected(
                f"model.answer, {settings.answer}, must select one value in: {excerpt(text)}"
            )
        found = _values(settings.context, data) if settings.context else []
        context = found[0] if len(found) == 1 else found or None
        reply = Reply(as_text(answers[0]), total_tokens=self._tokens_in(data), context=context)
        calls = (
            _values(settings.tool_calls.removesuffix("[*]"), data) if settings.tool_calls else []
        )
        return replace(reply, tool_calls=_items(calls)) if calls else reply

    def _join(self, events: list[Any], text: str) -> Reply:
        """Reads a stream. A path applies to each event, or else to the list of them all."""
        settings = self.settings

        def pieces(path: str | None) -> list[Any]:
            return (_values(path, *events) or _values(path, events)) if path else []

        answers = [piece for piece in pieces(settings.answer) if piece is not None]
        if len(answers) != 1 and {type(piece) for piece in answers} != {str}:
            raise Rejected(
                f"model.answer, {settings.answer}, must select texts in the events: {excerpt(text)}"
            )
        counts = [count for event in events if (count := self._tokens_in(event)) is not None]
        reply = Reply(
            "".join(map(as_text, answers)),
            total_tokens=counts[-1] if counts else None,
            context=_items(found) if (found := pieces(settings.context)) else None,
        )
        calls = _items(pieces(settings.tool_calls))
        return replace(reply, tool_calls=calls) if settings.tool_calls else reply

    def _tokens_in(self, data: Any) -> int | None:
        values = _values(self.settings.tokens, data) if self.settings.tokens else []
        counts = [value for value in values if type(value) is int]
        return sum(counts) if counts else None


PROVIDER = Endpoint
