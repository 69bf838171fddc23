"""The chat providers, against servers that speak their documented formats."""

import pytest

from pytest_genesis_eval._models.prices import cost_of
from pytest_genesis_eval._models.recording import Recording

from ..support.project import case
from ..support.server import Raw, completion, in_turn

OPENAI = 'provider = "openai"\nname = "m"\nbase_url = "URL"\nretries = 1\n'
ANTHROPIC = OPENAI.replace("openai", "anthropic")
KEYED = 'api_key_env = "THE_KEY"\n'
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer", "minimum": 5}}}
SOON = {"retry-after-ms": 1}


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("THE_KEY", "sk-0123456789")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai-only")


def message(text, stop="end_turn", **usage):
    blocks = [{"type": "thinking", "thinking": "hm"}, *({"type": "text", "text": t} for t in text)]
    return Raw({"content": blocks, "stop_reason": stop, "usage": usage})


def error(status, headers=SOON, **fields):
    return Raw({"error": {"message": "no"} | fields}, status, headers)


def test_openai_gets_only_what_was_set(project, server):
    assert project.record(OPENAI).passed
    seen = server.requests[0]
    assert seen.body == {"model": "m", "messages": [{"role": "user", "content": "a"}]}
    assert (seen.path, seen.headers.get("authorization")) == ("/v1/chat/completions", None)


def test_azure_has_its_own_address_key_and_refusal(project, server):
    model = OPENAI.replace("URL", "URL/openai/deployments/d?api-version=1") + KEYED
    server.reply = error(400, code="content_filter")
    record = project.record(model)
    assert (record.passed, record.failures) == (False, ["the model refused"])
    assert server.requests[0].path == "/v1/openai/deployments/d/chat/completions?api-version=1"
    assert server.requests[0].headers["api-key"] == "sk-0123456789"


def test_anthropic_gets_its_own_shape_and_counts_cached_tokens(project, server):
    project.write("cases/system.md", "Be brief.")
    usage = {"input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": None}
    server.reply = message(["o", "k"], output_tokens=300, **usage)
    record = project.record(ANTHROPIC + KEYED, '[prompt]\nsystem = "system.md"')
    assert (record.passed, record.self_correction.total_tokens) == (True, 321)
    seen = server.requests[0]
    assert (seen.path, seen.headers["x-api-key"]) == ("/v1/messages", "sk-0123456789")
    assert seen.headers["anthropic-version"] == "2023-06-01"
    assert (seen.body["system"], len(seen.body["messages"])) == ("Be brief.", 1)
    assert seen.body["max_tokens"] > 0


@pytest.mark.parametrize(
    ("model", "reply", "failure"),
    [
        (OPENAI, completion("ok", "length"), "cut off"),
        (OPENAI, completion(None, refusal="ok"), "refused"),
        (OPENAI, completion(None, reasoning="ok"), "empty"),
        (ANTHROPIC, message(["ok"], "max_tokens"), "cut off"),
        (ANTHROPIC, message(["ok"], "refusal"), "refused"),
    ],
)
def test_what_is_no_answer_fails(project, server, model, reply, failure):
    server.reply = reply
    assert failure in project.record(model).failures[0]


@pytest.mark.parametrize(
    ("model", "reply", "outcome"),
    [
        (OPENAI, error(500), "retried"),
        (OPENAI, error(429), "retried"),
        (OPENAI, error(400, {"x-should-retry": "true"} | SOON), "retried"),
        (OPENAI, error(200, code=502), "retried"),
        (OPENAI, completion("half", "error"), "retried"),
        (OPENAI, Raw("{", headers={"content-length": 99}), "retried"),
        (OPENAI, error(200, code=402), "stops"),
        (OPENAI, error(401), "stops"),
        (OPENAI, error(429, type="insufficient_quota"), "stops"),
        (OPENAI, error(429, code="project_spend_limit_exceeded"), "stops"),
        (OPENAI, error(429, {"retry-after": 600}), "stops"),
        (OPENAI, error(400, code="unsupported_parameter", param="top_p"), "stops"),
        (OPENAI, error(400, code=400, type="exceed_context_size_error"), "this case"),
        (OPENAI, error(500, {"x-should-retry": "false"}), "this case"),
        (OPENAI, Raw("<html>"), "this case"),
        (OPENAI, Raw({"choices": []}), "this case"),
        (OPENAI, completion("x" * (10 * 1024 * 1024 + 1)), "this case"),
        (ANTHROPIC, error(529, type="overloaded_error"), "retried"),
        (ANTHROPIC, message(["ok"], "schema_enforcement_failed"), "retried"),
        (ANTHROPIC, error(402), "stops"),
        (ANTHROPIC, error(429, details={"error_code": "enforced_spend_limit_reached"}), "stops"),
    ],
)
def test_each_fault_gets_what_can_cure_it(project, server, model, reply, outcome):
    server.reply = in_turn(reply, "ok" if model == OPENAI else message(["ok"]))
    record = project.record(model)
    if outcome == "retried":
        assert (record.passed, record.self_correction.attempts, len(server.requests)) == (
            True,
            1,
            2,
        )
    else:
        assert (record.error.stops_run, len(server.requests)) == (outcome == "stops", 1)


def test_a_schema_is_sent_each_providers_way_and_still_checked(project, server):
    fields = {"schema": SCHEMA, "assert": []}
    server.reply = {"n": 1}
    assert not project.record(OPENAI + "structured_output = true", **fields).passed
    assert server.requests[0].body["response_format"] == {
        "type": "json_schema",
        "json_schema": {"name": "answer", "schema": SCHEMA, "strict": False},
    }
    server.reply = message(['{"n": 1}'])
    assert not project.record(ANTHROPIC + "structured_output = true", **fields).passed
    assert server.requests[-1].body["output_config"]["format"]["schema"] == {
        "type": "object",
        "properties": {"n": {"type": "integer", "description": "{minimum: 5}"}},
        "additionalProperties": False,
    }


def test_a_sent_schema_is_in_the_key(project, server):
    server.reply = {"n": 9}
    for schema in (SCHEMA, SCHEMA, SCHEMA | {"required": ["n"]}):
        project.suite(case("a", schema=schema))
        project.records("model.structured_output=true")
    assert len(server.requests) == 2


def test_cost_is_priced_afresh_and_unknown_stays_unknown(project):
    project.suite(case("a"))
    assert project.records()[0].self_correction.total_cost is None
    priced = project.records("model.price={input=2, output=10}", mode="replay")[0]
    assert priced.self_correction.total_cost == pytest.approx((10 * 2 + 5 * 10) / 1e6)


def test_the_price_list_knows_a_model_only_at_its_own_service(project):
    usage = Recording(id="", case_id="", model="", reply="", duration=0)
    usage.input_tokens = usage.output_tokens = 1_000_000

    def cost(name, more=""):
        project.suite(model=f'provider = "openai"\nname = "{name}"\n{more}')
        return cost_of(usage, project.load()[0].model.provider)

    assert cost("gpt-4o-mini") == pytest.approx(0.75)
    assert cost("no-such-model") is None
    assert cost("gpt-4o-mini", 'base_url = "https://llm.example.com/v1"') is None
