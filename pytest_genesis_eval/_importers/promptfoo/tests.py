"""Turns promptfoo's tests into cases, and marks as skipped any that would lose an assertion."""

from dataclasses import dataclass
from itertools import product
from typing import Any

from ..._suite.file_values import literal
from ..._util.errors import InputError
from ..._util.jsondata import as_text, brief, dump
from ..draft import Draft, DraftCase, slug
from .assertions import flattened, import_assertion
from .conversations import NOTHING_CHECKED
from .source import Source, listed
from .unsupported import Unsupported
from .variables import choices_of, resolved

_KNOWN_KEYS = {
    "description",
    "vars",
    "assert",
    "metadata",
    "options",
    "threshold",
    "category",
    "tags",
}
_KNOWN_OPTIONS = {"disableDefaultAsserts", "disableVarExpansion", "provider"}


@dataclass(frozen=True)
class _Test:
    """A promptfoo test, with what it inherits from the config's `defaultTest`."""

    number: int
    written: dict[str, Any]
    """The test alone, as the config has it."""
    metadata: dict[str, Any]
    choices: dict[str, list[Any]]
    """The values that each var takes. Every combination of them becomes a case."""
    assertions: list[dict[str, Any]]
    losses: list[str]
    """What none of the test's cases can carry over."""


@dataclass
class ImportedTest:
    """One combination of a test's vars, and the case that it becomes."""

    values: dict[str, Any]
    """These are the vars as promptfoo's templates see them."""
    case: DraftCase
    losses: list[str]
    conversation_id: str

    def forget_files_in_vars(self) -> None:
        """Drops from the case the vars that hold a whole file, which is now an attachment."""
        for name, value in self.values.items():
            if isinstance(value, str) and value.startswith("data:") and ";base64," in value:
                self.case["vars"].pop(name, None)

    def mark_spent_vars(self, used: set[str]) -> list[str]:
        """Puts an underscore before each var that nothing reads any more, and lists those."""
        values = self.case["vars"]
        spent = [
            name
            for name in values
            if name not in used and not name.startswith("_") and f"_{name}" not in values
        ]
        self.case["vars"] = {
            f"_{name}" if name in spent else name: value for name, value in values.items()
        }
        return spent

    def skip_if_incomplete(self) -> None:
        """Marks the case as skipped if it has lost anything, or checks nothing."""
        if self.losses:
            self.case["skip"] = f"not imported: {'; '.join(self.losses)}"
        elif not self.case["assert"]:
            self.case["skip"] = NOTHING_CHECKED


def _merged(
    key: str, written: dict[str, Any], default: dict[str, Any], source: Source
) -> dict[str, Any]:
    """Return a test's mapping under `key`, on top of the default test's."""
    merged: dict[str, Any] = {}
    for test in (default, written):
        for mapping in source.each(test.get(key)):
            merged.update(mapping.items())
    return merged


def _read_test(
    number: int, written: dict[str, Any], default: dict[str, Any], source: Source, draft: Draft
) -> _Test:
    options = _merged("options", written, default, source)
    metadata = _merged("metadata", written, default, source)
    given_vars = _merged("vars", written, default, source)

    keys = written.keys() | default.keys()
    unknown_keys = (keys - _KNOWN_KEYS) | (options.keys() - _KNOWN_OPTIONS)
    losses = [f"the key {key!r}" for key in sorted(unknown_keys)]
    if "threshold" in keys:
        draft.note("A test's weighted threshold is left out: every assertion must hold.")

    if "provider" in (written.get("options") or {}):
        draft.note("A test's own grading provider is left out: the suite has one judge.")

    assertions = []
    if not options.get("disableDefaultAsserts"):
        assertions.extend(flattened(default.get("assert")))
    assertions.extend(flattened(written.get("assert")))

    expand_lists = not options.get("disableVarExpansion")
    try:
        choices = {
            name: choices_of(value, source, expand_lists=expand_lists)
            for name, value in given_vars.items()
        }
    except Unsupported as error:
        losses.append(str(error))
        choices = {name: [value] for name, value in given_vars.items()}
    return _Test(number, written, metadata, choices, assertions, losses)


def _tags(test: _Test) -> list[str]:
    """Return the test's own tags, and one for each value of its metadata."""
    tags = [*test.written.get("tags", ())]
    for key, values in test.metadata.items():
        if key == "category":
            continue  # a case has a field for it
        for value in listed(values):
            if key == "tags":
                tags.append(as_text(value))
            else:
                tags.append(f"{key}:{as_text(value)}")
    return tags


def _described_case(test: _Test, draft: Draft) -> DraftCase:
    """Begin a case with an id of its own, and the test's description, category and tags."""
    description = as_text(test.written.get("description") or "")
    category = test.written.get("category") or test.metadata.get("category")
    tags = _tags(test)
    case: DraftCase = {"id": draft.unique(slug(description) or f"test-{test.number}")}
    if description:
        case["description"] = description
    if category:
        case["category"] = as_text(category)
    if tags:
        case["tags"] = tags
    return case


def _import_test(test: _Test, values: dict[str, Any], source: Source, draft: Draft) -> ImportedTest:
    """Make the case for one combination of a test's vars."""
    losses = list(test.losses)
    try:
        values = resolved(values, source)
    except Unsupported as error:
        losses.append(str(error))

    assertions = []
    for theirs in test.assertions:
        try:
            assertions += import_assertion(theirs, values, source, draft)
        except Unsupported as error:
            losses.append(
                f"{error}: {brief(theirs['value'], 200)}" if "value" in theirs else str(error)
            )

    case = _described_case(test, draft)
    case["vars"] = {name: literal(value) for name, value in values.items()}
    # Braces that are left in a value came from a file, a var or a `raw` block, and are text.
    case["assert"] = [one | {"template": False} if "{{" in dump(one) else one for one in assertions]
    return ImportedTest(values, case, losses, as_text(test.metadata.get("conversationId", "")))


def import_tests(
    tests: list[Any], default: dict[str, Any], source: Source, draft: Draft
) -> list[ImportedTest]:
    """Add to the draft a case for each combination of each test's vars.

    `default` is the config's `defaultTest`.
    """
    imported = []
    for number, written in enumerate(tests, 1):
        if not isinstance(written, dict) or "path" in written:
            raise InputError(
                f"the tests {brief(written)} cannot be imported. Export them to CSV or YAML."
            )
        test = _read_test(number, written, default, source, draft)
        for combination in product(*test.choices.values()):
            values = dict(zip(test.choices, combination, strict=True))
            imported.append(_import_test(test, values, source, draft))
    draft.cases += [test.case for test in imported]
    return imported
