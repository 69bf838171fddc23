"""The suite's own `[[assert]]` tables, whose values are templates over a case's vars."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .._checks.assertions.base import Assertion
from .._checks.assertions.types.text import Equals
from .._util.errors import InputError
from .._util.jsondata import as_text, map_strings
from .case import Case
from .file_values import FileValues
from .prompts import template_values
from .settings import Settings


def _is_template(value: Any) -> bool:
    return isinstance(value, str) and ("{{" in value or "{%" in value)


def _templates_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _templates_in(item)
    elif _is_template(value):
        yield value


def _rendered(value: Any, render: Callable[[str], Any]) -> Any:
    return map_strings(value, lambda text: render(text) if _is_template(text) else text)


def _template_values_of(assertion: Assertion) -> dict[str, Any]:
    """What the assertion gives for each of its keys that may hold templates."""
    given_keys = [key for key in assertion.template_keys if key in assertion.model_fields_set]
    return {key: getattr(assertion, key) for key in given_keys}


def _templates_of(assertion: Assertion) -> list[str]:
    return list(_templates_in([_template_values_of(one) for one in assertion.with_all_inside()]))


class OwnAssertions:
    """The assertions that apply to every case of a suite, and the check of its label."""

    def __init__(self, settings: Settings, folder: Path) -> None:
        self.specs = list(settings.assertions)
        self._label = settings.scoring.label
        # These are found before `file://` values are read, whose text is no template of ours.
        templates = [_templates_of(spec) for spec in self.specs]
        self.templated = [bool(own) for own in templates]
        self.named: set[Path] = set()
        """The files that the assertions' `file://` values name."""
        FileValues(folder, settings.encoding, self.named).read_into_assertions(self.specs)
        self.variables = self._load_templates(templates, folder)
        """The vars that the templates and `scoring.label` use."""
        if self._label:
            self.variables.add(self._label)
        self.label_index = self._find_label_check(templates)
        """The position of the check that says whether the label is right."""

    def _load_templates(self, templates: list[list[str]], folder: Path) -> set[str]:
        """Checks the templates' syntax, and returns the names that they use."""
        sources = [source for own in templates for source in own]
        if not sources:
            return set()
        from jinja2 import TemplateSyntaxError

        from .templates import Templates

        self._templates = Templates(folder)
        try:
            return {name for source in sources for name in self._templates.variables(source)}
        except TemplateSyntaxError as error:
            raise InputError(
                f"assert: {error.message}. Put literal braces in a {{% raw %}} block."
            ) from None

    def _find_label_check(self, templates: list[list[str]]) -> int:
        """The first assertion that asks for the label, or else the implied one after them all."""
        if self._label:
            label_word = re.compile(rf"\b{re.escape(self._label)}\b")
            for index, own in enumerate(templates):
                if label_word.search(" ".join(own)) and not self.specs[index].is_negated:
                    return index
        return len(self.specs)

    def _values(self, case: Case) -> dict[str, Any]:
        values = template_values(case)
        if case.category:  # a spreadsheet's column `category` is a field, and often the label too
            values.setdefault("category", case.category)
        return values

    def label_of(self, case: Case) -> str | None:
        """The case's true label, or None in a suite without `scoring.label`."""
        if self._label is None:
            return None
        label = self._values(case).get(self._label)
        if label in (None, ""):
            raise InputError(f"it has no {self._label!r}, which scoring.label names. Fill it in.")
        return as_text(label)

    def for_case(self, index: int, case: Case) -> Assertion:
        """The assertion at this position, with any templates filled in from the case."""
        spec = self.specs[index]
        if not self.templated[index]:
            return spec
        return self._filled(spec, self._values(case))

    def _filled(self, spec: Assertion, values: dict[str, Any]) -> Assertion:
        spec = spec.with_inner([self._filled(one, values) for one in spec.inner])
        written = _template_values_of(spec)
        filled = _rendered(written, lambda source: self._templates.value(source, values))
        if written.get("value") and filled["value"] in ("", None):
            raise InputError(f"{written['value']} is empty for this case. Fill it in.")
        return spec.model_copy(update=filled)

    def implied(self, case: Case) -> list[Assertion]:
        """Where no assertion asks for the label, `scoring.label` asks that it is the answer."""
        if self._label is None or self.label_index < len(self.specs):
            return []
        return [Equals(type="equals", value=self.label_of(case), trim=True, ignore_case=True)]
