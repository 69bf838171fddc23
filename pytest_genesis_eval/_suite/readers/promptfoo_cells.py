"""promptfoo's `__` columns."""

import re
from typing import Any

from ..._checks.assertions.kinds import KINDS
from ..._util.jsondata import parse

_EXPECTED = re.compile(r"(not-)?([a-z][a-z0-9-]*)(?:\(([\d.]+)\))?(?::(.*))?", re.DOTALL)
_ALIASES = {"grade": "llm-rubric", "fn": "javascript", "eval": "javascript"}
_WITHOUT_VALUE = {"is-json", "contains-json", "latency", "cost"}
_OURS_ALONE = {"length", "range", "command", "matches", "tool-called"}
# promptfoo's types that we lack. Reading one as text to equal would hide that.
_FOREIGN = re.compile(
    r"javascript|ruby|webhook|bleu|gleu|meteor|rouge-n|perplexity(-score)?|factuality|classifier"
    r"|moderation|g-eval|answer-relevance|select-best|word-count|finish-reason|guardrails"
    r"|(is|contains)-(xml|sql|html|refusal|valid-.*)|(context|model-graded|trace)-.*"
)


def expected_assertion(cell: str) -> dict[str, Any]:
    match = _EXPECTED.fullmatch(cell.strip())
    negation, name, threshold, value = match.groups() if match else (None, "", None, None)
    name = _ALIASES.get(name, name)
    is_type = (name in KINDS and name not in _OURS_ALONE) or _FOREIGN.fullmatch(name)
    # A bare word such as `cost` or `python` is a label.
    if not is_type or (value is None and threshold is None and "-" not in name):
        return {"type": "equals", "value": cell.strip()}
    assertion: dict[str, Any] = {"type": (negation or "") + name}
    if value := (value or "").strip():
        is_schema = name in _WITHOUT_VALUE and value.startswith("{")
        assertion["value"] = parse(value) if is_schema else value
    if threshold or name == "similar":
        assertion["threshold"] = float(threshold or 0.8)
    return assertion


def split_list(cell: str) -> list[str]:
    items = (item.strip().replace("\\,", ",") for item in re.split(r"(?<!\\)[,，]", cell))
    return [item for item in items if item]


def is_special(header: str) -> bool:
    return bool(re.fullmatch(r"__(expected\d*|description|metric|metadata:.+)", header.lower()))


def apply_special(case: dict[str, Any], cells: dict[str, str]) -> None:
    for header, cell in cells.items():
        name = header.lower()
        if name.startswith("__expected"):
            case.setdefault("assert", []).append(expected_assertion(cell))
        elif name in ("__description", "__metadata:category"):
            case[re.split("[_:]", name)[-1]] = cell.strip()
        elif name.startswith("__metadata:"):
            key = header.partition(":")[2].removesuffix("[]")
            values = split_list(cell) if name.endswith("[]") else [cell.strip()]
            case.setdefault("tags", []).extend(v if key == "tags" else f"{key}:{v}" for v in values)
    if metric := next((cell for header, cell in cells.items() if header.lower() == "__metric"), ""):
        case["assert"] = [check | {"metric": metric.strip()} for check in case.get("assert", [])]
