"""Turns promptfoo's tests into cases, and marks as skipped any that would lose an assertion."""

import re
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from ..._models.messages import Attachment
from ..._suite.file_values import literal
from ..._util.errors import InputError
from ..._util.files import read_text
from ..._util.jsondata import as_text, brief, dump
from ..draft import DraftCase, Unsupported, slug
from .assertions import flattened, import_assertion
from .data import read_data
from .nunjucks.javascript import to_text
from .source import Source, is_file, listed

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

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_ONE_NAME = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_FIRST_NAME = re.compile(r"\{\{\s*([A-Za-z_]\w*)|\{%\s*(?:if|for\s+\w+\s+in)\s+([A-Za-z_]\w*)")
_LOOP_NAME = re.compile(r"\{%\s*for\s+(\w+)\s+in\b")
_ROUNDS = 5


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
            self.case["skip"] = "not imported: it has no assertion"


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
    number: int, written: dict[str, Any], default: dict[str, Any], source: Source
) -> _Test:
    options = _merged("options", written, default, source)
    metadata = _merged("metadata", written, default, source)
    given_vars = _merged("vars", written, default, source)

    keys = written.keys() | default.keys()
    unknown_keys = (keys - _KNOWN_KEYS) | (options.keys() - _KNOWN_OPTIONS)
    losses = [f"the key {key!r}" for key in sorted(unknown_keys)]
    if "threshold" in keys:
        source.note("A test's weighted threshold is left out: every assertion must hold.")

    if "provider" in (written.get("options") or {}):
        source.note("A test's own grading provider is left out: the suite has one judge.")

    assertions = []
    if not options.get("disableDefaultAsserts"):
        assertions.extend(flattened(default.get("assert")))
    assertions.extend(flattened(written.get("assert")))

    expand_lists = not options.get("disableVarExpansion")
    try:
        choices = {
            name: _choices_of(value, source, expand_lists=expand_lists)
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


def _described_case(test: _Test, source: Source) -> DraftCase:
    """Begin a case with an id of its own, and the test's description, category and tags."""
    description = as_text(test.written.get("description") or "")
    category = test.written.get("category") or test.metadata.get("category")
    tags = _tags(test)
    case: DraftCase = {"id": source.draft.unique(slug(description) or f"test-{test.number}")}
    if description:
        case["description"] = description
    if category:
        case["category"] = as_text(category)
    if tags:
        case["tags"] = tags
    return case


def _import_test(test: _Test, values: dict[str, Any], source: Source) -> ImportedTest:
    """Make the case for one combination of a test's vars."""
    losses = list(test.losses)
    try:
        values = _rendered_vars(values, source)
    except Unsupported as error:
        losses.append(str(error))

    assertions = []
    for theirs in test.assertions:
        try:
            assertions += import_assertion(theirs, values, source)
        except Unsupported as error:
            losses.append(
                f"{error}: {brief(theirs['value'], 200)}" if "value" in theirs else str(error)
            )

    case = _described_case(test, source)
    case["vars"] = {name: literal(value) for name, value in values.items()}
    # Braces that are left in a value came from a file, a var or a `raw` block, and are text.
    case["assert"] = [one | {"template": False} if "{{" in dump(one) else one for one in assertions]
    return ImportedTest(values, case, losses, as_text(test.metadata.get("conversationId", "")))


def import_tests(tests: list[Any], default: dict[str, Any], source: Source) -> list[ImportedTest]:
    """Add to the draft a case for each combination of each test's vars.

    `default` is the config's `defaultTest`.
    """
    imported = []
    for number, written in enumerate(tests, 1):
        if not isinstance(written, dict) or "path" in written:
            raise InputError(
                f"the tests {brief(written)} cannot be imported. Export them to CSV or YAML."
            )
        test = _read_test(number, written, default, source)
        for combination in product(*test.choices.values()):
            values = dict(zip(test.choices, combination, strict=True))
            imported.append(_import_test(test, values, source))
    source.draft.cases += [test.case for test in imported]
    return imported


def _file_text(path: Path) -> str:
    if path.suffix.lower() in _IMAGE_SUFFIXES:
        return Attachment.of(path).data_url
    if path.suffix in (".yaml", ".yml"):
        return dump(read_data(path))
    return read_text(path).strip()


def _choices_of(value: Any, source: Source, *, expand_lists: bool) -> list[Any]:
    """Returns the values that a var takes: one for each file, and each item of a list of texts."""
    if is_file(value):
        return [_file_text(path) for path in source.paths(value, _IMAGE_SUFFIXES)]
    is_list_of_texts = isinstance(value, list) and value and isinstance(value[0], str)
    if not (expand_lists and is_list_of_texts):
        return [value]
    choices = []
    for item in value:
        choices.extend(_choices_of(item, source, expand_lists=False))
    return choices


def _with_names_filled_in(values: dict[str, Any]) -> dict[str, Any]:
    """Replaces `{{ name }}` in each text with that var, one name a round, as promptfoo does."""
    values = {
        name: value.removesuffix("\n") if isinstance(value, str) else value
        for name, value in values.items()
    }
    for _ in range(_ROUNDS):
        for name, text in values.items():
            tag = _ONE_NAME.search(text) if isinstance(text, str) else None
            if tag and tag[1] in values:
                values[name] = text[: tag.start()] + to_text(values[tag[1]]) + text[tag.end() :]
    return values


def _is_rendered(text: str, values: dict[str, Any]) -> bool:
    """Says whether promptfoo takes a var for a template: not if it names a var that is missing."""
    names = {printed or tested for printed, tested in _FIRST_NAME.findall(text)}
    return names - {"env", *_LOOP_NAME.findall(text)} <= values.keys()


def _rendered_vars(values: dict[str, Any], source: Source) -> dict[str, Any]:
    """Returns the vars with the templates in them rendered, or raises Unsupported."""
    values = _with_names_filled_in(values)
    result = dict(values)
    for name, text in values.items():
        if isinstance(text, str) and _is_rendered(text, values):
            result[name] = source.rendered(source.raw_if_unclosed(text), values)
            if result[name] != text:
                source.note(
                    f"The var {name!r} is a template, and is now rendered. promptfoo does that "
                    "neither for an assertion nor for a prompt that is JSON."
                )
    return result
