"""A limit never passes on the cost of only some calls, and no escape hides a key."""

import json
from urllib.parse import quote

from pytest_genesis_eval._util import secrets

from ..support.project import case
from ..support.server import completion, in_turn, response


def costing(text, cost):
    reply = completion(text)
    reply.body["usage"]["cost"] = cost
    return reply


def test_a_suites_cost_limit_blocks_where_one_cost_is_unknown(project, server):
    server.reply = lambda seen: costing("ok", 0.01 if seen.prompt == "a" else float("nan"))
    project.suite([case("a"), case("b")], "[gate.max]\ncost = 1")
    result = project.run()
    assert (result.code, result.verdict) == (1, "fail"), result
    assert "was not measured" in result.out


def test_a_cost_check_has_no_verdict_where_one_attempts_cost_is_unknown(project):
    replies = in_turn(costing("no JSON", float("nan")), costing("{}", 0.01))
    checks = {"schema": {"type": "object"}, "assert": [{"type": "cost", "threshold": 1}]}
    assert "The cost is unknown" in project.answer(replies, **checks).error.message


def test_a_cut_off_response_names_the_limit_of_its_api(project, server):
    details = {"reason": "max_output_tokens"}
    server.reply = response("half", status="incomplete", incomplete_details=details)
    record = project.record('provider = "openai"\nname = "m"\nbase_url = "URL"\napi = "responses"')
    assert "set max_output_tokens" in record.failures[0]


def test_a_key_is_hidden_in_json_and_in_a_url(monkeypatch):
    monkeypatch.setattr(secrets, "_known_secrets", set())
    key = 'abc/def+"ghi=é'
    secrets.hide(key)
    in_json = json.dumps(key)[1:-1]
    for spelling in (key, in_json, in_json.replace("/", "\\/"), quote(key, safe="")):
        assert secrets.redact(f"bad key {spelling}.") == "bad key [redacted]."
