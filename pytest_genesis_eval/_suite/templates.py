"""Jinja, sandboxed. Data is only ever a value here, never a template."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jinja2 import (
    FunctionLoader,
    StrictUndefined,
    TemplateSyntaxError,
    Undefined,
    UndefinedError,
    meta,
)
from jinja2.sandbox import ImmutableSandboxedEnvironment

from .._util.errors import InputError
from .._util.files import read_text, shown
from .._util.jsondata import dump
from .layout import named_path

_ONE_NAME = re.compile(r"\{\{\s*(\w+)\s*\}\}")


def _to_json(value: Any, indent: int | None = None) -> str:
    # Jinja's own filter is for HTML: it sorts keys, and escapes Chinese and `<`.
    if isinstance(value, Undefined):
        return str(value)
    return dump(value) if indent is None else json.dumps(value, ensure_ascii=False, indent=indent)


def _printed(value: Any) -> Any:
    return dump(value) if isinstance(value, dict | list | bool | None) else value


class Templates:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._jinja = ImmutableSandboxedEnvironment(
            loader=FunctionLoader(lambda name: read_text(named_path(folder, name))),
            undefined=StrictUndefined,
            finalize=_printed,
            auto_reload=False,
        )
        self._jinja.filters["tojson"] = _to_json
        self._inline: dict[str, Callable[..., Any]] = {}

    def variables(self, source: str) -> set[str]:
        """Raises TemplateSyntaxError."""
        return meta.find_undeclared_variables(self._jinja.parse(source))

    def check(self, name: str) -> None:
        try:
            self._jinja.get_template(name)
        except TemplateSyntaxError as error:
            raise InputError(
                f"{shown(self._folder / name)}:{error.lineno}: {error.message}. "
                "Put literal braces between {% raw %} and {% endraw %}."
            ) from None

    def render(self, name: str, values: dict[str, Any]) -> str:
        with _explained(name):
            return self._jinja.get_template(name).render(values)

    def value(self, source: str, values: dict[str, Any]) -> Any:
        """Text; or, where the template is one name, that value as it is."""
        if (whole := _ONE_NAME.fullmatch(source)) and whole[1] in values:
            return values[whole[1]]
        with _explained(source):
            if source not in self._inline:
                self._inline[source] = self._jinja.from_string(source).render
            return self._inline[source](values)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except UndefinedError as error:
        raise InputError(
            f"{name}: {error}. Add it to the case's vars, or give it a `| default(...)`."
        ) from None
    except Exception as error:
        raise InputError(f"{name} cannot be rendered: {error}") from None
