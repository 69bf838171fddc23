"""Runs assertions on a given answer, with no server."""

from pytest_genesis_eval._checks.answer import json_in
from pytest_genesis_eval._checks.reasoning import without_reasoning


def extract_json(reply):
    return json_in(without_reasoning(reply))


def record_of(project, answer, checks, settings="", **variables):
    project.write("given.py", "def answer(request): return request.vars['answer']")
    case = {"id": "a", "vars": {"answer": answer, **variables}}
    if checks:
        case["assert"] = checks
    project.suite([case], settings, model='provider = "python"\ntarget = "given:answer"')
    return project.records(mode="live")[0]


def both_ways(project, answer, type, **keys):
    """Whether the assertion passes, and whether it does under `not-`."""
    checks = [{"type": prefix + type, **keys} for prefix in ("", "not-")]
    record = record_of(project, answer, checks)
    assert record.error is None, record.error
    return tuple(result.passed for result in record.assertions)
