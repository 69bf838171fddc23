"""A reply that waits for a tool call which nobody can answer is no answer."""

import pytest

from pytest_genesis_eval._models.wire.environment import header_inputs

from ..support.server import Raw, completion, response

OPENAI = 'provider = "openai"\nname = "m"\nbase_url = "URL"\nretries = 0\n'


def with_native_reason(reason):
    reply = completion("ok")
    reply.body["choices"][0]["native_finish_reason"] = reason
    return reply


@pytest.mark.parametrize(
    ("model", "reply"),
    [
        (OPENAI, completion("ok", "tool_calls")),
        (OPENAI, with_native_reason("MALFORMED_FUNCTION_CALL")),
        (OPENAI + 'api = "responses"', response("ok", {"type": "mcp_approval_request"})),
        (
            OPENAI.replace("openai", "anthropic"),
            Raw({"content": [{"type": "text", "text": "ok"}], "stop_reason": "tool_use"}),
        ),
    ],
)
def test_a_reply_that_stopped_for_a_call_is_an_error(project, server, model, reply):
    server.reply = reply
    assert "may not be whole" in project.record(model).error.message


def test_a_server_that_always_says_tool_calls_can_be_listed(project, server):
    server.reply = completion("ok", "tool_calls")
    assert project.record(OPENAI + 'normal_finish_reasons = ["tool_calls"]').passed


def test_a_call_that_was_paid_for_in_vain_is_counted(project, server):
    server.reply = completion("ok", "weird")
    project.record(OPENAI)
    assert project.run().suite["calls"]["live"] == 1


def test_deepseeks_cached_tokens_get_their_price(project, server):
    server.reply = completion("ok")
    server.reply.body["usage"]["prompt_cache_hit_tokens"] = 8
    record = project.record(OPENAI + "price = { input = 1e6, output = 0, cached_input = 1e5 }")
    assert record.self_correction.total_cost == pytest.approx(2.8)


def test_a_key_in_the_address_is_hidden_where_an_error_quotes_it(project, server):
    key = "literal-0123456789abcdef"
    server.reply = lambda seen: Raw(f"Cannot POST {seen.path}", 404)
    message = project.record(OPENAI.replace("URL", f"URL?key={key}")).error.message
    assert "key=[redacted]" in message


@pytest.mark.parametrize(
    ("header", "shapes_answers"),
    [("X-Author", True), ("X-Max-Tokens", True), ("Authorization", False), ("apikey", False)],
)
def test_a_header_is_taken_for_a_keys_by_its_whole_words(monkeypatch, header, shapes_answers):
    monkeypatch.setenv("VALUE", "one")
    assert bool(header_inputs({header: "${VALUE}"}, [])) is shapes_answers
