"""Renders a template as Nunjucks would. Jinja runs its loops, and we evaluate its expressions."""

from collections.abc import Callable
from typing import Any, NamedTuple

from jinja2 import TemplateError
from jinja2.runtime import LoopContext, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment

from ..unsupported import Unsupported
from .expressions import Scope
from .javascript import UNDEFINED, holds_an_object, is_true, printed
from .tags import Tag, pieces_of

_JINJA = ImmutableSandboxedEnvironment(keep_trailing_newline=True)
_LOOP_KEYS = ("index", "index0", "revindex", "revindex0", "first", "last", "length")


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
        self.pieces = list(pieces_of(text))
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
