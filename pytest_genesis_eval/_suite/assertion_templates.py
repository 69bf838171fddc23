"""Fills a case's vars into the assertions whose values are templates.

The suite's own assertions are templates unless they say `template = false`. A case's are text
unless they say `"template": true`. One inside another follows the outer one, unless it says.
"""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._checks.assertions.base import Assertion
from .._util.errors import InputError
from .._util.jsondata import map_strings
from .case import Case
from .prompts import template_values

if TYPE_CHECKING:
    from .templates import Templates


def _has_template_marks(value: Any) -> bool:
    return isinstance(value, str) and ("{{" in value or "{%" in value)


def _texts_with_marks(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _texts_with_marks(item)
    elif _has_template_marks(value):
        yield value


def _fillable_keys(assertion: Assertion) -> dict[str, Any]:
    """Returns what the assertion gives for each of its keys that may hold templates."""
    given_keys = [key for key in assertion.template_keys if key in assertion.model_fields_set]
    return {key: getattr(assertion, key) for key in given_keys}


def marked_texts(assertion: Assertion, outer: bool | None) -> Iterator[tuple[str, bool | None]]:
    """Yields each text in it that looks like a template, and what `template` says of that text."""
    said = outer if assertion.template is None else assertion.template
    for text in _texts_with_marks(_fillable_keys(assertion)):
        yield text, said
    for inner in assertion.inner:
        yield from marked_texts(inner, said)


def templates_of(assertion: Assertion, *, by_default: bool) -> list[str]:
    """Returns the texts in an assertion that are templates."""
    return [text for text, is_template in marked_texts(assertion, by_default) if is_template]


def values_for_assertions(case: Case) -> dict[str, Any]:
    """Returns the values that an assertion's template may use."""
    values = template_values(case)
    if case.category:  # a spreadsheet's column `category` is a field, and often the label too
        values.setdefault("category", case.category)
    return values


class AssertionTemplates:
    """Reads and renders the templates in one suite's assertions."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @cached_property
    def _templates(self) -> "Templates":
        from .templates import Templates  # Jinja is slow to import.

        return Templates(self._folder)

    def variables(self, source: str) -> set[str]:
        """Returns the names that a template uses. Raises InputError if its syntax is wrong."""
        from jinja2 import TemplateSyntaxError

        try:
            return self._templates.variables(source)
        except TemplateSyntaxError as error:
            raise InputError(
                f"assert: {error.message}. Put literal braces in a {{% raw %}} block."
            ) from None

    def filled(self, assertion: Assertion, case: Case, *, by_default: bool) -> Assertion:
        """Returns the assertion with the case's values in its templates, or raises InputError."""
        is_template = by_default if assertion.template is None else assertion.template
        if assertion.inner:
            inner = [self.filled(one, case, by_default=is_template) for one in assertion.inner]
            assertion = assertion.with_inner(inner)
        if not is_template:
            return assertion

        values = values_for_assertions(case)

        def rendered(text: str) -> Any:
            return self._templates.value(text, values) if _has_template_marks(text) else text

        written = _fillable_keys(assertion)
        filled = map_strings(written, rendered)
        if written.get("value") and filled["value"] in ("", None):
            raise InputError(f"{written['value']} is empty for this case. Fill it in.")
        return assertion.model_copy(update=filled)

    def of_case(self, case: Case, turn: int | None) -> list[Assertion]:
        """Returns the assertions of the case itself, or of its turn of this number, filled in."""
        assertions = case.assertions if turn is None else case.turns[turn - 1].assertions
        if not any(one.template or one.inner for one in assertions):
            return assertions
        request = case if turn is None else case.request_of(turn)
        return [self.filled(one, request, by_default=False) for one in assertions]
