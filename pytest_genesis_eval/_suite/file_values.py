"""`file://` values: long text that a case keeps in a file beside it."""

import re
from pathlib import Path, PureWindowsPath
from typing import Any

from .._util.errors import InputError
from .._util.files import parse_json_file, read_text
from .case import Case
from .layout import named_path

_REFERENCE = re.compile(r"\\*file://")


def literal(value: Any) -> Any:
    """The value as a case file must hold it, so that it is not read as a file's name."""
    return f"\\{value}" if isinstance(value, str) and _REFERENCE.match(value) else value


def read_file_values(case: Case, folder: Path, encoding: str, named: set[Path]) -> None:
    """Replaces them in `case`, and adds their files to `named`."""

    def read(value: Any, *, may_be_json: bool = False) -> Any:
        if not (isinstance(value, str) and _REFERENCE.match(value)):
            return value
        if value.startswith("\\"):
            return value[1:]
        name = value.removeprefix("file://")
        if PureWindowsPath(name).anchor:
            raise InputError(
                f"{value} must be relative. If it is just text, put a backslash first."
            )
        named.add(path := named_path(folder, name))
        text = read_text(path, encoding)
        return (
            parse_json_file(text, path) if may_be_json and path.suffix == ".json" else text.strip()
        )

    if case.prompt:
        case.prompt = read(case.prompt)
    if isinstance(case.current_config, str):
        case.current_config = read(case.current_config, may_be_json=True)
    for name, value in case.vars.items():
        case.vars[name] = read(value)
    for turn in case.history:
        turn.content = read(turn.content)
    for check in case.assertions:
        if isinstance(check.value, str):
            check.value = read(check.value, may_be_json=True)
