"""Writes a Nunjucks template as a Jinja one that gives the same text for each of the tests."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ...._suite.templates import Templates
from ...._suite.unused_inputs import SINGLE_BRACES, plain_name
from ...._util.errors import InputError
from ...._util.jsondata import same
from ...draft import Unsupported
from .expressions import respelled
from .javascript import UNDEFINED
from .template import Evaluation, Tag, Template, Text, Use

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

_Evaluations = list[tuple[int, Evaluation]]
"""These are the evaluations of one tag, each with the position of its test."""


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
