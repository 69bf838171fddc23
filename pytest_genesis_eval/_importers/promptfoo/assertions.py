"""Turns promptfoo's assertions into ours, where we have one that means the same."""

import re
from collections.abc import Callable
from typing import Any, Literal

from ..._suite.file_values import literal
from ..._util.files import read_text
from ..._util.jsondata import as_text, map_strings
from ..draft import DraftAssertion, Unsupported
from .data import parse_yaml, read_data
from .nunjucks.javascript import to_text
from .source import Source, is_file, listed

_TYPES_WITH_THRESHOLD = {
    "levenshtein",
    "latency",
    "cost",
    "similar",
    "llm-rubric",
    "python",
    "context-faithfulness",
}
_TYPES_WITH_SAME_MEANING = _TYPES_WITH_THRESHOLD | {
    "equals",
    "contains",
    "contains-any",
    "contains-all",
    "icontains",
    "icontains-any",
    "icontains-all",
    "starts-with",
    "regex",
    "is-json",
    "contains-json",
}
_TYPES_WITH_A_SCORE = {"similar", "llm-rubric", "python", "context-faithfulness", "assert-set"}
_KNOWN_KEYS = {"type", "value", "threshold", "metric", "weight"}
# This matches escapes and character classes too, so that a `$` inside one is passed over.
_REGEX_PART = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|\$")
_LISTED_TEXT = re.compile(r'\s*"(?P<quoted>(?:\\["\\]|""|[^"])*)"|(?P<plain>[^,]+)')
_PYTHON_FILE = re.compile(r"file://(?P<file>.+?\.py)(?::(?P<function>\w+))?")

_TRAJECTORY = "trajectory:"


def _needed_in(assertion_set: dict[str, Any]) -> Literal["all", "one"] | None:
    """Says how many of an `assert-set` must hold, if its threshold comes to all or to one."""
    if "threshold" not in assertion_set:
        return "all"
    members = listed(assertion_set["assert"])
    # The threshold is on the mean score, which is the share that hold only if each is 0 or 1.
    if any(one.get("type", "").removeprefix("not-") in _TYPES_WITH_A_SCORE for one in members):
        return None
    weights = [one.get("weight", 1) for one in members]
    least_share = min(weights) / sum(weights)
    if assertion_set["threshold"] > 1 - least_share:
        return "all"
    return "one" if 0 < assertion_set["threshold"] <= least_share else None


def flattened(assertions: Any) -> list[dict[str, Any]]:
    """Return a test's assertions, with each `assert-set` opened up in which all must hold."""
    flat = []
    for assertion in listed(assertions):
        if assertion.get("type") == "assert-set" and _needed_in(assertion) == "all":
            flat.extend(flattened(assertion["assert"]))
        else:
            flat.append(assertion)
    return flat


def _python_regex(pattern: str) -> str:
    """Translate a JavaScript pattern, where `$` is the very end and digits and words are ASCII."""
    pattern = _REGEX_PART.sub(lambda part: r"\Z" if part[0] == "$" else part[0], pattern)
    if re.search(r"\\[dwbDWB]", pattern):
        return "(?a)" + pattern
    return pattern


def _copy_function(value: Any, source: Source) -> str:
    """Copy a Python assertion's file into the draft, and return its `module:function` there."""
    match = _PYTHON_FILE.fullmatch(str(value))
    if match is None:
        raise Unsupported("inline Python; move it to a file")
    file = match["file"]
    function = match["function"] or "get_assert"
    module = re.sub(r"\W", "_", f"check_{file.removesuffix('.py')}")
    source.draft.files[f"{module}.py"] = read_text(source.folder / file)
    source.note(f"{file} was copied. Its context has `vars` and `prompt`; a score must reach 0.5.")
    return f"{module}:{function}"


def _file_value(reference: str, source: Source) -> Any:
    path = source.paths(reference)[0]
    if path.suffix in (".json", ".yaml", ".yml"):
        return read_data(path)
    return read_text(path).strip()


def _texts_between_commas(text: str) -> list[str]:
    """Split a list as promptfoo does. Our own checks would also split it at line ends."""
    texts = []
    for item in _LISTED_TEXT.finditer(text):
        if item["quoted"] is not None:
            texts.append(re.sub(r'\\(["\\])|"(")', r"\1\2", item["quoted"]))
        elif item["plain"].strip():
            texts.append(item["plain"].strip())
    return texts


def _resolved(value: Any, values: dict[str, Any], source: Source) -> Any:
    """Return a value with its files read and its templates rendered. A file is no template."""
    if isinstance(value, list):
        return [_resolved(item, values, source) for item in value]
    return _file_value(value, source) if is_file(value) else source.rendered(value, values)


def _value(type_name: str, value: Any, values: dict[str, Any], source: Source) -> Any:
    """Return an assertion's value as a case file must hold it, with nothing left to resolve."""
    if type_name == "python":
        return _copy_function(value, source)
    value = _resolved(value, values, source)
    if type_name == "regex":
        value = _python_regex(as_text(value))
    elif type_name == "equals" and not isinstance(value, dict | list):
        value = to_text(value)
    elif type_name.endswith(("-any", "-all")) and isinstance(value, str):
        value = _texts_between_commas(value)
    elif type_name.endswith("-json") and isinstance(value, str):
        value = parse_yaml(value)
    if value in ("", []) and type_name != "equals":
        raise Unsupported(f"the assertion {type_name} with an empty value")
    return literal(value)


def _any_of(theirs: dict[str, Any], values: dict[str, Any], source: Source) -> DraftAssertion:
    if _needed_in(theirs) != "one":
        raise Unsupported("an assert-set whose threshold means neither all nor any one")
    members = []
    for member in listed(theirs["assert"]):
        ours, *more = import_assertion({**member, "metric": None}, values, source)
        if more:
            raise Unsupported("a list of tools inside an assert-set")
        members.append(ours)
    any_of = {"type": "any-of", "assert": members}
    return any_of | {"metric": theirs["metric"]} if theirs.get("metric") else any_of


def import_assertion(
    theirs: dict[str, Any], values: dict[str, Any], source: Source
) -> list[DraftAssertion]:
    """Translate an assertion of a test whose vars are `values`, or raise Unsupported."""
    if theirs.get("type") == "assert-set":
        return [_any_of(theirs, values, source)]
    type_name = str(theirs.get("type", theirs)).removeprefix("not-")
    unknown_keys = theirs.keys() - _KNOWN_KEYS
    if unknown_keys:
        raise Unsupported(f"the assertion {type_name} with {', '.join(sorted(unknown_keys))}")
    if type_name.startswith(_TRAJECTORY):
        value = map_strings(theirs.get("value"), lambda text: source.rendered(text, values))
        return _trajectory(type_name, value, is_negated=type_name != theirs["type"])
    if type_name not in _TYPES_WITH_SAME_MEANING:
        raise Unsupported(f"the assertion {type_name}")
    if theirs.get("weight") == 0:
        source.note("An assertion of weight 0 always passed there. Here it must hold.")

    ours: DraftAssertion = {"type": theirs["type"]}
    value = _value(type_name, theirs.get("value"), values, source)
    if value is not None:
        ours["value"] = value
    if theirs.get("metric") is not None:
        ours["metric"] = theirs["metric"]
    if type_name in _TYPES_WITH_THRESHOLD and theirs.get("threshold") is not None:
        ours["threshold"] = theirs["threshold"]
    elif type_name == "context-faithfulness":
        ours["threshold"] = 0.5  # This is promptfoo's default. Ours is every claim.
    if type_name == "contains-json":
        source.note("contains-json needs whole JSON here. promptfoo also takes YAML, and mends it.")
    return [ours]


def _tool_name(step: Any, *other_keys: str) -> str:
    """Returns the name in a step that is a name, or an object with one and only these keys."""
    if isinstance(step, str):
        return step
    if "name" not in step or step.keys() - {"name", "type", *other_keys}:
        raise Unsupported("a trajectory step that is more than a tool's name")
    return str(step["name"])


def _bounds(value: dict[str, Any]) -> dict[str, Any]:
    return {key: value[key] for key in ("min", "max") if key in value}


def _tool_used(value: Any) -> list[DraftAssertion]:
    if isinstance(value, dict):
        return [{"type": "tool-called", "value": _tool_name(value, "min", "max"), **_bounds(value)}]
    return [{"type": "tool-called", "value": name} for name in listed(value)]


def _tool_sequence(value: Any) -> list[DraftAssertion]:
    steps = value["steps"] if isinstance(value, dict) else value
    ours = {"type": "tool-sequence", "value": [_tool_name(step) for step in steps]}
    if isinstance(value, dict) and value.get("mode") == "exact":
        ours["mode"] = "exact"
    return [ours]


def _tool_args_match(value: dict[str, Any]) -> list[DraftAssertion]:
    name = _tool_name(value, "args", "arguments", "mode")
    arguments = value["args"] if "args" in value else value["arguments"]
    # Ours may leave out arguments, but not the keys of an object inside one.
    has_objects = any(isinstance(item, dict) for one in arguments.values() for item in listed(one))
    if value.get("mode", "partial") != "partial" or has_objects:
        raise Unsupported("a trajectory:tool-args-match that is exact, or has nested objects")
    return [{"type": "tool-called", "value": name, "arguments": arguments}]


def _step_count(value: dict[str, Any]) -> list[DraftAssertion]:
    if value.get("type") != "tool":
        raise Unsupported("a trajectory:step-count of other steps than tool calls")
    ours = {"type": "tool-called", "min": 0, **_bounds(value)}
    if value.keys() - {"type", "min", "max"}:
        ours["value"] = _tool_name(value, "min", "max")
    return [ours]


def _goal_success(value: Any) -> list[DraftAssertion]:
    goal = value["goal"] if isinstance(value, dict) else value
    return [{"type": "llm-rubric", "value": f"The assistant reached this goal: {goal}"}]


_TRAJECTORIES: dict[str, Callable[[Any], list[DraftAssertion]]] = {
    "tool-used": _tool_used,
    "tool-sequence": _tool_sequence,
    "tool-args-match": _tool_args_match,
    "step-count": _step_count,
    "goal-success": _goal_success,
}


def _trajectory(type_name: str, value: Any, *, is_negated: bool) -> list[DraftAssertion]:
    """Returns the assertions that together mean the same, or raises Unsupported."""
    translate = _TRAJECTORIES.get(type_name.removeprefix(_TRAJECTORY))
    if translate is None:
        raise Unsupported(f"the assertion {type_name}")
    ours = translate(value)
    return [one | {"type": f"not-{one['type']}"} for one in ours] if is_negated else ours
