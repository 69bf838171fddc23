"""Assertions on JSON and on tool calls."""

from itertools import islice
from typing import Any

from ..._util.errors import suggest
from ..._util.jsondata import as_text, brief, parse
from ..._util.jsonpaths import check_path
from ..extraction import json_values_in
from ..matching import Matcher, without
from .kinds import OF_THE_ANSWER, TEXT_KEYS, SuiteContext, Test, Verdict, kind, required
from .spec import Assertion

_SHOWN = 8


def _fitting(spec: Assertion, suite: SuiteContext, verb: str) -> Any:
    """Judges some JSON values: one of them must fit the assertion's schema, if it has one."""
    schema = None if spec.value is None else suite.load_schema(spec.value, suite.folder)

    def verdict(values: list[Any]) -> Verdict:
        errors = min((schema.errors(value) if schema else [] for value in values), key=len)
        if errors:
            return Verdict(False, f"{verb} JSON, but {'; '.join(map(str, errors[:3]))}")
        return Verdict(True, f"{verb} JSON{' that fits the schema' * bool(schema)}")

    return verdict


@kind("is-json", *OF_THE_ANSWER, "value")
def _is_json(spec: Assertion, suite: SuiteContext) -> Test:
    fitting = _fitting(spec, suite, "is")

    def test(found: Any, _: object) -> Any:
        try:
            return fitting([parse(as_text(found))])
        except ValueError:
            return Verdict(False, "is not JSON from its first character to its last")

    return test


@kind("contains-json", *OF_THE_ANSWER, "value")
def _contains_json(spec: Assertion, suite: SuiteContext) -> Test:
    fitting = _fitting(spec, suite, "holds")

    def test(found: Any, _: object) -> Any:
        values = json_values_in(as_text(found))
        if spec.value is None:  # a citation such as [1] is not what anyone means
            values = [
                v for v in values if isinstance(v, dict) or any(isinstance(i, dict) for i in v)
            ]
        return fitting(values) if values else Verdict(False, "holds no complete JSON object")

    return test


def _matcher(spec: Assertion) -> Matcher:
    return Matcher(spec.tolerance, spec.unordered, spec.trim, spec.ignore_case)


@kind(
    "matches",
    *TEXT_KEYS,
    "tolerance",
    "unordered",
    "ignore",
    wants_json=lambda _: True,
    whole_reason=True,
)
def _matches(spec: Assertion, _: SuiteContext) -> Test:
    for path in spec.ignore:
        if path.startswith("$"):
            check_path(path)
    expected, matcher = without(required(spec, "value"), spec.ignore), _matcher(spec)
    if spec.value and not expected:
        raise ValueError("ignore leaves nothing of the value to check")

    def test(found: Any, _: object) -> Verdict:
        lines = list(islice(matcher.mismatches(expected, without(found, spec.ignore)), _SHOWN + 1))
        lines[_SHOWN:] = ["and more"] * (len(lines) > _SHOWN)
        return Verdict(not lines, "; ".join(lines) or f"it matches {brief(expected)}")

    return test


@kind(
    "tool-called",
    *("value", "arguments", "feedback", "tolerance", "unordered", "trim", "ignore_case"),
    wants_json=lambda _: True,
    whole_reason=True,
)
def _tool_called(spec: Assertion, suite: SuiteContext) -> Test:
    name, wanted, matcher = spec.value, spec.arguments or {}, _matcher(spec)
    if not suite.tool_names:
        raise ValueError("no tool is offered. Name a file of tools in [prompt] tools.")
    if name is not None and name not in suite.tool_names:
        raise ValueError(f"no tool is named {name!r}. {suggest(str(name), suite.tool_names)}")

    def misses(call: dict[str, Any]) -> list[str]:
        given = call["arguments"] if isinstance(call["arguments"], dict) else {}
        return list(matcher.mismatches(wanted, {k: v for k, v in given.items() if k in wanted}))

    def test(answer: Any, _: object) -> Verdict:
        names = [call["name"] for call in answer["toolCalls"]]
        if not (calls := [call for call in answer["toolCalls"] if name in (None, call["name"])]):
            others = f"; it called {', '.join(names)}" if names else ""
            return Verdict(
                False, f"{name} was not called{others}" if name else "no tool was called"
            )
        best = min(calls, key=lambda call: len(misses(call)))
        if missed := misses(best):
            return Verdict(False, f"{best['name']} was called, but {'; '.join(missed[:_SHOWN])}")
        return Verdict(True, f"{best['name']} was called with {brief(best['arguments'])}")

    return test
