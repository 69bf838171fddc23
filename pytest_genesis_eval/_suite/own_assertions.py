"""The suite's own `[[assert]]` tables, whose values are templates over a case's vars."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .._checks.assertions.spec import Assertion
from .._util.errors import InputError
from .._util.jsondata import as_text
from .case import Case
from .file_values import read_file_values
from .prompts import template_values
from .settings import Settings


def _templates_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _templates_in(item)
    elif isinstance(value, str) and ("{{" in value or "{%" in value):
        yield value


def _rendered(value: Any, render: Callable[[str], Any]) -> Any:
    if isinstance(value, dict):
        return {key: _rendered(item, render) for key, item in value.items()}
    if isinstance(value, list):
        return [_rendered(item, render) for item in value]
    return render(value) if any(_templates_in(value)) else value


class OwnAssertions:
    def __init__(self, settings: Settings, folder: Path) -> None:
        self.specs, self._label = list(settings.assertions), settings.scoring.label
        sources = [[*_templates_in([spec.value, spec.arguments])] for spec in self.specs]
        self.named: set[Path] = set()
        read_file_values(
            Case.model_construct(assertions=self.specs), folder, settings.encoding, self.named
        )
        self.templated = [bool(own) for own in sources]
        self.variables = {self._label} if self._label else set()
        if any(sources):
            from jinja2 import TemplateSyntaxError

            from .templates import Templates

            self._templates = Templates(folder)
            try:
                self.variables.update(
                    *(self._templates.variables(s) for own in sources for s in own)
                )
            except TemplateSyntaxError as error:
                raise InputError(
                    f"assert: {error.message}. Put literal braces in a {{% raw %}} block."
                ) from None
        word = re.compile(rf"\b{re.escape(self._label or '')}\b")
        about = (
            index
            for index, own in enumerate(sources)
            if self._label
            and word.search(" ".join(own))
            and not self.specs[index].type.startswith("not-")
        )
        self.label_index = next(about, len(self.specs))
        """Of the assertion that says whether the label is right."""

    def _values(self, case: Case) -> dict[str, Any]:
        # A spreadsheet's column `category` is a field, and is often the label too.
        return ({"category": case.category} if case.category else {}) | template_values(case)

    def label_of(self, case: Case) -> str | None:
        if self._label is None:
            return None
        if (label := self._values(case).get(self._label)) in (None, ""):
            raise InputError(f"it has no {self._label!r}, which scoring.label names. Fill it in.")
        return as_text(label)

    def rendered(self, index: int, case: Case) -> Assertion:
        spec, values = self.specs[index], self._values(case)
        update = {
            key: _rendered(getattr(spec, key), lambda source: self._templates.value(source, values))
            for key in spec.model_fields_set & {"value", "arguments"}
        }
        if update.get("value") in ("", None) and spec.value:
            raise InputError(f"{spec.value} is empty for this case. Fill it in.")
        return spec.model_copy(update=update)

    def implied(self, case: Case) -> list[Assertion]:
        """`scoring.label` alone asks that the answer is the label."""
        if self._label is None or self.label_index < len(self.specs):
            return []
        return [Assertion(type="equals", value=self.label_of(case), trim=True, ignore_case=True)]
