"""Renders templates with Jinja, sandboxed. Data is only ever a value here, never a template."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jinja2 import (
    FunctionLoader,
    StrictUndefined,
    Template,
    TemplateSyntaxError,
    Undefined,
    UndefinedError,
    meta,
)
from jinja2.sandbox import ImmutableSandboxedEnvironment

from .._util.errors import InputError, did_you_mean, suggest
from .._util.files import ReadText, read_text, shown
from .._util.jsondata import dump
from .layout import named_path

_ONE_NAME = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_UNDEFINED_NAME = re.compile(r"'([^']+)' is undefined")

_JUDGES_VALUES = ("rubric", "answer", "output", "messages", "context")


def _to_json(value: Any, indent: int | None = None) -> str:
    # Jinja's own filter is for HTML: it sorts keys, and escapes Chinese and `<`.
    if isinstance(value, Undefined):
        return str(value)  # raises the error that names the missing variable
    if indent is None:
        return dump(value)
    return json.dumps(value, ensure_ascii=False, indent=indent)


def _printed(value: Any) -> Any:
    """Make `{{ value }}` print JSON where it would print Python, such as `True` or `None`."""
    if isinstance(value, dict | list | bool | None):
        return dump(value)
    return value


class Templates:
    """The templates of one folder: its files by name, and inline ones by their text."""

    def __init__(self, folder: Path, read: ReadText = read_text) -> None:
        self._folder = folder
        self._read = read
        self._jinja = ImmutableSandboxedEnvironment(
            loader=FunctionLoader(lambda name: read(named_path(folder, name))),
            undefined=StrictUndefined,
            finalize=_printed,
            auto_reload=False,
        )
        self._jinja.filters["tojson"] = _to_json
        self._inline: dict[str, Template] = {}

    def variables(self, source: str) -> set[str]:
        """Return the variables that a template's text reads, or raise TemplateSyntaxError."""
        return meta.find_undeclared_variables(self._jinja.parse(source))

    def read(self, name: str) -> tuple[str, list[str | None]]:
        """Return a file's text and the names that it includes, or raise an InputError.

        None stands for a file that only a var names.
        """
        source = self._read(named_path(self._folder, name))
        with self._syntax_explained(name):
            return source, list(meta.find_referenced_templates(self._jinja.parse(source)))

    def plain_lines(self, source: str) -> Iterator[tuple[int, str]]:
        """Yield each piece of text outside tags and `raw` blocks, after the number of its line."""
        is_raw = False
        for first_line, kind, text in self._jinja.lex(source):
            if kind in ("raw_begin", "raw_end"):
                is_raw = kind == "raw_begin"
            elif kind == "data" and not is_raw:
                yield from enumerate(text.split("\n"), first_line)

    def check(self, name: str) -> None:
        """Raise an InputError if the template file of this name cannot be read or parsed."""
        with self._syntax_explained(name):
            self._jinja.get_template(name)

    @contextmanager
    def _syntax_explained(self, name: str) -> Iterator[None]:
        try:
            yield
        except TemplateSyntaxError as error:
            raise InputError(
                f"{shown(self._folder / name)}:{error.lineno}: {error.message}. "
                "Put literal braces between {% raw %} and {% endraw %}."
            ) from None

    def render(self, name: str, values: dict[str, Any]) -> str:
        """Render the template file of this name, or raise an InputError."""
        with _errors_explained(name, values):
            return self._jinja.get_template(name).render(values)

    def value(self, source: str, values: dict[str, Any]) -> Any:
        """Render an inline template as text, or raise an InputError.

        A template that is only `{{ name }}` gives that value as it is, so a list stays a list.
        """
        one_name = _ONE_NAME.fullmatch(source)
        if one_name and one_name[1] in values:
            return values[one_name[1]]
        with _errors_explained(source, values):
            if source not in self._inline:
                self._inline[source] = self._jinja.from_string(source)
            return self._inline[source].render(values)


def _remedy_for(error: UndefinedError, known_names: Iterable[str]) -> str:
    remedy = (
        "Add it to the case's vars, or give it a `| default(...)`. "
        "If the braces are meant as text, put them between {% raw %} and {% endraw %}."
    )
    undefined = _UNDEFINED_NAME.fullmatch(str(error))
    question = did_you_mean(undefined[1], known_names) if undefined else ""
    return f"{question} {remedy}".lstrip()


@contextmanager
def _errors_explained(name: str, known_names: Iterable[str]) -> Iterator[None]:
    """Turn whatever rendering raises into an InputError that names the template."""
    try:
        yield
    except UndefinedError as error:
        raise InputError(f"{name}: {error}. {_remedy_for(error, known_names)}") from None
    except Exception as error:
        raise InputError(f"{name} cannot be rendered: {error}") from None


class JudgePrompt:
    """Holds the template in `judge.prompt`: a file's name, or else the text itself."""

    def __init__(self, written: str, folder: Path) -> None:
        self.path = None if "{{" in written else named_path(folder, written)
        self.source = read_text(self.path) if self.path else written
        self._templates = Templates(folder)
        try:
            names = self._templates.variables(self.source)
        except TemplateSyntaxError as error:
            raise InputError(f"judge.prompt, line {error.lineno}: {error.message}") from None
        if not names.issubset(_JUDGES_VALUES):
            name = min(names.difference(_JUDGES_VALUES))
            raise InputError(
                f"judge.prompt: there is no value {name!r}. {suggest(name, _JUDGES_VALUES)}"
            )
        if "rubric" not in names:
            raise InputError("judge.prompt must show {{ rubric }}, or every check would be alike.")

    def __call__(self, values: dict[str, Any]) -> str:
        """Renders it. `output` is promptfoo's name for the answer."""
        values = {"messages": [], "answer": None, **values}
        return str(self._templates.value(self.source, values | {"output": values["answer"]}))
