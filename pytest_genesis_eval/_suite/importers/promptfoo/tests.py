"""Turns promptfoo's tests into cases, and marks as skipped any that would lose an assertion."""

from dataclasses import dataclass
from itertools import product
from typing import Any

from ...._util.errors import InputError
from ...._util.files import read_text
from ...._util.jsondata import as_text, brief, dump
from ...file_values import literal
from ..draft import Draft, DraftAssertion, DraftCase, slug
from .assertions import flattened, import_assertion
from .conversations import NOTHING_CHECKED
from .source import Source, Unsupported, is_file, listed, read_data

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


def _merged(
    key: str, written: dict[str, Any], default: dict[str, Any], source: Source
) -> dict[str, Any]:
    """Return a test's mapping under `key`, on top of the default test's."""
    merged: dict[str, Any] = {}
    for test in (default, written):
        for mapping in source.each(test.get(key)):
            merged.update(mapping.items())
    return merged


def _file_texts(reference: str, source: Source) -> list[str]:
    texts = []
    for path in source.paths(reference):
        if path.suffix in (".yaml", ".yml"):
            texts.append(dump(read_data(path)))
        else:
            texts.append(read_text(path).strip())
    return texts


def _choices(value: Any, source: Source, *, expand_lists: bool) -> list[Any]:
    """Return the values that a var takes: one for each file, and each item of a list of texts."""
    if is_file(value):
        return _file_texts(value, source)
    is_list_of_texts = isinstance(value, list) and value and isinstance(value[0], str)
    if not (expand_lists and is_list_of_texts):
        return [value]
    choices = []
    for item in value:
        choices.extend(_choices(item, source, expand_lists=False))
    return choices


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

    assertions = []
    if not options.get("disableDefaultAsserts"):
        assertions.extend(flattened(default.get("assert")))
    assertions.extend(flattened(written.get("assert")))

    expand_lists = not options.get("disableVarExpansion")
    try:
        choices = {
            name: _choices(value, source, expand_lists=expand_lists)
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


def _case(
    test: _Test, values: dict[str, Any], prompt_variables: set[str], source: Source, draft: Draft
) -> DraftCase:
    """Make the case for one combination of a test's vars."""
    losses = list(test.losses)
    try:
        values = {name: source.rendered(value, values) for name, value in values.items()}
    except Unsupported as error:
        losses.append(str(error))

    assertions: list[DraftAssertion] = []
    for theirs in test.assertions:
        try:
            assertions += import_assertion(theirs, values, source, draft)
        except Unsupported as error:
            losses.append(
                f"{error}: {brief(theirs['value'], 200)}" if "value" in theirs else str(error)
            )

    case = _described_case(test, draft)
    # Nunjucks renders an undefined name as nothing.
    case["vars"] = dict.fromkeys(sorted(prompt_variables), "")
    for name, value in values.items():
        case["vars"][name] = literal(value)
    case["assert"] = assertions
    if losses:
        case["skip"] = f"not imported: {'; '.join(losses)}"
    elif not assertions:
        case["skip"] = NOTHING_CHECKED
    return case


def import_tests(
    tests: list[Any],
    default: dict[str, Any],
    prompt_variables: set[str],
    source: Source,
    draft: Draft,
) -> list[str]:
    """Add to the draft a case for each combination of each test's vars.

    It returns each case's `conversationId`, which is empty where it has none.
    `default` is the config's `defaultTest`, and `prompt_variables` the vars that its prompts use.
    """
    conversation_ids = []
    for number, written in enumerate(tests, 1):
        if not isinstance(written, dict) or "path" in written:
            raise InputError(
                f"the tests {brief(written)} cannot be imported. Export them to CSV or YAML."
            )
        test = _read_test(number, written, default, source, draft)
        for combination in product(*test.choices.values()):
            values = dict(zip(test.choices, combination, strict=True))
            draft.cases.append(_case(test, values, prompt_variables, source, draft))
            conversation_ids.append(as_text(test.metadata.get("conversationId", "")))
    return conversation_ids
