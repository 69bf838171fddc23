import json

import pytest

from pytest_genesis_eval._util.errors import InputError

from ..support.project import case, floor
from ..support.server import Raw, in_turn

DIFY = 'provider = "dify"\nretries = 1\n'
PAGE = [floor("a", 1, content="你好")]
EDIT = {"currentConfig": PAGE, "assert": [], "schema": {"type": "array"}}


def stream(*events):
    text = "event: ping\n\n" + "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    return Raw(text, headers={"content-type": "text/event-stream"})


def run(status="succeeded", **outputs):
    return {"status": status, "outputs": outputs, "error": "node broke", "total_tokens": 7}


STARTED = {"event": "workflow_started", "workflow_run_id": "r1"}


def finished(status="succeeded", **outputs):
    return stream(STARTED, {"event": "workflow_finished", "data": run(status, **outputs)})


def chat(*events):
    usage = {"prompt_tokens": 3, "completion_tokens": 4, "total_price": "0.5", "currency": "USD"}
    return stream(
        *({"event": kind, "answer": text, "conversation_id": "c1"} for kind, text in events),
        {"event": "message_end", "metadata": {"usage": usage}},
    )


@pytest.fixture
def app(server, monkeypatch):
    """Sets the app's declared inputs and its replies; gives the calls that it then gets."""
    monkeypatch.setenv("DIFY_API_URL", server.url)
    monkeypatch.setenv("DIFY_API_KEY", "app-0123456789")
    monkeypatch.delenv("DIFY_WORKFLOW_ID", raising=False)

    def declare(inputs, *replies):
        form = {"user_input_form": [{"paragraph": {"variable": name}} for name in inputs.split()]}
        calls, reply = [], in_turn(*replies)

        def answer(seen):
            if seen.path == "/v1/parameters":
                return Raw(form)
            calls.append(seen)
            return reply(seen)

        server.reply = answer
        return calls

    return declare


def test_a_workflow_gets_text_inputs_and_its_correction(project, app):
    calls = app("query currentConfig correction", finished(page="{}", log=""), finished(page=PAGE))
    record = project.record(DIFY + 'output = "page"\ninputs = { prompt = "query" }', **EDIT)
    assert (record.passed, record.generated_config) == (True, PAGE)
    assert record.self_correction.total_tokens == 14
    first, second = (call.body["inputs"] for call in calls)
    assert (first.pop("query"), json.loads(first.pop("currentConfig")), first) == ("a", PAGE, {})
    assert "must be of type array" in second["correction"]
    assert calls[0].headers["authorization"] == "Bearer app-0123456789"
    assert (calls[0].path, calls[0].body["response_mode"]) == ("/v1/workflows/run", "streaming")


def test_without_a_correction_input_the_prompt_carries_it(project, app):
    calls = app("prompt currentConfig", Raw({"data": run(x="{}")}), Raw({"data": run(x="[]")}))
    assert project.record(DIFY + "stream = false", **EDIT).passed
    assert "must be of type array" in calls[1].body["inputs"]["prompt"]


def test_an_input_that_dify_would_drop_is_refused_before_any_run(project, app):
    calls = app("prompt", finished(x="ok"))
    error = project.record(DIFY, vars={"tone": "dry"}).error
    assert ("declares no input 'tone'" in error.message, calls) == (True, [])
    assert not error.stops_run
    assert project.record(DIFY + 'params = { tone = "dry" }').error.stops_run
    assert project.record(DIFY + 'inputs = { tone = "" }', vars={"tone": "dry"}).passed


def test_a_prompt_file_that_dify_would_never_see_is_refused(project):
    project.write("cases/system.md", "Be brief.")
    project.suite(case("a"), '[prompt]\nsystem = "system.md"', DIFY)
    with pytest.raises(InputError, match="never reach the model"):
        project.load()


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (finished("failed", x="ok"), "node broke"),
        (finished("partial-succeeded", x="ok"), "partial-succeeded"),
        (finished(x="ok", y="ok"), "Choose from: x, y"),
        (stream(STARTED, {"event": "error", "status": 400, "message": "bad node"}), "bad node"),
        (Raw({"code": "not_workflow_app", "message": "no"}, 400), 'model.app = "chat"'),
    ],
)
def test_200_is_not_success(project, app, reply, cause):
    app("prompt", reply)
    assert cause in project.record(DIFY).error.message


def test_a_dropped_run_is_read_and_not_paid_for_again(project, app):
    calls = app("prompt", stream(STARTED), Raw(run() | {"outputs": '{"x": "ok"}'}))
    assert project.record(DIFY).passed
    assert [(call.method, call.path) for call in calls[1:]] == [("GET", "/v1/workflows/run/r1")]


@pytest.mark.parametrize(
    "events",
    [
        [("message", "o"), ("message", "k")],
        [("agent_message", "o"), ("agent_message", "k"), ("message", "ok")],
        [("message", "rude"), ("message_replace", "ok")],
    ],
)
def test_a_chat_stream_adds_up(project, app, events):
    app("", chat(*events))
    record = project.record(DIFY + 'app = "chat"')
    loop = record.self_correction
    assert (record.passed, loop.total_tokens, loop.total_cost) == (True, 7, 0.5)


def test_a_chat_correction_continues_the_conversation(project, app):
    calls = app("currentConfig", chat(("message", "{}")), chat(("message", "[]")))
    assert project.record(DIFY + 'app = "chat"', **EDIT).passed
    assert [call.body.get("conversation_id") for call in calls] == [None, "c1"]
    assert calls[1].body["query"].startswith("That answer is not valid")


def test_only_a_pinned_version_is_replayed(project, app, monkeypatch):
    calls = app("prompt", finished(x="ok"))
    project.suite(case("a"), model=DIFY)
    for version in ("", "", "v1", "v1", "v2"):
        monkeypatch.setenv("DIFY_WORKFLOW_ID", version)
        project.records()
    assert [call.path.split("/")[3] for call in calls] == ["run", "run", "v1", "v2"]
