"""Each service gets back what it demands with a tool call, live and after a replay."""

import pytest

from ..providers.test_dify import DIFY, chat
from ..support.server import Raw, calling, in_turn

DONE = [{"type": "contains", "value": "done"}]
CASE = {"id": "a", "prompt": "go", "toolResults": [{"name": "get", "result": 1}], "assert": DONE}
TOOLS = '[prompt]\ntools = "tools.json"'
SIGNED = {"google": {"thought_signature": "c2ln"}}
HISTORY = [
    {"role": "user", "content": "go"},
    {"role": "assistant", "toolCalls": [{"name": "get"}]},
    {"role": "tool", "content": "1"},
]


@pytest.fixture
def ask(project, server):
    project.write("cases/tools.json", [{"name": "get", "parameters": {"maxProperties": 0}}])

    def asking(provider, name, case, extra=""):
        model = f'provider = "{provider}"\nname = "{name}"\nbase_url = "{server.url}"\n{extra}'
        project.suite(case, TOOLS, model)
        record = project.records()[0]
        assert record.passed, record
        return server.requests[-1].body

    return asking


def signed_call(arguments=None):
    reply = calling("get", arguments, reasoning_content="Let me see.")
    reply.body["choices"][0]["message"]["tool_calls"][0]["extra_content"] = SIGNED
    return reply


def test_signatures_and_reasoning_go_back_also_from_a_recording(ask, server):
    server.reply = in_turn(signed_call(), "done")
    for result in (1, 2):  # With another result, the first call is replayed and the second is not.
        body = ask("openai", "m", CASE | {"toolResults": [{"name": "get", "result": result}]})
        _, call, answer = body["messages"]
        assert (call["reasoning_content"], call["content"]) == ("Let me see.", None)
        assert call["tool_calls"][0]["extra_content"] == SIGNED
        assert call["tool_calls"][0]["id"] == answer["tool_call_id"] == "id-get"
    assert len(server.requests) == 3


def test_a_correction_keeps_them_too(ask, server):
    server.reply = in_turn(signed_call({"too": "many"}), "done")
    call = ask("openai", "m", {"prompt": "go", "assert": DONE})["messages"][1]
    assert (call["reasoning_content"], call["tool_calls"][0]["extra_content"]) == (
        "Let me see.",
        SIGNED,
    )


def test_hand_written_calls_get_a_stand_in_only_where_one_is_needed(ask, server):
    server.reply = "done"
    case = {"history": HISTORY, "assert": DONE}
    gemini, deepseek, other = (
        ask("openai", name, case)["messages"][1] for name in ("gemini-3-pro", "deepseek-v4", "gpt")
    )
    signature = gemini["tool_calls"][0]["extra_content"]["google"]["thought_signature"]
    assert signature == "skip_thought_signature_validator"
    assert ("reasoning_content" in deepseek, "reasoning_content" in gemini) == (True, False)
    assert other.keys() == {"role", "content", "tool_calls"}
    assert "extra_content" not in other["tool_calls"][0]


THINKING = 'params = { thinking = { type = "enabled", budget_tokens = 1024 } }'
SAYS_DONE = Raw({"content": [{"type": "text", "text": "done"}]})


def test_anthropic_gets_its_thinking_blocks_back_unchanged(ask, server):
    blocks = [
        {"type": "thinking", "thinking": "Let me see.", "signature": "c2ln"},
        {"type": "redacted_thinking", "data": "eHl6"},
        {"type": "text", "text": "One moment."},
        {"type": "tool_use", "id": "toolu_1", "name": "get", "input": {}},
    ]
    server.reply = in_turn(Raw({"content": blocks, "stop_reason": "tool_use"}), SAYS_DONE)
    failing = CASE | {"toolResults": [{"name": "get", "error": "busy"}]}
    body = ask("anthropic", "m", failing, THINKING)
    _, call, results = body["messages"]
    assert (call["content"], "thinking" in body) == (blocks, True)
    [result] = results["content"]
    assert (result["tool_use_id"], result["is_error"]) == ("toolu_1", True)


def test_anthropic_does_not_think_on_from_a_hand_written_call(ask, server):
    server.reply = SAYS_DONE
    assert "thinking" not in ask("anthropic", "m", {"history": HISTORY, "assert": DONE}, THINKING)
    finished = [*HISTORY, {"role": "assistant", "content": "It is 1."}]
    case = {"history": finished, "prompt": "thanks", "assert": DONE}
    assert "thinking" in ask("anthropic", "m", case, THINKING)


def test_a_dify_chat_continues_its_conversation_and_starts_it_again_for_a_new_turn(
    project, server, monkeypatch
):
    monkeypatch.setenv("DIFY_API_URL", server.url)
    monkeypatch.setenv("DIFY_API_KEY", "app-0123456789")
    form = Raw({"user_input_form": []})
    server.reply = lambda seen: form if seen.method == "GET" else chat(("message", "done"))

    def queries(last):
        server.requests.clear()
        case = {"id": "a", "turns": [{"prompt": "one"}, {"prompt": last}], "assert": DONE}
        project.suite(case, model=f'{DIFY}app = "chat"\nworkflow_id = "v1"')
        assert project.records()[0].passed
        posts = [seen.body for seen in server.requests if seen.method == "POST"]
        return [(body["query"], body.get("conversation_id")) for body in posts]

    assert queries("two") == [("one", None), ("two", "c1")]
    assert queries("two") == []
    assert queries("other") == [("one", None), ("other", "c1")]
