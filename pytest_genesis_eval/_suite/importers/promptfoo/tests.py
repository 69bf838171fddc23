"""promptfoo's tests, as cases. One that would lose an assertion is skipped, with the reason."""

import re
from collections.abc import Iterator
from itertools import product
from typing import Any

from ...._util.errors import InputError
from ...._util.files import read_text
from ...._util.jsondata import as_text, brief, dump
from ...file_values import literal
from ..draft import Draft, slug
from .source import Source, Unsupported, is_file, listed, read_data

_SAME_MEANING = re.compile(
    r"equals|i?contains(-any|-all)?|starts-with|regex|(is|contains)-json|levenshtein|latency|cost"
    r"|similar|llm-rubric|python"
)
_WITH_THRESHOLD = ("levenshtein", "latency", "cost", "similar", "llm-rubric", "python")
_TEST_KEYS = {
    "description",
    "vars",
    "assert",
    "metadata",
    "options",
    "threshold",
    "category",
    "tags",
}
_OPTIONS = {"disableDefaultAsserts", "disableVarExpansion", "provider"}
_REGEX_PART = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|\$")


def _python_regex(pattern: str) -> str:
    """In JavaScript, `$` is the very end, and digits and words are ASCII."""
    pattern = _REGEX_PART.sub(lambda part: r"\Z" if part[0] == "$" else part[0], pattern)
    return "(?a)" * bool(re.search(r"\\[dwbDWB]", pattern)) + pattern


def _function(value: Any, source: Source, draft: Draft) -> str:
    if not (match := re.fullmatch(r"file://(.+?\.py)(?::(\w+))?", str(value))):
        raise Unsupported("inline Python; move it to a file")
    module = re.sub(r"\W", "_", f"check_{match[1].removesuffix('.py')}")
    draft.files[f"{module}.py"] = read_text(source.folder / match[1])
    draft.note(
        f"{match[1]} was copied. Its context has `vars` and `prompt`; a score must reach 0.5."
    )
    return f"{module}:{match[2] or 'get_assert'}"


def _assertion(
    check: dict[str, Any], values: dict[str, Any], source: Source, draft: Draft
) -> dict[str, Any]:
    name = str(check.get("type", check)).removeprefix("not-")
    stray = check.keys() - {"type", "value", "threshold", "metric", "weight"}
    if not _SAME_MEANING.fullmatch(name) or stray:
        raise Unsupported(
            f"the assertion {name}" + f" with {', '.join(sorted(stray))}" * bool(stray)
        )
    if check.get("weight") == 0:
        draft.note("An assertion of weight 0 always passed there. Here it must hold.")
    value = check.get("value")
    if name == "python":
        value = _function(value, source, draft)
    elif is_file(value):
        path = source.paths(str(value))[0]
        value = (
            read_data(path)
            if path.suffix in (".json", ".yaml", ".yml")
            else read_text(path).strip()
        )
    value = source.rendered(value, values)
    if name == "regex":
        value = _python_regex(as_text(value))
    elif name == "equals" and not isinstance(value, dict | list):
        value = as_text(value)
    ours = {"type": check["type"], "value": literal(value), "metric": check.get("metric")}
    ours["threshold"] = check.get("threshold") if name in _WITH_THRESHOLD else None
    return {key: item for key, item in ours.items() if item is not None}


def _flattened(checks: Any) -> Iterator[dict[str, Any]]:
    for check in listed(checks):
        is_plain_set = check.get("type") == "assert-set" and "threshold" not in check
        yield from _flattened(check["assert"]) if is_plain_set else [check]


def _choices(value: Any, expands: bool, source: Source) -> list[Any]:
    if is_file(value):
        paths = source.paths(value)
        return [
            dump(read_data(p)) if p.suffix in (".yaml", ".yml") else read_text(p).strip()
            for p in paths
        ]
    if expands and isinstance(value, list) and value and isinstance(value[0], str):
        return [choice for item in value for choice in _choices(item, False, source)]
    return [value]


def _described(test: dict[str, Any], metadata: dict[str, Any]) -> dict[str, Any]:
    tags = [*test.get("tags", ())]
    for key, value in metadata.items():
        tags += [
            as_text(v) if key == "tags" else f"{key}:{as_text(v)}"
            for v in listed(value)
            if key != "category"
        ]
    category = test.get("category") or metadata.get("category")
    fields = {"description": test.get("description"), "category": category}
    return {key: as_text(value) for key, value in fields.items() if value} | (
        {"tags": tags} if tags else {}
    )


def _cases(
    test: dict[str, Any], default: dict[str, Any], source: Source, draft: Draft
) -> Iterator[dict[str, Any]]:
    options, metadata, given = (
        {
            k: v
            for one in (default, test)
            for part in source.each(one.get(key))
            for k, v in part.items()
        }
        for key in ("options", "metadata", "vars")
    )
    stray = ((test | default).keys() - _TEST_KEYS) | (options.keys() - _OPTIONS)
    lost = [f"the key {key!r}" for key in sorted(stray)]
    if "threshold" in test | default:
        draft.note("A test's weighted threshold is left out: every assertion must hold.")
    inherited = () if options.get("disableDefaultAsserts") else _flattened(default.get("assert"))
    checks = [*inherited, *_flattened(test.get("assert"))]
    try:
        choices = [
            _choices(v, not options.get("disableVarExpansion"), source) for v in given.values()
        ]
    except Unsupported as error:
        choices, lost = [[value] for value in given.values()], [*lost, str(error)]
    for combination in product(*choices):
        values, carried, missing = dict(zip(given, combination, strict=True)), [], list(lost)
        try:
            values = {name: source.rendered(value, values) for name, value in values.items()}
        except Unsupported as error:
            missing.append(str(error))
        for check in checks:
            try:
                carried.append(_assertion(check, values, source, draft))
            except Unsupported as error:
                missing.append(f"{error}: {brief(check.get('value'), 200)}")
        skip = "; ".join(missing) or ("" if checks else "it has no assertion")
        case = _described(test, metadata) | {"vars": {k: literal(v) for k, v in values.items()}}
        yield case | {"assert": carried} | ({"skip": f"not imported: {skip}"} if skip else {})


def import_tests(
    tests: list[Any], default: dict[str, Any], variables: set[str], source: Source, draft: Draft
) -> None:
    for number, test in enumerate(tests, 1):
        if not isinstance(test, dict) or "path" in test:
            raise InputError(
                f"the tests {brief(test)} cannot be imported. Export them to CSV or YAML."
            )
        for case in _cases(test, default, source, draft):
            # Nunjucks renders an undefined name as nothing.
            case["vars"] = dict.fromkeys(sorted(variables), "") | case["vars"]
            id = draft.unique(slug(case.get("description", "")) or f"test-{number}")
            draft.cases.append({"id": id} | case)
