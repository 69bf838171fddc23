"""What calls cost, and that budgets and limits see all of it."""

import pytest

from pytest_genesis_eval._models import live

from ..support.anthropic import message
from ..support.project import case
from ..support.server import completion, in_turn

ANTHROPIC = 'provider = "anthropic"\nname = "m"\nbase_url = "URL"\n'
A_DOLLAR_A_TOKEN = "price = { input = 1e6, output = 1e6 }\n"
AT_MOST_A_DOLLAR = {"assert": [{"type": "cost", "threshold": 1}]}
NO_AMOUNTS = ["nan", "inf", "-inf", "-5"]


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(live, "_WAITS_AFTER_A_FAULT", (0.001, 0.001))


@pytest.mark.parametrize("stop", ["schema_enforcement_failed", "pause_turn"])
def test_a_repeated_try_is_in_the_cost_and_in_its_replay(project, server, stop):
    server.reply = in_turn(message("o", stop=stop), message("ok"))
    project.suite(case("a"), model=ANTHROPIC.replace("URL", server.url) + A_DOLLAR_A_TOKEN)
    for mode in ("auto", "replay"):
        loop = project.records(mode=mode)[0].self_correction
        assert (loop.attempts, loop.total_tokens, loop.total_cost) == (1, 30, 30)


@pytest.mark.parametrize("budget", ["max_calls = 2", "max_cost = 20"])
def test_repeated_tries_use_up_the_budget(project, server, budget):
    server.reply = message("o", stop="schema_enforcement_failed")
    record = project.record(ANTHROPIC + A_DOLLAR_A_TOKEN, f"[run]\n{budget}")
    assert (f"{budget} is used up" in record.error.message, len(server.requests)) == (True, 2)


def test_a_try_that_timed_out_counts_as_a_call(project, server):
    server.delay = 5
    record = project.record(ANTHROPIC + "timeout = 0.05", "[run]\nmax_calls = 2")
    assert "max_calls = 2 is used up" in record.error.message


def test_an_unfinished_reply_is_paid_for(project, server):
    server.reply = message("o", stop="new")
    model = ANTHROPIC.replace("URL", server.url) + A_DOLLAR_A_TOKEN
    project.suite([case("a"), case("b")], "[run]\nmax_cost = 9\nconcurrency = 1", model)
    assert "used up" in project.records()[1].error.message


def costing(cost, **usage):
    reply = completion("ok")
    reply.body["usage"] |= {"cost": cost, **usage}
    return reply


@pytest.mark.parametrize("cost", [*map(float, NO_AMOUNTS), "free"])
def test_a_cost_that_is_no_amount_stops_a_run_with_a_budget(project, server, cost):
    server.reply = costing(cost)
    project.suite([case("a"), case("b")], "[run]\nmax_cost = 9\nconcurrency = 1")
    assert "cost is unknown" in project.records()[1].error.message


@pytest.mark.parametrize("cost", NO_AMOUNTS)
@pytest.mark.parametrize("more", ["", "record_calls = true"])
def test_a_targets_cost_that_is_no_amount_passes_no_limit(project, cost, more):
    module = f"costs_{NO_AMOUNTS.index(cost)}_{len(more)}"
    reply = f"Reply('ok', cost=float({cost!r}))"
    project.write(
        f"cases/{module}.py", f"from pytest_genesis_eval import Reply\ndef f(_): return {reply}"
    )
    model = f'provider = "python"\ntarget = "{module}:f"\n{more}'
    record = project.record(model, **AT_MOST_A_DOLLAR)
    assert (record.passed, record.self_correction.total_cost) == (None, None)


@pytest.mark.parametrize("tokens", [-1000, 10**15])
def test_a_count_of_tokens_that_cannot_be_is_not_priced(project, server, tokens):
    server.reply = costing(None, prompt_tokens=tokens)
    project.suite(case("a"))
    [record] = project.records("model.price={input=1, output=2}")
    assert record.self_correction.total_cost is None


@pytest.mark.parametrize(
    ("provider", "reply", "dollars"),
    [
        ("openai", costing(None, prompt_tokens_details={"cached_tokens": 8}), 2 * 10 + 8),
        ("openai", costing(None, prompt_tokens_details={"cached_tokens": 99}), 10 * 10),
        ("openai", costing(None, prompt_tokens_details=None), 10 * 10),
        ("anthropic", message("ok", cache_read_input_tokens=8), 10 * 10 + 8),
    ],
)
def test_cached_input_has_its_own_price_in_a_replay_too(project, server, provider, reply, dollars):
    server.reply = reply
    model = f'provider = "{provider}"\nname = "m"\nbase_url = "{server.url}"'
    project.suite(case("a"), model=model)
    project.records()
    [record] = project.records("model.price={input=1e7, output=0, cached_input=1e6}", mode="replay")
    assert record.self_correction.total_cost == dollars
