"""Turns promptfoo's `trajectory:*` assertions into our checks of tool calls."""

from collections.abc import Callable
from typing import Any

from ..draft import DraftAssertion
from .source import listed
from .unsupported import Unsupported

PREFIX = "trajectory:"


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


_TRANSLATIONS: dict[str, Callable[[Any], list[DraftAssertion]]] = {
    "tool-used": _tool_used,
    "tool-sequence": _tool_sequence,
    "tool-args-match": _tool_args_match,
    "step-count": _step_count,
    "goal-success": _goal_success,
}


def import_trajectory(type_name: str, value: Any, *, is_negated: bool) -> list[DraftAssertion]:
    """Returns the assertions that together mean the same, or raises Unsupported."""
    translate = _TRANSLATIONS.get(type_name.removeprefix(PREFIX))
    if translate is None:
        raise Unsupported(f"the assertion {type_name}")
    ours = translate(value)
    return [one | {"type": f"not-{one['type']}"} for one in ours] if is_negated else ours
