"""Gives a case its assertions, its own and the suite's, with its vars filled into them.

The suite's own assertions are templates unless they say `template = false`. A case's are text
unless they say `"template": true`. One inside another follows the outer one, unless it says.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .._checks.assertions.base import Assertion
from .._checks.assertions.types.text import Equals
from .._util.errors import InputError
from .._util.jsondata import as_text, map_strings, strings_in
from .case import Case
from .file_values import FileValues
from .prompts import Prompts, template_values
from .settings import Settings


def _has_template_marks(text: str) -> bool:
    return "{{" in text or "{%" in text


def _fillable_keys(assertion: Assertion) -> dict[str, Any]:
    """Returns what the assertion gives for each of its keys that may hold templates."""
    given_keys = [key for key in assertion.template_keys if key in assertion.model_fields_set]
    return {key: getattr(assertion, key) for key in given_keys}


def marked_texts(assertion: Assertion, outer: bool | None) -> Iterator[tuple[str, bool | None]]:
    """Yields each text in it that looks like a template, and what `template` says of that text."""
    said = outer if assertion.template is None else assertion.template
    for text in filter(_has_template_marks, strings_in(_fillable_keys(assertion))):
        yield text, said
    for inner in assertion.inner:
        yield from marked_texts(inner, said)


def _templates_of(assertion: Assertion, *, by_default: bool) -> list[str]:
    """Returns the texts in an assertion that are templates."""
    return [text for text, is_template in marked_texts(assertion, by_default) if is_template]


def _values_for_assertions(case: Case) -> dict[str, Any]:
    """Returns the values that an assertion's template may use."""
    values = template_values(case)
    if case.category:  # a spreadsheet's column `category` is a field, and often the label too
        values.setdefault("category", case.category)
    return values


class AssertionTemplates:
    """Reads and renders the templates in one suite's assertions."""

    def __init__(self, prompts: Prompts) -> None:
        self._prompts = prompts

    def variables(self, source: str) -> set[str]:
        """Returns the names that a template uses. Raises InputError if its syntax is wrong."""
        from jinja2 import TemplateSyntaxError

        try:
            return self._prompts.templates.variables(source)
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

        values = _values_for_assertions(case)

        def rendered(text: str) -> Any:
            has_marks = _has_template_marks(text)
            return self._prompts.templates.value(text, values) if has_marks else text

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


def any_reads_every_var(assertions: list[Assertion]) -> bool:
    """Says whether code behind one of these assertions, at any depth, may read any var."""
    return any(one.reads_every_var for outer in assertions for one in outer.with_all_inside())


class OwnAssertions:
    """The assertions that apply to every case of a suite, and the check of its label."""

    def __init__(self, settings: Settings, folder: Path, filler: AssertionTemplates) -> None:
        self.specs = list(settings.assertions)
        self._label = settings.scoring.label
        self._filler = filler
        # These are found before `file://` values are read, whose text is a template only if asked.
        templates = [_templates_of(spec, by_default=True) for spec in self.specs]
        self.named: set[Path] = set()
        """The files that the assertions' `file://` values name."""
        FileValues(folder, settings.encoding, self.named).read_into_assertions(self.specs)
        for own, spec in zip(templates, self.specs, strict=True):
            own += _templates_of(spec, by_default=False)
        self.templated = [bool(own) for own in templates]
        sources = [source for own in templates for source in own]
        self.variables = {name for source in sources for name in filler.variables(source)}
        """The vars that the templates and `scoring.label` use."""
        if self._label:
            self.variables.add(self._label)
        self.label_index = self._find_label_check(templates)
        """The position of the check that says whether the label is right."""

    def _find_label_check(self, templates: list[list[str]]) -> int:
        """The first assertion that asks for the label, or else the implied one after them all."""
        if self._label:
            label_word = re.compile(rf"\b{re.escape(self._label)}\b")
            for index, own in enumerate(templates):
                if label_word.search(" ".join(own)) and not self.specs[index].is_negated:
                    return index
        return len(self.specs)

    @property
    def label_in_any_case(self) -> bool:
        """The suite has labels, and their check takes them in upper or lower case."""
        if self.label_index == len(self.specs):
            return self._label is not None
        spec = self.specs[self.label_index]
        return getattr(spec, "ignore_case", False) or getattr(spec, "always_ignores_case", False)

    def label_of(self, case: Case) -> str | None:
        """The case's true label. Under `scoring.label`, only a skipped case may have none."""
        if self._label is None:
            return None
        label = _values_for_assertions(case).get(self._label)
        if label not in (None, ""):
            return as_text(label)
        if case.skip:
            return None
        raise InputError(
            f"it has no {self._label!r}, which scoring.label names. Fill it in, or `skip` the case."
        )

    def apply_to(self, case: Case) -> bool:
        """Says whether a case gets these checks. A skipped one may lack the values they need."""
        if not case.skip:
            return True
        try:
            for index in range(len(self.specs)):
                self.for_case(index, case)
        except InputError:
            return False
        return self._label is None or self.label_of(case) is not None

    def for_case(self, index: int, case: Case) -> Assertion:
        """The assertion at this position, with any templates filled in from the case."""
        spec = self.specs[index]
        if not self.templated[index]:
            return spec
        return self._filler.filled(spec, case, by_default=True)

    def implied(self, case: Case) -> list[Assertion]:
        """Where no assertion asks for the label, `scoring.label` asks that it is the answer."""
        if self._label is None or self.label_index < len(self.specs):
            return []
        return [Equals(type="equals", value=self.label_of(case), trim=True, ignore_case=True)]
