"""promptfoo's `__` columns."""

import re
from typing import Any

from ..._util.jsondata import parse

_EXPECTED = re.compile(
    r"(?P<negation>not-)?(?P<type>[a-z][a-z0-9-]*)"
    r"(?:\((?P<threshold>[\d.]+)\))?(?::(?P<value>.*))?",
    re.DOTALL,
)
_SPECIAL_HEADER = re.compile(r"__(expected\d*|description|metric|template|metadata:.+)")
_ALIASES = {"grade": "llm-rubric", "fn": "javascript", "eval": "javascript"}
_VALUE_MAY_BE_JSON = {"is-json", "contains-json", "latency", "cost"}
_DEFAULT_SIMILARITY = 0.8
# promptfoo's types, including those that we lack: reading one as text to equal would hide that.
_PROMPTFOO_TYPE = re.compile(
    r"equals|i?contains(-any|-all)?|starts-with|regex|levenshtein|latency|cost|python|llm-rubric"
    r"|similar|javascript|ruby|webhook|bleu|gleu|meteor|rouge-n|perplexity(-score)?|factuality"
    r"|classifier|moderation|g-eval|answer-relevance|select-best|word-count|finish-reason"
    r"|guardrails|(is|contains)-(json|xml|sql|html|refusal|valid-.*)"
    r"|(context|model-graded|trace)-.*"
)


def expected_assertion(cell: str) -> dict[str, Any]:
    """The assertion in an `__expected` cell: `type(threshold):value`, or else text to equal."""
    text_to_equal = {"type": "equals", "value": cell.strip()}
    match = _EXPECTED.fullmatch(cell.strip())
    if match is None:
        return text_to_equal
    name = _ALIASES.get(match["type"], match["type"])
    # A bare word such as `cost` or `python` is a label.
    is_bare_word = match["value"] is None and match["threshold"] is None and "-" not in name
    if is_bare_word or not _PROMPTFOO_TYPE.fullmatch(name):
        return text_to_equal

    assertion: dict[str, Any] = {"type": (match["negation"] or "") + name}
    value = (match["value"] or "").strip()
    if name in _VALUE_MAY_BE_JSON and value.startswith("{"):
        assertion["value"] = parse(value)
    elif value:
        assertion["value"] = value
    if match["threshold"]:
        assertion["threshold"] = float(match["threshold"])
    elif name == "similar":
        assertion["threshold"] = _DEFAULT_SIMILARITY
    return assertion


def split_list(cell: str) -> list[str]:
    """The items of a cell, which commas divide unless a backslash stands before them."""
    items = [item.strip().replace("\\,", ",") for item in re.split(r"(?<!\\)[,，]", cell)]
    return [item for item in items if item]


def is_special(header: str) -> bool:
    """Whether the column is one of promptfoo's own."""
    return _SPECIAL_HEADER.fullmatch(header.lower()) is not None


def _metadata_tags(header: str, cell: str) -> list[str]:
    key = header.partition(":")[2].removesuffix("[]")
    values = split_list(cell) if header.endswith("[]") else [cell.strip()]
    if key == "tags":
        return values
    return [f"{key}:{value}" for value in values]


def apply_special(case: dict[str, Any], cells: dict[str, str]) -> None:
    """Adds to a case what its row's cells in promptfoo's own columns say."""
    for_every_check: dict[str, str] = {}
    for header, cell in cells.items():
        name = header.lower()
        if name.startswith("__expected"):
            case.setdefault("assert", []).append(expected_assertion(cell))
        elif name == "__description":
            case["description"] = cell.strip()
        elif name == "__metadata:category":
            case["category"] = cell.strip()
        elif name.startswith("__metadata:"):
            case.setdefault("tags", []).extend(_metadata_tags(header, cell))
        elif name == "__template":  # This one is ours: promptfoo's values are always templates.
            for_every_check["template"] = cell.strip()
        elif name == "__metric":
            for_every_check.setdefault("metric", cell.strip())
    if for_every_check:
        case["assert"] = [assertion | for_every_check for assertion in case.get("assert", [])]
