"""`file://` values: long text that a case keeps in a file beside it."""

import re
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from .._checks.assertions.base import Assertion
from .._util.errors import InputError
from .._util.files import parse_json_file, read_text
from .case import Case, CaseTurn
from .layout import named_path

# Each backslash before it escapes it once.
_REFERENCE = re.compile(r"\\*file://")


def _looks_like_reference(value: Any) -> bool:
    return isinstance(value, str) and _REFERENCE.match(value) is not None


def literal(value: Any) -> Any:
    """The value as a case file must hold it, so that it is not read as a file's name."""
    return f"\\{value}" if _looks_like_reference(value) else value


@dataclass(frozen=True)
class FileValues:
    """Replaces `file://` values with what their files hold."""

    folder: Path
    encoding: str
    named: set[Path]
    """Every file that is read is added to this."""

    def read_into_case(self, case: Case) -> None:
        """Replaces those in the case's inputs and assertions."""
        requests: list[Case | CaseTurn] = [case, *case.turns]
        for request in requests:
            if request.prompt:
                request.prompt = self._read(request.prompt)
            for name, value in request.vars.items():
                request.vars[name] = self._read(value)
            self.read_into_assertions(request.assertions)
        if isinstance(case.current_config, str):
            case.current_config = self._read(case.current_config, may_be_json=True)
        for message in case.history:
            message.content = self._read(message.content)
        for answer in case.tool_results or []:
            if _looks_like_reference(answer.result):
                answer.result = self._read(answer.result)

    def read_into_assertions(self, assertions: list[Assertion]) -> None:
        """Replaces the `value` of each assertion in the list that names a file there."""
        for index, assertion in enumerate(assertions):
            self.read_into_assertions(assertion.inner)
            if "value" not in assertion.model_fields_set:
                continue
            value = vars(assertion)["value"]
            if _looks_like_reference(value):
                content = self._read(value, may_be_json=True)
                assertions[index] = assertion.model_copy(update={"value": content})

    def _read(self, value: Any, *, may_be_json: bool = False) -> Any:
        if not _looks_like_reference(value):
            return value
        if value.startswith("\\"):
            return value[1:]
        name = value.removeprefix("file://")
        if PureWindowsPath(name).anchor:
            raise InputError(
                f"{value} must be relative. If it is just text, put a backslash first."
            )
        path = named_path(self.folder, name)
        self.named.add(path)
        text = read_text(path, self.encoding)
        if may_be_json and path.suffix == ".json":
            return parse_json_file(text, path)
        return text.strip()
