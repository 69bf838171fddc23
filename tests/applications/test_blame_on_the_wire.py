"""The gate, blame and coverage on prompts that live in code."""

import json
from itertools import count

import pytest

from pytest_genesis_eval._gating.places import Sources

from ..gate.team import ACCEPT, REF, Team, contains
from ..support.server import completion
from .conftest import needs_the_sdks, recorded
from .test_frameworks import CASES as ORDERS
from .test_frameworks import KEYS, a_model

APP = """\
import os
import httpx2 as httpx

client = httpx.Client(verify=False)
NOTES = {"orders": "Ann ordered hats.", "refunds": "Bob wants cash.", "returns": "Cy sent it."}
SYSTEM = (
    "You work for a shop. "
    "Say that it is done. "
    "Keep it short."
)

def answer(prompt):
    system = f"{SYSTEM}\\nNotes:\\n{NOTES[prompt]}"
    messages = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
    body = {"model": "mock", "messages": messages, "temperature": 0}
    response = client.post(os.environ["SHOP_MODEL_URL"] + "/chat/completions", json=body)
    return response.json()["choices"][0]["message"]["content"]
"""
CASES = [
    {"id": id, "prompt": id, "assert": contains("done")} for id in ("orders", "refunds", "returns")
]


def obedient(seen):
    is_told = "Say that it is done." in seen.said[0] and seen.body["temperature"] < 1
    return "It is done." if is_told else "No idea."


@pytest.fixture
def team(project, server):
    team = Team(project.root, server)
    team.env = project.env
    return team


@pytest.fixture
def shop(team, server):
    server.reply = obedient
    team.write("app.py", APP)
    team.suite(CASES, model=recorded("app:answer"))
    team.settle()
    return team


def edit(team, old, new, name="app.py"):
    text = (team.root / name).read_text()
    assert old in text
    team.write(name, text.replace(old, new))


def blame(team, *arguments):
    return team.command("blame", "cases", "--ref", "main", *arguments)


def test_an_edit_in_code_is_shown_and_blamed(shop):
    [kept] = shop.baseline()["instructions"]
    assert (
        kept["system"]
        == "You work for a shop. Say that it is done. Keep it short.\nNotes:\n<varies>"
    )
    edit(shop, '    "Say that it is done. "\n', "")
    edit(shop, "Keep it short.", "Keep it very short.")
    blocked = shop.run(*REF, "-n", "2", "--genesis-html=report.html")
    assert blocked.code == 1
    change = 'the system prompt: "Say that it is done. Keep it short." is now "Keep it very short."'
    assert change in blocked.out
    assert "Keep it very short." in (shop.root / "report.html").read_text()
    assert "genesis-eval blame cases --ref main" in blocked.out
    assert "Ann ordered" not in json.dumps(blocked.artifact) + json.dumps(shop.baseline())

    shop.env["GITHUB_ACTIONS"] = "true"
    blamed = blame(shop)
    assert "2 changes since main" in blamed.out
    assert "app.py:8 breaks 3 cases:\n  -Say that it is done.\n" in blamed.out
    assert "::error file=app.py,line=8," in blamed.out
    assert change in shop.in_shards(*REF).out


def test_a_shard_keeps_no_document_and_still_shows_an_edit(shop):
    shop.write(".gitignore", (shop.root / ".gitignore").read_text() + "\n*.txt\n")
    for name in ("orders", "refunds", "returns"):
        shop.write(f"{name}.txt", f"{name.title()}-confidential")
    edit(shop, "NOTES[prompt]", "open(prompt + '.txt').read()")
    assert "instructions changed" not in shop.in_shards(*REF).out
    edit(shop, "Keep it short.", "Keep it very short.")
    assert '"Keep it short." is now "Keep it very short."' in shop.in_shards(*REF).out
    shards = [path.read_text() for path in shop.root.glob("shard-*.json")]
    assert ["confidential" in text for text in shards] == [False, False]


def test_blame_needs_no_run_and_finds_a_parameter(shop):
    edit(shop, '"temperature": 0', '"temperature": 1.5')
    edit(shop, "for a shop", "for a small shop")
    assert shop.command("blame", "cases", "--dry-run").code == 0
    assert shop.server.requests == []
    assert "app.py:15 breaks 3 cases:\n  -temperature: 0\n  +temperature: 1.5" in blame(shop).out


def test_a_line_that_two_prompts_share_is_named_once(shop):
    edit(shop, "def answer(prompt):", "def ask(step, prompt):")
    edit(shop, "{SYSTEM}\\nNotes", "{step} {SYSTEM}\\nNotes")
    chain = 'def answer(prompt):\n    return max(ask("Sort.", prompt), ask("Reply.", prompt))\n'
    shop.write("app.py", (shop.root / "app.py").read_text() + chain)
    shop.settle()
    edit(shop, "Say that it is done.", "Admit nothing at all.")
    blamed = blame(shop, "--case", "orders").out
    assert blamed.count("breaks") == blamed.count("app.py:8 breaks 1 case") == 1


def test_a_file_that_quotes_the_edit_does_not_hide_its_line(shop):
    edit(shop, "Say that it is done.", "Admit nothing at all.")
    shop.write("summary.md", "You work for a shop. Admit nothing at all. Keep it short.")
    assert "app.py:8 breaks 1 case" in blame(shop, "--case", "orders").out
    shop.git("add", "summary.md")
    assert "app.py:8 breaks 1 case" in blame(shop, "--case", "orders").out

    # Neither file is older than the branch, so either may be the source.
    edit(shop, '"Admit nothing at all. "', '+ __import__("rules").RULE +')
    shop.write("rules.py", 'RULE = "Admit nothing at all. "')
    candidates = "an edit of the system prompt (perhaps at rules.py:1 or summary.md:1) breaks"
    assert candidates in blame(shop, "--case", "orders").out


def test_a_prompt_from_a_library_is_shown_as_text(shop):
    shop.write(".gitignore", "__pycache__\n.pytest_cache\nlibrary.py\n")
    shop.write("library.py", 'RULE = "Say that it is done. "')
    edit(shop, '"Say that it is done. "', '+ __import__("library").RULE +')
    shop.merge()
    shop.write("library.py", 'RULE = "Never admit to anything. "')
    assert 'is now "Never admit to anything."' in shop.run(*REF).out
    blamed = blame(shop).out
    assert "an edit of the system prompt breaks 3 cases:" in blamed
    assert "+Never admit to anything." in blamed


@pytest.mark.parametrize("cause", ["code", "drift"])
def test_an_innocent_edit_is_not_named(shop, cause):
    edit(shop, "Keep it short.", "Keep it very short.")
    if cause == "code":
        edit(shop, '["content"]\n', '["content"][:5]\n')
    else:
        shop.server.reply = lambda seen: "No idea."
    assert shop.run(*REF).code == 1
    blamed = blame(shop).out
    assert "breaks" not in blamed
    assert ("The cause is elsewhere in the code" in blamed) == (cause == "code")
    assert ("was: It is done.\n" in blamed) == (cause == "code")
    assert ("The model has drifted" in blamed) == (cause == "drift")


def test_a_baseline_from_before_the_last_edit_must_be_drawn_again(shop):
    edit(shop, "Keep it short.", "Keep it very short.")
    shop.update()
    assert shop.run(*REF).code == 0
    edit(shop, "very short", "tiny")
    for flags in (REF, ACCEPT):
        stale = shop.run(*flags)
        assert stale.code == 1
        assert "with other instructions than the application now sends" in stale.out
    shop.update()
    assert shop.run(*REF).code == 0


def test_an_order_or_a_date_that_differs_between_runs_is_no_edit(shop):
    edit(shop, '"Keep it short."', '+ os.environ["RULES"]')
    shop.env["RULES"] = "Be quick. Be kind. Today is 2027-01-02."
    shop.update()
    shop.env["RULES"] = "Be kind. Be quick. Today is 2027-01-03."
    assert shop.run(*REF).code == 0


def test_one_case_may_be_updated_after_an_edit_beside_its_document(shop):
    edit(shop, "Notes:", "Facts:")
    shop.update("-k", "orders")
    assert shop.run(*REF).code == 0
    alone = shop.run(*REF, "-k", "orders")
    assert 'the system prompt: "Notes:\\n<varies>" has changed' in alone.out
    assert "Ann ordered" not in alone.out + json.dumps(alone.artifact)


@pytest.mark.parametrize("cause", ["prompt", "code"])
def test_the_gate_asks_the_old_instructions_of_a_case_that_half_broke(shop, cause):
    draws = count()

    def reply(seen):
        if seen.prompt == "orders" and "tiny" in seen.said[0] and next(draws) % 2 == 0:
            return "No idea."
        return "It is done."

    shop.server.reply = reply
    edit(shop, "short", "tiny")
    if cause == "code":
        edit(shop, '["content"]\n', '["content"] + "!"\n')
    result = shop.run(*REF)
    assert result.code == 1
    asked_old = [seen for seen in shop.server.requests if "Keep it short." in seen.said[0]]
    assert bool(asked_old) == bool(result.case("orders").get("ofOldPrompt")) == (cause == "prompt")


def test_coverage_leaves_sentences_out_of_the_requests(shop):
    result = shop.command("coverage", "cases", "--json", "--html", "coverage.html")
    listed = json.loads(result.out[result.out.index('{\n "instructions"') :])["instructions"]
    assert [(one["file"], one["line"], bool(one["guardedBy"])) for one in listed] == [
        ("app.py", 7, False),
        ("app.py", 8, True),
        ("app.py", 9, False),
    ]
    assert all("Notes:\n" in seen.said[0] for seen in shop.server.requests)
    assert "app.py:8: Without it" in (shop.root / "coverage.html").read_text()


@pytest.mark.parametrize(
    "target", ["with_genai:asynchronous", "with_requests:sync", "with_dspy:sync"]
)
def test_a_request_is_altered_in_other_http_clients(team, server, target):
    needs_the_sdks()
    server.reply = a_model(target)
    team.env |= KEYS | {"DSPY_CACHEDIR": str(team.root / ".genesis" / "dspy")}
    team.suite(ORDERS[:1], "[gate]\nbaseline_samples = 5", recorded(target))
    team.settle()
    edit(team, "Be kind.", "Be rude.", "shop.py")
    assert "shop.py:3 breaks 1 case" in blame(team).out


def as_three_agents(seen):
    def call(name):
        function = {"name": name, "arguments": "{}"}
        calls = [{"id": f"id-{name}", "type": "function", "function": function}]
        return completion(None, "tool_calls", tool_calls=calls)

    system = seen.said[0]
    if "Send the rest" in system:
        is_a_bill = "bill" in seen.prompt and "Send bills to billing." in system
        return call("transfer_to_billing" if is_a_bill else "transfer_to_repairs")
    if "You book" in system:
        return "It is booked."
    if "Always quote the balance." not in system:
        return "Look at your bill."
    return "You owe 12 euros." if "12 euros" in seen.said[-1] else call("balance")


@pytest.fixture
def agents(team, server):
    needs_the_sdks()
    server.reply = as_three_agents
    cases = [
        {"id": "bill", "prompt": "What is on my bill?", "assert": contains("12")},
        {"id": "tap", "prompt": "My tap drips.", "assert": contains("booked")},
    ]
    team.suite(cases, "[gate]\nbaseline_samples = 5", recorded("three_agents:answer"))
    team.settle()
    return team


def test_the_right_one_of_three_agents_is_named(agents):
    edit(agents, "Send the rest to", "Send the rest, politely, to", "three_agents.py")
    edit(agents, "Always quote the balance.", "Do not talk of money.", "three_agents.py")
    edit(agents, "Be friendly.", "Be warm and friendly.", "three_agents.py")
    assert agents.run(*REF, "--genesis-markdown=comment.md").code == 1
    comment = (agents.root / "comment.md").read_text().partition("<details>")[0]
    assert 'after transfer_to_billing: "Always quote the balance." is now "Do not' in comment
    assert 'after transfer_to_repairs: "Be friendly." is now "Be warm' in comment
    assert 'is now "Send the rest, politely, to repairs."' in comment
    blamed = blame(agents).out
    assert "3 changes since main" in blamed
    assert blamed.count("breaks") == 1
    assert "three_agents.py:20 breaks 1 case" in blamed

    # Now no case reaches the billing agent, until this edit is undone.
    edit(agents, "Send bills to billing. ", "", "three_agents.py")
    blamed = blame(agents, "--case", "bill").out
    assert "three_agents.py:20 breaks 1 case" in blamed
    assert "three_agents.py:31 breaks 1 case" in blamed


def test_the_same_replies_count_once_in_a_track_record(shop):
    held = [line["held"] for line in shop.baseline()["cases"]]
    edit(shop, '["content"]\n', '["content"] + "!"\n')
    assert "The application's answers are not the baseline's" in shop.run().out
    shop.update()
    assert shop.server.requests == []
    assert [line["held"] for line in shop.baseline()["cases"]] == held


def test_a_few_shared_words_do_not_outrank_the_whole_sentence(project):
    new, old = "Never give the customer any money back.", "Always offer a refund when it is late."
    lines = [
        "You are the agent of a shop.",
        "Greet the customer as ${name}.",
        "Keep it short and plain.",
    ]
    project.write("prompt.ts", "\n".join([*lines, old]))
    project.git("init", "--quiet")
    project.git("add", ".")
    project.git("commit", "--quiet", "--message=Start")
    project.write("prompt.ts", "\n".join([*lines, "${REFUNDS}"]))
    project.write("rules.ts", f'const REFUNDS = "{new}";')
    found = Sources(project.root, "HEAD").candidates(new, "\n".join([*lines, new]), old)
    assert "rules.ts" in [place.path.name for place in found]


def test_a_run_of_other_code_does_not_clear_a_recorded_edit(shop):
    edit(shop, "Say that it is done.", "Admit nothing.")
    assert shop.run(*REF).code == 1
    edit(shop, "Admit nothing.", "Say that it is done. Be kind.")
    assert shop.run(*REF).code == 0
    shop.server.requests.clear()
    assert "In the last run, 0 cases regressed." in blame(shop).out
    assert shop.server.requests == []

    edit(shop, "Say that it is done. Be kind.", "Admit nothing.")
    assert "app.py:8 breaks 3 cases" in blame(shop).out


def test_a_new_id_in_each_answer_does_not_outdate_a_run(shop):
    edit(shop, '["content"]\n', '["content"] + str(__import__("uuid").uuid4())\n')
    shop.settle()
    edit(shop, "Say that it is done.", "Say that it is done. Be kind.")
    assert shop.run(*REF).code == 0
    shop.server.requests.clear()
    assert "In the last run, 0 cases regressed." in blame(shop).out
    assert shop.server.requests == []
