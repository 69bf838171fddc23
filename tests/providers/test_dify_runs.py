"""Text generators, cited passages, and the runs of a Dify app that give no answer."""

import asyncio
import json
from contextlib import suppress

import pytest

from pytest_genesis_eval._models.call import ModelCall
from pytest_genesis_eval._util.errors import InputError

from ..support.project import case
from ..support.server import Raw
from .test_dify import DIFY, app, chat, finished, run, stream  # noqa: F401

BEGUN = {"event": "workflow_started", "workflow_run_id": "r1", "task_id": "t1"}
PAUSED = {"event": "workflow_paused", "task_id": "t1", "data": {"paused_nodes": ["ask"]}}
CITED = {"document_name": "returns.md", "content": "30 days", "score": 0.9, "hit_count": 4}
TOO_FAST = '[openai] Error: PluginInvokeError: {"message": "API request failed, status code 429"}'


@pytest.fixture
def dify(app):  # noqa: F811
    return app


def hanging(*events):
    """A stream that stays open after these events."""
    return Raw(stream(*events).body, headers={"content-length": 10**6})


@pytest.fixture
def stays_open(server, monkeypatch):
    """Keeps the server from hanging up on a reply that it has not sent whole."""
    handler = server.RequestHandlerClass
    answer = handler.do_POST

    def answer_and_wait(self):
        answer(self)
        if self.close_connection:
            server.closing.wait(10)

    monkeypatch.setattr(handler, "do_POST", answer_and_wait)


def failed(error):
    return stream(BEGUN, {"event": "workflow_finished", "data": run("failed") | {"error": error}})


def posts(calls):
    return [call.path.removeprefix("/v1") for call in calls if call.method == "POST"]


@pytest.mark.parametrize(
    ("setting", "reply"), [("", chat(("message", "ok"))), ("stream = false", Raw({"answer": "ok"}))]
)
def test_a_text_generator_gets_the_prompt_as_an_input(project, dify, setting, reply):
    calls = dify("query", reply)
    model = f'{DIFY}app = "completion"\ninputs = {{ prompt = "query" }}\n{setting}'
    assert project.record(model).passed
    assert (posts(calls), calls[0].body["inputs"]) == (["/completion-messages"], {"query": "a"})


def test_no_version_makes_a_text_generator_replayable(project, dify, monkeypatch):
    calls = dify("prompt", chat(("message", "ok")))
    monkeypatch.setenv("DIFY_WORKFLOW_ID", "v1")
    project.suite(case("a"), model=f'{DIFY}app = "completion"')
    project.records()
    project.records()
    assert len(calls) == 2
    with pytest.raises(InputError, match="has no versions"):
        project.load("model.workflow_id=v1")


@pytest.mark.parametrize(
    ("kind", "code", "remedy"),
    [
        ("workflow", "not_workflow_app", '"completion"'),
        ("chat", "not_chat_app", '"completion"'),
        ("completion", "app_unavailable", '"workflow" or "chat"'),
    ],
)
def test_the_wrong_kind_of_app_names_both_others(project, dify, kind, code, remedy):
    dify("prompt", Raw({"code": code, "message": "no"}, 400))
    assert remedy in project.record(f'{DIFY}app = "{kind}"').error.message


def citing(*resources):
    end = {"event": "message_end", "metadata": {"retriever_resources": resources}}
    return stream({"event": "message", "answer": "ok"}, end)


def test_cited_passages_reach_the_judge_and_the_checks(project, server, dify):
    calls = dify("", citing(CITED), {"reason": "It says so.", "pass": True, "score": 1})
    judge = f'[judge]\nprovider = "openai"\nname = "judge"\nbase_url = "{server.url}"'
    checks = [{"type": "retrieved", "value": "returns.md"}, {"type": "context-faithfulness"}]
    record = project.record(f'{DIFY}app = "chat"', judge, **{"assert": checks})
    assert record.passed, record.error
    shown = json.dumps(calls[1].body)
    assert ("30 days" in shown, "hit_count" in shown) == (True, False)


def test_an_app_that_cites_nothing_does_not_pass_not_retrieved(project, dify):
    dify("", citing())
    checks = [{"type": "not-retrieved", "value": "salaries.md"}]
    record = project.record(f'{DIFY}app = "chat"', **{"assert": checks})
    assert "sees no context" in record.error.message


@pytest.mark.parametrize(
    ("kind", "paths"),
    [
        ("workflow", ["/workflows/run", "/workflows/tasks/t1/stop"]),
        ("chat", ["/chat-messages", "/chat-messages/t1/stop"]),
        ("completion", ["/completion-messages", "/completion-messages/t1/stop"]),
    ],
)
@pytest.mark.parametrize(("events", "cause"), [([], "model.timeout"), ([PAUSED], "for a person")])
def test_a_slow_or_paused_run_starts_once_and_is_stopped(
    project, dify, stays_open, kind, paths, events, cause
):
    calls = dify("prompt", hanging(BEGUN, *events), Raw({"result": "success"}))
    error = project.record(f'{DIFY}app = "{kind}"\ntimeout = {5 if events else 0.5}').error
    assert cause in error.message
    assert posts(calls) == paths
    assert calls[1].body == {"user": calls[0].body["user"]}


def test_a_cancelled_call_stops_its_run(project, server, dify, stays_open):
    calls = dify("prompt", hanging(BEGUN), Raw({"result": "success"}))
    project.suite(case("a"), model=DIFY)
    provider = project.load()[0].model.provider

    async def interrupt():
        await provider.open()
        task = asyncio.create_task(provider.complete(ModelCall.asking("a", "a")))
        await asyncio.to_thread(server.wait_for, 2)
        await asyncio.sleep(0.3)
        task.cancel()
        await provider.close()
        with suppress(asyncio.CancelledError):
            await task

    asyncio.run(interrupt())
    assert "/workflows/tasks/t1/stop" in posts(calls)


@pytest.mark.parametrize(
    ("kind", "reply", "cause"),
    [("workflow", Raw("timeout", 524), "stream = true"), ("chat", Raw(PAUSED), "for a person")],
)
def test_a_blocking_run_is_not_started_again_either(project, dify, kind, reply, cause):
    calls = dify("prompt", reply)
    assert cause in project.record(f'{DIFY}app = "{kind}"\nstream = false').error.message
    assert len(calls) == 1


def test_a_fault_in_reading_a_run_back_starts_no_other(project, dify, monkeypatch):
    monkeypatch.setattr("pytest_genesis_eval._models.providers.dify._POLL_SECONDS", 0)
    calls = dify("prompt", stream(BEGUN), Raw("busy", 503), Raw(run(x="ok")))
    assert project.record(DIFY).passed
    assert posts(calls) == ["/workflows/run"]


@pytest.mark.parametrize(
    "first",
    [
        failed(TOO_FAST),
        failed("[anthropic] Server Unavailable Error"),
        Raw({"code": "completion_request_error", "message": "[tongyi] Rate Limit Error"}, 400),
        stream({"event": "error", "status": 400, "code": "invalid_param", "message": TOO_FAST}),
        Raw({"code": "rate_limit_error", "message": "Rate Limit Error"}, 429),
        Raw({"code": "too_many_requests", "message": "later"}, 429),
    ],
)
def test_a_passing_fault_of_the_model_is_tried_again(project, dify, first):
    dify("prompt", first, finished(x="ok"))
    assert project.record(DIFY).passed


@pytest.mark.parametrize(
    ("reply", "stops_run"),
    [
        (Raw({"code": "rate_limit_error", "message": "quota limit reached"}, 429), True),
        (failed("Rate Limit Error, Error code: 429 - insufficient_quota"), True),
        (failed("KeyError: order 429"), False),
    ],
)
def test_a_lasting_fault_is_not(project, dify, reply, stops_run):
    calls = dify("prompt", reply)
    error = project.record(DIFY).error
    assert (len(calls), error.retryable, error.stops_run) == (1, False, stops_run)


def test_a_history_that_a_chat_app_cannot_take_costs_only_its_case(project, dify):
    dify("", chat(("message", "ok")))
    history = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    cases = [*(case(name, history=history) for name in "abc"), case("d")]
    project.suite(cases, model=f'{DIFY}app = "chat"')
    *refused, plain = project.records()
    assert plain.passed
    assert all("`turns`" in one.error.message and not one.error.stops_run for one in refused)
