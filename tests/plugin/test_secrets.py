"""Secrets reach no file and no output, and redacting them changes no verdict."""

import json
import os

import pytest

from pytest_genesis_eval._util import secrets
from pytest_genesis_eval._util.environment import current_environment

from ..support.project import SAYS_OK, case
from ..support.server import Raw, calling, in_turn

REPLAY = "--genesis-mode=replay"
OUTPUTS = ("--genesis-html=r.html", "--genesis-markdown=r.md", "--junitxml=j.xml")
URL = "https://ann:hunter2-pass@crm.example/a?access_token=tok-4f9a8b7c"
TOKEN = "ghp_" + "a1B2" * 9


def equals(text):
    return case("a", **{"assert": [{"type": "equals", "value": text}]})


def files_with(project, *texts):
    files = [path for path in project.root.rglob("*") if path.is_file()]
    return {one.name for one in files if any(text.encode() in one.read_bytes() for text in texts)}


def test_a_name_redacts_and_fails_nothing(project, server):
    project.env["ROUTING_KEY"] = server.reply = "customer-support"
    project.suite([equals("customer-support")])
    assert project.run().code == 0
    replayed = project.run(REPLAY)
    assert (replayed.code, "customer-support" in str(replayed.case("a")["samples"])) == (0, False)
    assert not any(name.startswith("a-s") for name in files_with(project, "customer-support"))

    project.env["ROUTING_KEY"] = "another-department"
    elsewhere = project.run(REPLAY)
    assert (elsewhere.verdict, "not known here" in elsewhere.out) == ("incomplete", True)
    assert (project.run().code, project.run(REPLAY).code) == (0, 0)


def test_a_sample_that_errors_is_redacted_too(project, server):
    project.env["ROUTING_KEY"] = "customer-support"
    server.reply = lambda seen: calling("route", {"queue": "customer-support"})
    project.write("tools.py", "def run(name, arguments):\n    raise OSError")
    project.suite([equals("a")], '[agent]\nrun_tool = "tools:run"')
    errored = project.run().case("a")
    assert (errored["status"], "queue" in str(errored["samples"])) == ("errored", True)
    assert "customer-support" not in str(errored)


def test_a_sample_token_scores_alike_in_a_replay(project, server):
    server.reply = f"Use {TOKEN} at https://api.example/?token=abc12345"
    project.suite([case("a", **{"assert": [{"type": "contains", "value": "?token=abc"}]})])
    assert project.run("--genesis-update-baseline").code == 0
    assert project.run(REPLAY, *OUTPUTS).code == 0
    assert all(name.startswith("a-s") for name in files_with(project, TOKEN, "abc12345"))


def test_a_tools_url_reaches_no_file_though_the_model_repeats_it(project, server, workers):
    project.env["CRM"] = URL[::-1]  # so that only the tool's result can show it
    project.write(
        "cases/app.py",
        "import os\ndef run(name, arguments):\n    return 'Failed: ' + os.environ['CRM'][::-1]\n",
    )
    project.write("cases/tools.json", [{"name": "find", "parameters": {"type": "object"}}])
    server.reply = lambda seen: (
        f"Log in with hunter2-pass at {URL}" if "Failed" in str(seen.body) else calling("find", {})
    )
    check = {"assert": [{"type": "not-contains", "value": "hunter2"}]}
    project.suite(
        [case("a", **check)], '[prompt]\ntools = "tools.json"\n[agent]\nrun_tool = "app:run"'
    )
    for mode in ("--genesis-mode=auto", REPLAY):
        run = project.run(mode, *workers, *OUTPUTS)
        assert (run.verdict, 'contains "hunter2"' in run.out) == ("fail", True), run
        assert "hunter2-pass" not in run.out
        assert files_with(project, "hunter2-pass", "tok-4f9a8b7c") == set()


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        (f'"a\\n{TOKEN}"', '"a\\n[redacted]"'),
        ("Authorization: Bearer abcdefgh12345678", "Authorization: Bearer [redacted]"),
        ('{"access_token": "4f9a8b7c"}', '{"access_token": "[redacted]"}'),
        (
            "postgres://ann:pw@db/a?private_key=1",
            "postgres://[redacted]@db/a?private_key=[redacted]",
        ),
        (
            "at https://bob:Hunter2pw... or http://host:80...",
            "at https://[redacted]... or http://host:80...",
        ),
        ('got "BANANA-987...', 'got "[redacted]...'),
        ("risk-free-and-task-based-2024 at http://host:80/@ann?page=2", None),
        ("{'Authorization': 'Basic YWJjOmRlZjEyMzQ1'}", "{'Authorization': 'Basic [redacted]'}"),
        ("Authorization: Bearer only-lower-case-words", "Authorization: Bearer [redacted]"),
        ('{"x-api-key": "4f9a8b7c"}', '{"x-api-key": "[redacted]"}'),
        ("/a?b=1\\u0026access_token=4f9a8b7c", "/a?b=1\\u0026access_token=[redacted]"),
        ("http://host:80?token=4f9a8b7c&to=a@b.c", "http://host:80?token=[redacted]&to=a@b.c"),
        ("-----BEGIN PRIVATE KEY----- MIIEvQIBADAN", "[redacted]"),
        ("It starts with `-----BEGIN PRIVATE KEY-----` and is private.", None),
        ("Use Bearer authentication/authorization, as in Bearer YOUR_ACCESS_TOKEN", None),
        ('{"password": "required", "secret": "<your-secret>", "api_key": "YOUR_API_KEY"}', None),
        ("ssh://git@host/a postgres://user:password@db/a https://host/?token=${TOKEN}", None),
    ],
)
def test_what_is_redacted(monkeypatch, text, safe):
    monkeypatch.setattr(secrets, "_known_secrets", {"BANANA-98765-XYZ"})
    assert secrets.redact(text) == secrets.redact(safe or text) == (safe or text)


def test_a_target_whose_sources_hold_a_credential_replays(project, server):
    calls = [{"name": "find", "arguments": {}, "result": URL}]
    server.reply = Raw({"text": "ok", "context": [f"See {URL}"], "toolCalls": calls})
    project.write("cases/prompt.txt", "Answer.")
    paths = 'answer = "$.text"\ncontext = "$.context"\ntool_calls = "$.toolCalls"'
    model = f'provider = "http"\nurl = "{server.url}/ask"\ndepends_on = ["prompt.txt"]\n{paths}'
    project.suite([equals("ok")], model=model)
    assert (project.run().code, project.run(REPLAY).code) == (0, 0)
    assert files_with(project, "hunter2-pass", "tok-4f9a8b7c") == set()


@pytest.mark.parametrize(
    "result",
    [
        {"text": "ok", "context": [f"See {URL}", {"api_key": "plain-4f9a8b7c"}]},
        {"text": "ok", "toolCalls": [{"name": "find", "arguments": {}, "result": URL}]},
    ],
)
def test_so_does_one_that_lists_them_beside_its_text(project, result):
    project.write("cases/prompt.txt", "Answer.")
    project.write("cases/app.py", "import os\ndef ask(request):\n    return os.environ['SAID']\n")
    project.env["SAID"] = json.dumps(result).replace("://", ":\\u002f/")
    model = 'provider = "python"\ntarget = "app:ask"\ndepends_on = ["prompt.txt"]'
    turn = {"prompt": "Well?", "assert": [{"type": "equals", "value": "ok"}]}
    project.suite([{"id": "a", "turns": [turn, turn]}], model=model)
    live = project.run()
    del project.env["SAID"]
    assert (live.code, project.run(REPLAY).code) == (0, 0)
    assert files_with(project, "hunter2-pass", "4f9a8b7c") == set()


def test_under_a_schema_a_context_is_checked_as_part_of_the_answer(project, server):
    server.reply = Raw({"text": "ok", "context": URL})
    project.write("cases/prompt.txt", "Answer.")
    model = f'provider = "http"\nurl = "{server.url}/ask"\ndepends_on = ["prompt.txt"]'
    checks = {"schema": {"type": "object"}, "assert": [{"type": "not-regex", "value": "tok-"}]}
    project.suite([case("a", **checks)], model=model)
    assert (project.run().code, project.run(REPLAY).code) == (1, 1)


def test_a_case_replays_without_another_that_took_its_answer_for_a_credential(project, server):
    project.write("cases/app.py", "def run(name, arguments):\n    return '/a?key=blue2024'\n")
    project.write("cases/tools.json", [{"name": "find", "parameters": {"type": "object"}}])
    settings = '[prompt]\ntools = "tools.json"\n[agent]\nrun_tool = "app:run"'
    project.suite([equals("ok")], settings)
    server.reply = in_turn(calling("find", {}), "ok", "blue2024")
    assert project.records()[0].passed
    project.suite([equals("blue2024") | {"id": "later"}], settings)
    assert project.records()[0].passed
    assert project.run(REPLAY).code == 0


def test_a_variable_may_vanish_while_the_environment_is_read(monkeypatch):
    names = [*os.environ, "PYTEST_HAS_JUST_REMOVED_THIS"]
    monkeypatch.setattr(type(os.environ), "__iter__", lambda _: iter(names))
    assert list(current_environment()) == names[:-1]


@pytest.mark.parametrize(
    "naming",
    [
        'api_key_env = "SHOP_LOGIN"',
        'key_variables = ["SHOP_LOGIN"]',
        'headers = { Authorization = "Bearer ${SHOP_LOGIN}" }',
    ],
)
def test_a_key_that_only_the_settings_name_is_hidden_before_it_is_read(project, server, naming):
    project.env["SHOP_LOGIN"] = key = "zq81hfk2mmx0"
    model = f'provider = "openai"\nname = "mock"\nbase_url = "{server.url}"\n{naming}'
    unnamed = {"prompt": f"Try {key}.", "description": f"Uses {key}.", "assert": SAYS_OK}
    project.suite([case("a", prompt=f"Log in with {key}."), unnamed], model=model)
    written = files_with(project, key)
    for flags in ((), (REPLAY,), ("--genesis-update-baseline",)):
        result = project.run("cases", *flags, *OUTPUTS)
        assert (result.code, key in result.out) == (0, False)
        assert files_with(project, key) == written


def test_an_ordinary_value_in_a_sessions_header_stays_in_the_answer(project, server):
    project.env["TENANT"] = "acme-corp"
    server.reply = "ok, acme-corp"
    model = f'provider = "openai"\nname = "mock"\nbase_url = "{server.url}"\n'
    project.suite([case("a")], model=model + 'headers = { X-Session-Id = "${TENANT}" }')
    assert project.run("cases", "--genesis-update-baseline").code == 0
    assert "genesis.baseline.json" in files_with(project, "ok, acme-corp")
