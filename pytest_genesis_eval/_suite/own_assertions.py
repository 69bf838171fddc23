"""The suite's own `[[assert]]` tables, whose values are templates over a case's vars."""

import re
from pathlib import Path

from .._checks.assertions.base import Assertion
from .._checks.assertions.types.text import Equals
from .._util.errors import InputError
from .._util.jsondata import as_text
from .assertion_templates import AssertionTemplates, templates_of, values_for_assertions
from .case import Case
from .file_values import FileValues
from .settings import Settings


class OwnAssertions:
    """The assertions that apply to every case of a suite, and the check of its label."""

    def __init__(self, settings: Settings, folder: Path, filler: AssertionTemplates) -> None:
        self.specs = list(settings.assertions)
        self._label = settings.scoring.label
        self._filler = filler
        # These are found before `file://` values are read, whose text is a template only if asked.
        templates = [templates_of(spec, by_default=True) for spec in self.specs]
        self.named: set[Path] = set()
        """The files that the assertions' `file://` values name."""
        FileValues(folder, settings.encoding, self.named).read_into_assertions(self.specs)
        for own, spec in zip(templates, self.specs, strict=True):
            own += templates_of(spec, by_default=False)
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
        label = values_for_assertions(case).get(self._label)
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
