"""Cuts a template into its text and its tags, and renders it as Nunjucks would.

Jinja runs its loops, and we evaluate its expressions.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from jinja2 import TemplateError
from jinja2.runtime import LoopContext, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment

from ...draft import Unsupported
from .expressions import STRING, Expression, Scope
from .javascript import UNDEFINED, holds_an_object, is_true, printed

_CODE = rf"""(?:{STRING}|[^"'])*?"""
TAG = re.compile(
    r"\{%-?\s*(?P<raw>raw|verbatim)\s*-?%\}(?P<text>.*?)\{%-?\s*end(?P=raw)\s*-?%\}"
    r"|(?P<comment>\{#.*?#\})"
    rf"|\{{\{{-?\s*(?P<output>{_CODE})\s*-?\}}\}}"
    rf"|\{{%-?\s*(?P<keyword>\w+)\s*(?P<rest>{_CODE})\s*-?%\}}"
    r"|(?P<unclosed>\{[{%#])",
    re.DOTALL,
)
_LOOP = re.compile(r"(?P<names>\w+(?:\s*,\s*\w+)*)\s+in\b\s*(?P<code>.+)", re.DOTALL)
_ASSIGNMENT = re.compile(r"(?P<name>\w+)\s*=\s*(?P<code>.+)", re.DOTALL)
_SAME_IN_JINJA = {"else", "endif", "endfor", "set", "endset", "macro", "endmacro"}

Use = Literal["output", "condition", "items", "pairs", "value"]
"""A tag prints its expression, tests it, loops over it with one or two names, or stores it."""

_JINJA = ImmutableSandboxedEnvironment(keep_trailing_newline=True)
_LOOP_KEYS = ("index", "index0", "revindex", "revindex0", "first", "last", "length")


@dataclass(frozen=True, eq=False)
class Tag:
    """A tag with an expression, which stands between `opening` and `closing`."""

    opening: str
    expression: Expression
    closing: str
    use: Use


class Text(str):
    """This is text of the prompt itself, where a plain `str` is a tag that needs no change."""


Piece = Tag | Text | str


def _tag(match: re.Match[str], start: int, end: int, use: Use) -> Tag:
    """Makes the tag whose expression stands from `start` to `end` in the template."""
    template = match.string
    opening = template[match.start() : start].replace("elseif", "elif")
    return Tag(opening, Expression(template[start:end]), template[end : match.end()], use)


def _statement(match: re.Match[str]) -> Piece:
    keyword = match["keyword"]
    start, end = match.span("rest")
    if keyword in ("if", "elif", "elseif"):
        return _tag(match, start, end, "condition")
    loop = _LOOP.fullmatch(match["rest"])
    if keyword == "for" and loop:
        use: Use = "pairs" if "," in loop["names"] else "items"
        return _tag(match, start + loop.start("code"), end, use)
    assignment = _ASSIGNMENT.fullmatch(match["rest"])
    if keyword == "set" and assignment:
        return _tag(match, start + assignment.start("code"), end, "value")
    if keyword in _SAME_IN_JINJA:
        return match[0]
    raise Unsupported(f"a template with the tag {keyword!r}")


def _check_assignments(template: str) -> None:
    """Refuses a loop that changes a name from outside it, since Jinja forgets such a change."""
    names_by_depth: list[set[str]] = [set()]
    for match in TAG.finditer(template):
        if match["unclosed"]:
            raise Unsupported(f"a template in which {match[0]} is not closed")
        if match["keyword"] == "for":
            names_by_depth.append(set())
        elif match["keyword"] == "endfor" and len(names_by_depth) > 1:
            names_by_depth.pop()
        elif match["keyword"] == "set":
            name = match["rest"].partition("=")[0].strip()
            if any(name in outer for outer in names_by_depth[:-1]):
                raise Unsupported(f"a template with a loop that changes {name!r}")
            names_by_depth[-1].add(name)


def _pieces_of(template: str) -> Iterator[Piece]:
    """Yields a template's pieces in order, or raises Unsupported."""
    _check_assignments(template)
    position = 0
    for match in TAG.finditer(template):
        yield Text(template[position : match.start()])
        position = match.end()
        if match["raw"]:
            yield "{% raw %}" + match["text"] + "{% endraw %}"
        elif match["comment"]:
            yield match[0]
        elif match["keyword"]:
            yield _statement(match)
        else:
            yield _tag(match, *match.span("output"), "output")
    yield Text(template[position:])


class Evaluation(NamedTuple):
    """One time that a tag was reached: the values of the names in it, and what it came to."""

    tag: Tag
    scope: Scope
    result: Any


def _as_nunjucks_sees(value: Any) -> Any:
    if isinstance(value, LoopContext):
        return {key: getattr(value, key) for key in _LOOP_KEYS}
    if isinstance(value, str | int | float | list | dict | Macro | None):
        return value
    return UNDEFINED  # So too are Jinja's own globals, such as `namespace`.


def _result_for(tag: Tag, value: Any) -> Any:
    """Returns as much of an expression's value as its tag makes use of."""
    if tag.use == "output":
        return printed(value)
    if tag.use == "condition":
        return is_true(value)
    if tag.use == "pairs" and isinstance(value, dict):
        return [list(pair) for pair in value.items()]
    if tag.use in ("items", "pairs"):
        return list(value) if isinstance(value, list | str) else []
    return value


class Template:
    """A Nunjucks template. Creating or rendering one may raise Unsupported."""

    def __init__(self, text: str, note: Callable[[str], None]) -> None:
        self.pieces = list(_pieces_of(text))
        self._note = note
        parts = []
        for position, piece in enumerate(self.pieces):
            if isinstance(piece, Tag):
                scope = ", ".join(f"{name!r}: {name}" for name in piece.expression.names)
                parts.append(f"{piece.opening} _evaluate({position}, {{{scope}}}) {piece.closing}")
            else:
                parts.append(piece)
        try:
            self._compiled = _JINJA.from_string("".join(parts))
        except TemplateError as error:
            raise Unsupported(f"a template that cannot be read ({error})") from None

    def render(self, values: dict[str, Any]) -> str:
        """Returns the text for these vars."""
        return self.trace(values)[0]

    def trace(self, values: dict[str, Any]) -> tuple[str, list[Evaluation]]:
        """Returns the text for these vars, and every evaluation on the way to it."""
        evaluations = []

        def evaluate(position: int, names: Scope) -> Any:
            tag = self.pieces[position]
            assert isinstance(tag, Tag)
            scope = {name: _as_nunjucks_sees(value) for name, value in names.items()}
            value = tag.expression.evaluate(scope)
            if tag.use == "output" and holds_an_object(value):
                self._note(
                    f"{{{{ {tag.expression.written} }}}} printed [object Object] there. "
                    "Here it prints JSON."
                )
            evaluations.append(Evaluation(tag, scope, _result_for(tag, value)))
            return evaluations[-1].result

        try:
            return self._compiled.render(values | {"_evaluate": evaluate}), evaluations
        except (TemplateError, TypeError, ValueError, RecursionError) as error:
            raise Unsupported(f"a template that cannot be rendered ({error})") from None
