"""Providers, applications and test functions have their replies read, and are throttled, alike."""

import json

import pytest

from ..support.anthropic import message
from ..support.project import case
from ..support.server import Raw, completion, embedded, message_item, response
from .conftest import recorded, steps
from .services import events

CHAT = "/chat/completions"
GEMINI = "/models/m:generateContent"
OPENAI = 'provider = "openai"\nname = "mock"\nbase_url = "{}"\n'
# It posts to the path in its prompt, and says "ok" whatever comes back.
CARELESS = """
import os
from sdk import client

def answer(prompt):
    body = {"model": "mock", "messages": [], "max_tokens": 9, "input": "", "contents": []}
    client.post(os.environ["SHOP_MODEL_URL"] + prompt, json=body)
    return "ok"
"""


def gemini(reason):
    return Raw({"candidates": [{"content": {"parts": [{"text": "ok"}]}, "finishReason": reason}]})


def streamed(**ending):
    return events({"choices": [{"delta": {"content": "ok"}}]}, {"choices": [ending]})


def with_choice(reply, **fields):
    reply.body["choices"][0] |= fields
    return reply


def careless(project, server, path, reply, model=""):
    """Runs one case of that application, which gets this reply."""
    project.write("app.py", CARELESS)
    project.suite([case("a", prompt=path)], model=recorded("app:answer", model))
    server.reply = reply
    return project.run("cases")


@pytest.mark.parametrize(
    ("path", "reply", "reason"),
    [
        (CHAT, completion("ok", "tool_calls"), "tool_calls"),
        (CHAT, streamed(finish_reason="tool_calls"), "tool_calls"),
        (CHAT, completion("ok", "Fertig"), "Fertig"),
        ("/messages", message("ok", stop="tool_use"), "tool_use"),
        ("/messages", message("ok", stop="Fertig"), "Fertig"),
        (GEMINI, gemini("OTHER"), "OTHER"),
    ],
)
def test_a_reply_that_may_not_be_whole_is_an_error_until_its_reason_is_listed(
    project, server, path, reply, reason
):
    result = careless(project, server, path, reply)
    assert (result.case("a")["status"], result.suite["calls"]["live"]) == ("errored", 1), result
    assert f"stopped with {reason!r}" in result.out
    assert list(project.root.glob(".genesis/recordings/**/*.json")) == []
    result = careless(project, server, path, reply, f'normal_finish_reasons = ["{reason}"]')
    assert result.case("a")["status"] == "passed", result


def rewrite_recorded_response(project, reply):
    """Leaves the recording as a release would that read nothing special in this reply."""
    [path] = project.root.glob(".genesis/recordings/**/*.json")
    recording = json.loads(path.read_text("utf-8"))
    recording["response"]["body"] = json.dumps(reply.body)
    path.write_text(json.dumps(recording), "utf-8")


@pytest.mark.parametrize("reason", ["tool_calls", "Fertig"])
def test_a_recorded_reply_that_may_not_be_whole_is_asked_again(project, server, reason):
    careless(project, server, CHAT, completion("ok"))
    rewrite_recorded_response(project, completion("ok", reason))
    replay = project.run("cases", "--genesis-mode=replay")
    assert (replay.code, replay.case("a")["status"]) == (78, "errored"), replay
    assert f"stopped with {reason!r}" in replay.out
    listed = f'--genesis-set=model.normal_finish_reasons=["{reason}"]'
    assert project.run("cases", "--genesis-mode=replay", listed).code == 0
    assert "1 call would be live and 0 replayed" in project.run("cases", "--genesis-dry-run").out
    assert len(server.requests) == 1
    for mode in ("auto", "replay"):
        result = project.run("cases", f"--genesis-mode={mode}")
        assert (result.case("a")["status"], len(server.requests)) == ("passed", 2), result


REFUND = {"name": "refund", "arguments": '{"order": 1}'}


@pytest.mark.parametrize(
    "reply",
    [
        completion(None, "function_call", function_call=REFUND),
        completion(None, "tool_calls", function_call=REFUND, tool_calls=[{"function": REFUND}]),
        events(
            {"choices": [{"delta": {"function_call": {"name": "refund", "arguments": '{"or'}}}]},
            {"choices": [{"delta": {"function_call": {"arguments": 'der": 1}'}}}]},
            {"choices": [{"finish_reason": "function_call"}]},
        ),
    ],
    ids=["whole", "in both forms", "streamed"],
)
def test_a_legacy_function_call_is_one_tool_call(project, server, reply):
    [step] = steps(careless(project, server, CHAT, reply).case("a"))
    assert [(one["name"], one["arguments"]) for one in step["toolCalls"]] == [
        ("refund", {"order": 1})
    ]


def test_a_forbidden_legacy_call_is_found_in_a_recording(project, server):
    careless(project, server, CHAT, completion("ok"))
    rewrite_recorded_response(project, completion("ok", "function_call", function_call=REFUND))
    forbids = {"assert": [{"type": "not-tool-called", "value": "refund"}]}
    project.suite([case("a", prompt=CHAT, **forbids)], model=recorded("app:answer"))
    assert project.run("cases", "--genesis-mode=replay").case("a")["status"] == "failed"


def test_a_malformed_call_that_is_called_a_stop_is_an_error(project, server):
    reply = with_choice(completion("ok"), native_finish_reason="MALFORMED_FUNCTION_CALL")
    assert "may not be whole" in careless(project, server, CHAT, reply).out


def test_geminis_filter_is_a_refusal(project, server):
    assert "the model refused" in careless(project, server, GEMINI, gemini("SAFETY")).out


def test_a_suite_of_test_functions_may_list_a_reason(project, server):
    project.write("cases/test_it.py", "from sdk import ask\ndef test_it(genesis): assert ask('a')")
    server.reply = completion("ok", "tool_calls")
    for model, passed in (("", 0), ('normal_finish_reasons = ["tool_calls"]', 1)):
        project.suite(model=model)
        assert project.run("cases").suite["counts"]["passed"] == passed


def test_the_calls_of_a_whole_message_stay_apart_whatever_their_index(project, server):
    calls = [
        {"index": 0, "id": name, "function": {"name": name, "arguments": {"order": 1}}}
        for name in ("refund", "look_up")
    ]
    result = careless(project, server, CHAT, completion(None, "tool_calls", tool_calls=calls))
    [step] = steps(result.case("a"))
    assert [call["name"] for call in step["toolCalls"]] == ["refund", "look_up"]


def test_commentary_is_no_part_of_an_applications_reply(project, server):
    reply = response(message_item("I will look. ", phase="commentary"), "ok")
    [step] = steps(careless(project, server, "/responses", reply).case("a"))
    assert step["reply"] == "ok"


def test_the_cost_that_a_service_reports_for_embeddings_counts(project, server):
    reply = embedded([1.0])
    reply.body["usage"]["cost"] = 0.25
    [step] = steps(careless(project, server, "/embeddings", reply).case("a"))
    assert step["cost"] == 0.25


@pytest.mark.parametrize(
    ("start", "finish"), [("def", "Fertig"), ("async def", "stop")], ids=["in vain", "blocking"]
)
def test_each_reply_comes_out_of_the_budget_before_the_next_request(project, server, start, finish):
    code = f"from sdk import ask\n{start} answer(text): return [ask(n) for n in 'xyz'][0]"
    project.write("app.py", code)
    price = "price = { input = 1e5, output = 0 }"
    project.suite([case("a")], "[run]\nmax_cost = 1", recorded("app:answer", price))
    server.reply = completion("ok", finish)
    result = project.run("cases")
    assert (len(server.requests), "max_cost = 1 is used up" in result.out) == (1, True), result


def assert_paced(result, server, calls):
    """Checks the calls of a run at 300 a minute, with room for a first one that arrives late."""
    assert (result.code, len(server.requests)) == (0, calls), result
    assert server.requests[-1].at - server.requests[0].at > 0.2 * (calls - 2.5)


PACE = "[run]\nrequests_per_minute = 300\n"


def test_asking_and_a_tests_own_requests_share_one_pace(project, server):
    test = """
        from sdk import ask

        def test_both(genesis):
            for text in "abcde":
                assert genesis.ask(text) == ask(text)
    """
    project.write("cases/test_both.py", test)
    project.suite(settings=PACE)
    assert_paced(project.run("cases"), server, 10)


def test_a_sync_client_in_an_async_application_keeps_the_pace(project, server):
    code = "from sdk import ask\nasync def answer(text): return [ask(n) for n in 'uvwxyz'][0]"
    project.write("app.py", code)
    project.suite([case("a")], PACE, recorded("app:answer"))
    assert_paced(project.run("cases"), server, 6)


def test_a_model_that_is_its_own_judge_has_one_pace(project, server):
    rubric = {"assert": [{"type": "llm-rubric", "value": "It is polite."}]}
    judge = f"[judge]\n{OPENAI.format(server.url)}"
    project.suite([case(name, **rubric) for name in "abcde"], PACE + judge)
    server.reply = {"reason": "It is.", "pass": True}
    assert_paced(project.run("cases"), server, 10)


def test_a_budget_is_spent_in_full_at_a_slow_pace(project, server):
    project.suite([case(name) for name in "abcdef"], PACE + "max_calls = 3")
    result = project.run("cases")
    assert (len(server.requests), "max_calls = 3 is used up" in result.out) == (3, True), result
