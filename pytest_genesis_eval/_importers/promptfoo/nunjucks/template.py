"""Cuts a Nunjucks template into its text and its tags, to render it or to write it as Jinja.

The Jinja template gives the same text as Nunjucks would, for each of the tests.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from jinja2 import TemplateError
from jinja2.runtime import LoopContext, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment

from ...._suite.templates import Templates
from ...._suite.unused_inputs import SINGLE_BRACES, plain_name
from ...._util.errors import InputError
from ...._util.jsondata import same
from ...draft import Unsupported
from .expressions import STRING, Expression, Scope, respelled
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
_RENAMED = (
    (r"\|\s*dump\b", "| tojson"),
    (r"\.toUpperCase\(", ".upper("),
    (r"\.toLowerCase\(", ".lower("),
    (r"\.trim\(", ".strip("),
    (r"\.startsWith\(", ".startswith("),
    (r"\.endsWith\(", ".endswith("),
    (r"\.join\(", " | join("),
    # Jinja would take these keys for the methods of a Python dict.
    (r"\.(items|keys|values|get|copy|update|pop|clear)\b", r'["\1"]'),
)
_LENGTH = ((r"(?<!\bloop)\.length\b", " | length"),)
# These are the ways to write an expression `@` in each kind of tag, the plainest first.
_FORMS: dict[Use, tuple[str, ...]] = {
    "output": (
        '@ | default("")',
        '@ if @ is not none else ""',
        '@ if @ | default(none) is not none else ""',
        '@ | join(",")',
        '@ | default([], true) | join(",")',
        '@ | join(",") if @ is sequence and @ is not string else @',
    ),
    "condition": ("@ | default(false)", '@ | default(none) not in [none, false, 0, ""]'),
    "items": ("@ | default([], true)",),
    "pairs": ("@.items()", "(@ | default({}, true)).items()"),
    "value": (),
}
# These try an expression out. All but the first hand its value to `_keep`.
_TRIALS: dict[Use, str] = {
    "output": "{{ @ }}{##}",
    "condition": "{{ _keep(true if (@) else false) }}",
    "items": "{{ _keep((@) | list) }}",
    "pairs": '{{ _keep((@) | map("list") | list) }}',
    "value": "{{ _keep(@) }}",
}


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


_Evaluations = list[tuple[int, Evaluation]]
"""These are the evaluations of one tag, each with the position of its test."""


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


@dataclass
class Translation:
    """A Jinja template, and what its tests need beside it."""

    text: str
    new_vars: list[dict[str, Any]]
    """For each test, these are the values of the expressions that Jinja cannot evaluate."""
    notes: list[str]


def _spellings(tag: Tag, evaluations: _Evaluations) -> list[str]:
    """Returns the ways to spell a tag's expression in Jinja, of which one may mean the same."""
    code = respelled(tag.expression.code, _RENAMED)
    spellings = [respelled(code, _LENGTH), code]
    missing = {
        name
        for _, evaluation in evaluations
        for name, value in evaluation.scope.items()
        if value is UNDEFINED
    }
    defaults = [(rf"(?<![\w.]){name}\b(?!\()", f'({name} | default(""))') for name in missing]
    spellings += [respelled(spelling, defaults) for spelling in spellings]
    return list(dict.fromkeys(spellings))


def _candidates(tag: Tag, evaluations: _Evaluations) -> Iterator[str]:
    for spelling in _spellings(tag, evaluations):
        yield spelling
        operand = spelling if re.fullmatch(r'[\w.\[\]"]+', spelling) else f"({spelling})"
        for form in _FORMS[tag.use]:
            yield form.replace("@", operand)


class Translator:
    """Translates the templates of one config, whose tests have these vars."""

    def __init__(self, tests: list[dict[str, Any]], jinja: Templates) -> None:
        self._tests = tests
        self._jinja = jinja
        self._taken_names = {name for values in tests for name in values}
        self._var_names = {plain_name(name): name for name in sorted(self._taken_names)}

    def translate(self, template: Template) -> Translation:
        """Returns the template in Jinja, or raises Unsupported."""
        evaluations: dict[Tag, _Evaluations] = defaultdict(list)
        for position, values in enumerate(self._tests):
            with suppress(Unsupported):  # Such a test is skipped, so it decides nothing here.
                for evaluation in template.trace(values)[1]:
                    evaluations[evaluation.tag].append((position, evaluation))

        translation = Translation("", [{} for _ in self._tests], [])
        parts = []
        for piece in template.pieces:
            if isinstance(piece, Tag):
                code = self._code(piece, evaluations[piece], translation)
                parts.append(piece.opening + code + piece.closing)
            elif isinstance(piece, Text):
                parts.append(self._with_braces_kept(piece, translation))
            else:
                parts.append(piece)
        translation.text = "".join(parts)
        return translation

    def _with_braces_kept(self, text: str, translation: Translation) -> str:
        """Marks a var's name in single braces as meant, since a suite takes that for a slip."""

        def kept(braces: re.Match[str]) -> str:
            name = self._var_names.get(plain_name(braces[1]))
            if name is None:
                return braces[0]
            translation.notes.append(
                f"A prompt sends {braces[0]} as it is, here as there. "
                f"For the var's value, write {{{{ {name} }}}}."
            )
            return "{% raw %}" + braces[0] + "{% endraw %}"

        return SINGLE_BRACES.sub(kept, text)

    def _code(self, tag: Tag, evaluations: _Evaluations, translation: Translation) -> str:
        for candidate in _candidates(tag, evaluations):
            if all(self._agrees(candidate, evaluation) for _, evaluation in evaluations):
                return candidate
        return self._as_new_var(tag, evaluations, translation)

    def _agrees(self, code: str, evaluation: Evaluation) -> bool:
        """Says whether Jinja makes of this code what Nunjucks made of the tag's expression."""
        kept: list[Any] = []
        scope = {name: value for name, value in evaluation.scope.items() if value is not UNDEFINED}
        trial = _TRIALS[evaluation.tag.use].replace("@", code)
        try:
            text = self._jinja.value(trial, scope | {"_keep": kept.append})
        except InputError:
            return False
        result = kept[0] if kept else text
        if not isinstance(result, str | int | float | list | dict | None):
            return evaluation.result is UNDEFINED
        return same(result, evaluation.result)

    def _as_new_var(self, tag: Tag, evaluations: _Evaluations, translation: Translation) -> str:
        """Gives each test the expression's value as a var, and returns that var's name."""
        written = tag.expression.written
        name = "_".join(re.findall(r"[^\W\d]\w*", written)[:4]) or "value"
        while name in self._taken_names or name in tag.expression.names:
            name += "_"
        self._taken_names.add(name)
        for position, evaluation in evaluations:
            if evaluation.result is UNDEFINED:
                continue
            earlier = translation.new_vars[position].setdefault(name, evaluation.result)
            if not same(earlier, evaluation.result):
                raise Unsupported(f"a template with `{written}` in a loop, which Jinja lacks")
        translation.notes.append(
            f"Jinja has no equal of `{written}`, so each case has its value in the var {name}."
        )
        return name
