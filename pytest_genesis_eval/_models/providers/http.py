"""Any service that takes JSON."""

import json
import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

from ..._util.errors import InputError, NoMeasurement, suggest
from ..._util.jsondata import as_text
from ..._util.jsonpaths import select
from ..attachments import Attachment
from ..dependencies import dependency_hashes
from ..provider import Rejected
from ..request import Reply, Request
from ..wire.transport import HttpProvider, excerpt, expanded, read_body
from ..wire.values import correction_of, history_of, prompt_with_correction

_PLACE = re.compile(r"\{\{\s*(.*?)\s*\}\}")
_DEFAULT_BODY = {
    name: f"{{{{ {name} }}}}" for name in ("prompt", "currentConfig", "vars", "messages")
}
_VALUES: dict[str, Callable[[Request], Any]] = {
    "prompt": lambda request: request.prompt,
    "currentConfig": lambda request: request.current_config,
    "vars": lambda request: request.vars,
    "messages": lambda request: request.messages,
    "history": history_of,
    "correction": correction_of,
    "attachments": lambda request: [
        {"name": file.name, "mediaType": file.media_type, "data": file.base64}
        for file in request.attachments
    ],
    "attempt": lambda request: request.attempt,
    "model": lambda request: request.model,
    "caseId": lambda request: request.case_id,
}


def _filled(template: Any, value_of: Callable[[str], Any]) -> Any:
    """Works on parsed JSON and in one pass, so no value can change the shape or be a template."""
    if isinstance(template, dict):
        return {key: _filled(item, value_of) for key, item in template.items()}
    if isinstance(template, list):
        return [_filled(item, value_of) for item in template]
    if not isinstance(template, str):
        return template
    if (whole := _PLACE.match(template)) and whole.end() == len(template):
        return value_of(whole[1])
    return _PLACE.sub(lambda m: "" if (v := value_of(m[1])) is None else as_text(v), template)


class Http(HttpProvider):
    takes_vars = True

    @property
    def base_url(self) -> str:
        return expanded(self.settings.url or "")

    @property
    def _body(self) -> dict[str, Any]:
        return _DEFAULT_BODY if self.settings.body is None else self.settings.body

    @cached_property
    def _names(self) -> set[str]:
        names: set[str] = set()
        _filled(self._body, names.add)
        for name in names:
            if name not in _VALUES and not name.startswith("vars."):
                raise InputError(f"model.body: {name!r}. {suggest(name, [*_VALUES, 'vars.NAME'])}")
        return names

    @property
    def takes_messages(self) -> bool:
        return "messages" in self._names

    def takes(self, attachment: Attachment) -> bool:
        return "attachments" in self._names

    def identity(self) -> dict[str, Any] | None:
        if not self._names:
            raise InputError(
                'model.body sends nothing of a case. Use a value such as "{{ prompt }}".'
            )
        if not (patterns := self.settings.depends_on):
            return None
        form = self.settings.model_dump(include={"body", "answer"})
        hashes = dependency_hashes(patterns, self.folders[0])
        return {"server": super().identity(), "dependsOn": hashes} | form

    def _value(self, request: Request, name: str) -> Any:
        if name == "prompt" and not self._names & {"messages", "correction"}:
            return prompt_with_correction(request)
        if name in _VALUES:
            return _VALUES[name](request)
        if (key := name.removeprefix("vars.")) not in request.vars:
            raise NoMeasurement(f"model.body uses {name}, which this case lacks. Add it.")
        return request.vars[key]

    async def complete(self, request: Request) -> Reply:
        body = request.params | _filled(self._body, lambda name: self._value(request, name))
        async with self.exchange("POST", self.base_url, body) as response:
            text = await read_body(response)
        answer, tokens = self.settings.answer, self.settings.tokens
        with self.reading(text):
            data = json.loads(text) if answer or tokens else None
            found = select(answer, data) if answer else []
            if answer and (len(found) != 1 or found[0].value is None):
                raise Rejected(f"model.answer, {answer}, must select one value in: {excerpt(text)}")
            counts = [n for _, n in select(tokens, data) if type(n) is int] if tokens else []
            output = as_text(found[0].value) if answer else text
        return Reply(output, total_tokens=sum(counts) if counts else None)
