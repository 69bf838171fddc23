import pytest

from ..support.project import case
from ..support.server import Raw, completion, in_turn

TOOLS = '[prompt]\ntools = "tools.json"'
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
CALLED = {"assert": [{"type": "tool-called", "value": "weather", "arguments": {"city": "Oslo"}}]}


@pytest.fixture(autouse=True)
def tools(project):
    pasted = {"type": "function", "function": {"name": "weather", "parameters": CITY}}
    project.write("cases/tools.json", [pasted, {"name": "pay", "input_schema": {"type": "object"}}])


def calling(arguments, name="weather"):
    call = {"id": "random", "function": {"name": name, "arguments": arguments}}
    return completion(None, "tool_calls", tool_calls=[call])


@pytest.mark.parametrize(
    ("first", "error"),
    [
        (calling('{"city": 1}'), "$.toolCalls[0].arguments.city: must be of type string"),
        (calling('{"city": "Os'), "$.toolCalls[0].arguments: must be a JSON object"),
        (calling("{}", "wether"), '$.toolCalls[0].name: must be one of ["weather","pay"]'),
    ],
)
def test_a_bad_call_is_corrected(project, server, first, error):
    record = project.answer(in_turn(first, calling('{"city": "Oslo", "days": 2}')), TOOLS, **CALLED)
    assert record.passed
    assert record.generated_config == {
        "text": "",
        "toolCalls": [{"name": "weather", "arguments": {"city": "Oslo", "days": 2}}],
    }
    assert server.requests[0].body["tools"][0]["function"]["parameters"] == CITY
    _, call, result, correction = server.requests[1].body["messages"]
    assert result["tool_call_id"] == call["tool_calls"][0]["id"]
    assert error in correction["content"]
    assert project.records(mode="replay")[0].passed


def test_the_wrong_arguments_or_no_call_fail_with_the_reason(project):
    wrong = project.answer(calling('{"city": "Rome"}'), TOOLS, **CALLED)
    assert wrong.failures == ['weather was called, but $.city should be "Oslo", found "Rome"']
    assert project.answer("Sunny.", TOOLS, **CALLED).failures == ["weather was not called"]
    no_payment = {"assert": [{"type": "not-tool-called", "value": "pay"}]}
    assert not project.answer(calling("", "pay"), TOOLS, **no_payment).passed


def test_anthropic_gets_tools_and_a_history_of_calls(project, server):
    history = [
        {"role": "user", "content": "Rome and Bern?"},
        {"role": "assistant", "toolCalls": [{"name": "weather", "arguments": {"city": "x"}}] * 2},
        {"role": "tool", "content": "hot"},
        {"role": "tool", "content": "cold"},
    ]
    server.reply = Raw(
        {"content": [{"type": "tool_use", "name": "weather", "input": {"city": "Oslo"}}]}
    )
    model = 'provider = "anthropic"\nname = "m"\nbase_url = "URL"'
    assert project.record(model, TOOLS, history=history, **CALLED).passed
    body = server.requests[0].body
    _, calls, results = body["messages"]
    assert [b.get("tool_use_id") for b in results["content"]] == [
        *(b["id"] for b in calls["content"]),
        None,
    ]
    assert body["tools"][0]["input_schema"] == CITY


def test_a_misspelt_tool_and_a_call_without_its_result_are_refused(project):
    project.suite(case("a", **{"assert": [{"type": "not-tool-called", "value": "pya"}]}), TOOLS)
    assert "Did you mean 'pay'" in project.errors()
    project.suite(case("a", history=[{"role": "assistant", "toolCalls": [{"name": "pay"}]}]), TOOLS)
    assert "needs one `tool` message" in project.errors()
