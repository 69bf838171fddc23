"""Real conversations of an airline's agent, from tau-bench."""

import json

import pytest

from ..support.project import shared
from ..support.server import Raw

GOODBYE = {"role": "assistant", "content": "Goodbye."}


@pytest.fixture
def originals():
    """Each conversation's messages and expected calls, under its task's number."""
    lines = shared("outside/tau-bench/conversations.jsonl").read_text("utf-8").splitlines()
    return {str(one["task"]): one for one in map(json.loads, lines)}


def calls_in(messages):
    functions = [call["function"] for one in messages for call in one.get("tool_calls") or []]
    return [{"name": one["name"], "arguments": json.loads(one["arguments"])} for one in functions]


def as_sent(message):
    """A result's `name` is no longer part of the API."""
    return {key: value for key, value in message.items() if key != "name"}


def play(project, originals, checks_of):
    """Writes a case for each conversation, and has the server say what the agent said."""
    system = shared("outside/tau-bench/system.md").read_text("utf-8")
    project.write("cases/system.md", system.encode() + b"\n{{ task }}")
    cases = []
    for task, original in originals.items():
        messages = original["messages"]
        results = [one["content"] for one in messages if one["role"] == "tool"]
        pairs = zip(calls_in(messages), results, strict=True)
        cases.append(
            {
                "id": task,
                "vars": {"task": task},
                "turns": [{"prompt": one["content"]} for one in messages if one["role"] == "user"],
                "toolResults": [call | {"result": result} for call, result in pairs],
                "assert": checks_of(original),
            }
        )
    project.suite(cases, '[prompt]\nsystem = "system.md"')
    differences = []

    def reply(seen):
        first, *sent = seen.body["messages"]
        messages = [*originals[first["content"].rpartition("\n")[2]]["messages"], GOODBYE]
        if sent != [as_sent(one) for one in messages[: len(sent)]]:
            differences.append(sent[-1])
        return Raw({"choices": [{"message": messages[len(sent)], "finish_reason": "stop"}]})

    project.server.reply = reply
    return differences


def test_at_every_step_the_original_conversation_is_sent(project, server, originals):
    def its_own_calls(original):
        return [{"type": "tool-sequence", "mode": "exact", "value": calls_in(original["messages"])}]

    differences = play(project, originals, its_own_calls)
    result = project.run("-n", "2")
    assert (result.code, result.suite["counts"]["passed"], differences) == (0, 25, [])
    said = [one for original in originals.values() for one in original["messages"]]
    steps = len(originals) + sum(one["role"] == "assistant" for one in said)
    assert len(server.requests) == steps
    replay = project.run("--genesis-mode=replay")
    assert (replay.code, replay.suite["calls"]) == (0, {"live": 0, "replayed": steps})


def as_trajectory(calls):
    functions = [{"name": one["name"], "arguments": json.dumps(one["arguments"])} for one in calls]
    return [
        {"role": "assistant", "content": "", "tool_calls": [{"function": one}]} for one in functions
    ]


@pytest.mark.parametrize("with_arguments", [True, False])
def test_tool_sequence_agrees_with_agentevals(project, originals, with_arguments, monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    match = pytest.importorskip("agentevals.trajectory.match")
    theirs_of = {"exact": "strict", "any-order": "superset", "only": "subset"}

    def expected_of(original):
        return [{"name": one["name"], "arguments": one["kwargs"]} for one in original["actions"]]

    def checks_of(original):
        value = [one if with_arguments else one["name"] for one in expected_of(original)]
        modes = [mode for mode in theirs_of if value or mode != "any-order"]
        return [{"type": "tool-sequence", "value": value, "mode": mode} for mode in modes]

    play(project, originals, checks_of)
    ours = {}
    theirs = {}
    for record, (task, original) in zip(project.records(), originals.items(), strict=True):
        for check, result in zip(checks_of(original), record.assertions, strict=True):
            evaluate = match.create_trajectory_match_evaluator(
                trajectory_match_mode=theirs_of[check["mode"]],
                tool_args_match_mode="exact" if with_arguments else "ignore",
            )
            ours[task, check["mode"]] = result.passed
            theirs[task, check["mode"]] = evaluate(
                outputs=as_trajectory(calls_in(original["messages"])),
                reference_outputs=as_trajectory(expected_of(original)),
            )["score"]
    assert ours == theirs
    assert set(ours.values()) == {True, False}
