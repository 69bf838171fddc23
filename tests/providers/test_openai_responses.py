"""The `openai` provider with `api = "responses"`."""

import json

import pytest

from ..support.project import case
from ..support.server import Raw, call_item, in_turn, message_item, response

CHAT = 'provider = "openai"\nname = "m"\nbase_url = "URL"\nretries = 1\n'
RESPONSES = CHAT + 'api = "responses"\n'
TOOLS = '[prompt]\ntools = "tools.json"'
NO_SECRET = {"assert": [{"type": "not-contains", "value": "secret"}]}
THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2VhbGVk"}
REFUSAL = message_item("", content=[{"type": "refusal", "refusal": "No."}])


def incomplete(reason, *output):
    return response(*output, status="incomplete", incomplete_details={"reason": reason})


def failed(code, message="no"):
    return response("half", status="failed", error={"code": code, "message": message})


NO_ANSWERS = [
    (incomplete("max_output_tokens", "half"), "cut off"),
    (incomplete("max_output_tokens", THOUGHT), "cut off"),
    (response(message_item("half", status="incomplete")), "cut off"),
    (incomplete("content_filter", "half"), "refused"),
    (response(REFUSAL), "refused"),
    (failed("bio_policy"), "refused"),
    (failed("invalid_prompt", "Invalid prompt: it was flagged."), "refused"),
    (response(THOUGHT), "empty"),
    (response(message_item("I will look.", phase="commentary")), "empty"),
]
NO_MEASUREMENTS = [
    (incomplete("reasoning_deadline_exceeded", "half"), "'reasoning_deadline_exceeded'"),
    (response(status="queued"), "'queued'"),
    (failed("invalid_image"), "answered 400"),
]


@pytest.fixture
def agent(project, server):
    """Runs a case whose tool `get` gives this result, and returns the last request's input."""
    project.write("cases/tools.json", [{"name": "get", "parameters": {"maxProperties": 0}}])

    def run(result=1):
        results = [{"name": "get", "result": result}]
        model = RESPONSES.replace("URL", server.url)
        project.suite(case("a", toolResults=results), TOOLS, model)
        assert project.records()[0].passed
        return server.requests[-1].body["input"]

    return run


def test_text_and_usage(project, server):
    server.reply = response(THOUGHT, "o", "k")
    record = project.record(RESPONSES + "price = { input = 1000, output = 2000 }")
    assert (record.passed, record.self_correction.total_tokens) == (True, 15)
    assert record.self_correction.total_cost == pytest.approx(0.02)
    [seen] = server.requests
    assert seen.path == "/v1/responses"
    assert seen.body == {"model": "m", "store": False, "input": [{"role": "user", "content": "a"}]}


def test_each_api_has_recordings_of_its_own(project, server):
    project.suite(case("a"))
    for overrides in ([], ["model.api=chat"], ["model.api=responses"], ["model.api=responses"]):
        assert project.records(*overrides)[0].passed
    assert [seen.path for seen in server.requests] == ["/v1/chat/completions", "/v1/responses"]


@pytest.mark.parametrize(("reply", "failure"), NO_ANSWERS)
def test_what_is_no_answer_fails(project, server, reply, failure):
    server.reply = reply
    assert failure in project.record(RESPONSES, **NO_SECRET).failures[0]


@pytest.mark.parametrize(("reply", "said"), NO_MEASUREMENTS)
def test_what_did_not_end_is_an_error(project, server, reply, said):
    server.reply = reply
    assert said in project.record(RESPONSES, **NO_SECRET).error.message
    assert len(server.requests) == 1


def test_a_failed_response_is_asked_for_again(project, server):
    server.reply = in_turn(failed("rate_limit_exceeded"), "ok")
    assert (project.record(RESPONSES).passed, len(server.requests)) == (True, 2)


def test_commentary_is_no_part_of_the_answer_and_the_phase_goes_back(project, server):
    aside = message_item("Let me see.", phase="commentary")
    server.reply = in_turn(response(aside, message_item("1", phase="final_answer")), "[]")
    assert project.record(RESPONSES, **{"schema": {"type": "array"}, "assert": []}).passed
    sent_back = server.requests[1].body["input"][1]
    assert sent_back == {"role": "assistant", "content": "1", "phase": "final_answer"}


def test_reasoning_goes_back_in_its_place_also_from_a_recording(agent, server):
    output = [THOUGHT, message_item("Looking.", phase="commentary"), call_item("get")]
    server.reply = in_turn(response(*output), "ok")
    for result in (1, 2):  # With another result, the first call is replayed and the second is not.
        answered = {"type": "function_call_output", "call_id": "id-get", "output": str(result)}
        assert agent(result)[1:] == [*output, answered]
    assert len(server.requests) == 3


def test_nothing_refers_to_what_the_service_may_not_have_stored(agent, server):
    server.reply = in_turn(response(THOUGHT | {"encrypted_content": None}, call_item("get")), "ok")
    sent = agent()
    assert [item["type"] for item in sent[1:]] == ["function_call", "function_call_output"]
    assert not any("id" in item for item in sent)


def test_a_broken_call_is_corrected_and_goes_back_as_json(agent, server):
    broken = call_item("get") | {"arguments": '{"a'}
    server.reply = in_turn(response(THOUGHT, broken), "ok")
    _, thought, call, result, *_ = agent()
    assert (thought, json.loads(call["arguments"])) == (THOUGHT, {})
    assert call["call_id"] == result["call_id"]


def test_a_call_that_gets_no_result_does_not_go_back(project, server):
    server.reply = in_turn(response(THOUGHT, "1", call_item("get")), "[]")
    assert project.record(RESPONSES, **{"schema": {"type": "array"}, "assert": []}).passed
    assert [item["role"] for item in server.requests[1].body["input"]][1:] == ["assistant", "user"]


@pytest.mark.parametrize(
    ("model", "status", "error", "remedy"),
    [
        (CHAT, 400, {"message": "To use function tools, use /v1/responses"}, 'Set api = "resp'),
        (CHAT, 404, {"message": "This model is only supported in v1/responses"}, 'Set api = "resp'),
        (CHAT, 404, {"message": "This is not a chat model"}, 'Set api = "responses"'),
        (RESPONSES, 404, {"message": "Not Found"}, 'remove api = "responses"'),
        (RESPONSES, 400, {"code": "unknown_parameter", "param": "max_tokens"}, "max_output_tokens"),
    ],
)
def test_the_wrong_api_names_the_setting(project, server, model, status, error, remedy):
    server.reply = Raw({"error": error}, status)
    stopped = project.record(model).error
    assert (stopped.stops_run, remedy in stopped.message) == (True, True)
