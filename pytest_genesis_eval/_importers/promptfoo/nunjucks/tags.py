"""Cuts a Nunjucks template into its text and the tags that hold an expression."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ..unsupported import Unsupported
from .expressions import STRING, Expression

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


def pieces_of(template: str) -> Iterator[Piece]:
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
