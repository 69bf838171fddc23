"""A case with turns is sent, checked, recorded and gated turn by turn."""

import base64

import pytest

from ..gate.team import REF, Team, contains
from ..support.project import floor
from ..support.server import Raw, in_turn

NUMBER = {"type": "object", "required": ["n"]}


def conversation(*prompts, **fields):
    turns = [{"prompt": one} if isinstance(one, str) else one for one in prompts]
    return {"id": "talk", "turns": turns, "assert": contains("re")} | fields


def echo(seen):
    return f"re {seen.said[-1]}"


def record_of(project, reply, case, settings=""):
    project.server.reply = reply
    project.suite(case, settings)
    return project.records()[0]


def test_each_turn_follows_the_models_own_answers_without_their_failed_attempts(project, server):
    case = conversation("one", "two", schema=NUMBER, **{"assert": []})
    record = record_of(project, in_turn("oops", '{"n": 1}', '{"n": 2}'), case)
    assert server.requests[-1].said == ["one", '{"n": 1}', "two"]
    assert (record.passed, record.generated_config) == (True, {"n": 2})
    history = record.self_correction.history
    assert [(one.turn, one.attempt_number) for one in history] == [(1, 1), (1, 2), (2, 1)]
    assert (record.self_correction.attempts, record.effort.turns, record.effort.steps) == (2, 2, 3)


def test_a_correction_in_a_later_turn_counts_against_the_first_shot(project, server):
    project.suite(conversation("one", "two", schema=NUMBER, **{"assert": []}))
    server.reply = in_turn('{"n": 1}', "oops", '{"n": 2}')
    suite = project.run().suite
    metrics = suite["metrics"]
    assert (metrics["firstShotCorrectness"], metrics["correctionSuccessRate"]) == (0, 1)
    assert (metrics["averageTurns"], metrics["averageSteps"], suite["calls"]["live"]) == (2, 3, 3)


def test_a_turn_that_stays_invalid_ends_the_sample(project, server):
    case = conversation("one", "two", "three", schema=NUMBER, thresholds={"correctness": 0})
    record = record_of(project, in_turn('{"n": 1}', "{}"), case)
    assert (record.passed, len(server.requests)) == (False, 4)
    assert record.failures == ["turn 2: its answer stayed invalid"]
    assert not record.assertions[0].passed


def test_changing_the_third_turn_pays_for_no_call_of_the_first_two(project, server, workers):
    server.reply = echo
    project.suite(conversation("one", "two", "three"))
    assert project.run(*workers).code == 0
    project.suite(conversation("one", "two", "other"))
    assert project.run(*workers).suite["calls"] == {"live": 1, "replayed": 2}
    assert project.command("prune", "cases").code == 0
    assert len(list(project.root.glob(".genesis/recordings/cases/*"))) == 3
    assert project.run("--genesis-mode=replay").code == 0


def test_a_page_is_edited_from_the_answer_before(project, server):
    first = [floor("a", 1, content="Sale")]
    second = [*first, floor("b", 5, text="Buy", link="/buy")]
    adds_one = {"expectedResult": {"changes": {"added": 1}}}
    case = conversation(
        {"prompt": "Add a title", **adds_one},
        {"prompt": "Add a button", **adds_one},
        currentConfig=[],
        expectedResult={"changes": {"added": 2}},
        **{"assert": []},
    )
    record = record_of(project, in_turn(first, second), case, 'preset = "page"')
    assert record.passed, record.failures
    assert '"content":"Sale"' in server.requests[1].said[-1]

    server.reply = in_turn(first, second[1:])
    assert project.records(mode="live")[0].failures[0].startswith("turn 2: ")


@pytest.mark.parametrize(
    ("where", "assertion", "passes"),
    [
        ("first", {"type": "contains", "value": "one"}, True),
        ("second", {"type": "contains", "value": "one"}, False),
        ("second", {"type": "not-contains", "value": "one"}, True),
        ("case", {"type": "contains", "value": "one"}, False),
        ("case", {"type": "contains", "value": "two"}, True),
        ("case", {"type": "not-contains", "value": "one"}, False),
        ("case", {"type": "not-any-of", "assert": contains("one", "other")}, False),
        ("case", {"type": "any-of", "assert": [{"type": "not-contains", "value": "one"}]}, False),
        ("case", {"type": "model-calls", "threshold": 1}, False),
        ("second", {"type": "model-calls", "threshold": 1}, True),
    ],
)
def test_what_each_check_sees(project, where, assertion, passes):
    case = conversation("one", "two")
    owner = {"first": case["turns"][0], "second": case["turns"][1], "case": case}[where]
    owner["assert"] = [assertion]
    assert record_of(project, echo, case).passed == passes


def test_the_suites_not_check_sees_every_answer_and_names_the_turn(project):
    rule = '[[assert]]\ntype = "not-contains"\nvalue = "one"'
    [failure] = record_of(project, echo, conversation("one", "two"), rule).failures
    assert failure.startswith('turn 1: the answer contains "one"')


def test_a_turns_vars_and_files_are_its_own(project, server):
    project.write("cases/user.md", "{{ who }}: {{ prompt }}")
    project.write("cases/a.png", b"first\0")
    first = {"prompt": "look", "attachments": ["a.png"], "vars": {"who": "Ann"}}
    case = conversation(first, "and now", vars={"who": "Bo"})
    record_of(project, "re", case, '[prompt]\nuser = "user.md"')
    asked, _, later = server.requests[1].said
    assert (asked[1]["text"], later) == ("Ann: look", "Bo: and now")
    assert base64.b64encode(b"first\0").decode() in asked[0]["image_url"]["url"]

    project.write("cases/a.png", b"second\0")
    assert not any(one.replayed for one in project.records()[0].self_correction.history)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (conversation("one", prompt="also"), "`turns` stands in for `prompt`"),
        (conversation("one", {}), "turns[1]: it has no prompt"),
        (conversation("one", **{"assert": []}), "nothing checks its answer"),
        (conversation({"prompt": "a", "assert": contains("")}), "turns[0].assert[0]: value must"),
        (conversation({"promt": "a"}), "Did you mean 'prompt'?"),
    ],
)
def test_a_faulty_conversation_is_refused_before_any_call(project, case, message):
    project.suite(case)
    assert message in project.errors()


def test_a_failure_shows_the_conversation_and_an_error_how_far_it_came(project, server):
    project.suite(conversation("one", {"prompt": "two", "assert": contains("yes")}, "three"))
    server.reply = echo
    shown = "Turn 1: one\n  Attempt 1: re one\nTurn 2 (failed): two\n  Attempt 1: re two\nTurn 3: "
    out = project.run().out
    assert shown in out
    assert 'talk: turn 2: the answer does not contain "yes"' in out

    server.reply = in_turn("re one", Raw("down", 503))
    assert "It came this far:\nTurn 1: one\n" in project.run("--genesis-mode=live").out


APP = """
import json, pathlib
def answer(request):
    with pathlib.Path(__file__).with_name("_calls.log").open("a") as log:
        log.write(json.dumps([ID, len(request.messages)]) + "\\n")
    return "re"
"""


@pytest.mark.parametrize(
    ("source", "live"), [("None", [5]), ("request.conversation_id", [1, 3, 5])]
)
def test_an_application_that_keeps_the_turns_is_never_replayed_in_part(project, source, live):
    project.write("cases/app.py", APP.replace("ID", source))
    model = 'provider = "python"\ntarget = "app:answer"\ndepends_on = ["app.py"]'
    log = project.root / "cases/_calls.log"
    project.suite(conversation("one", "two", "three"), model=model)
    assert project.run().code == 0
    log.unlink()
    project.suite(conversation("one", "two", "other"), model=model)
    assert project.run().code == 0
    calls = [line.strip("[]").split(", ") for line in log.read_text().splitlines()]
    assert [int(length) for _, length in calls] == live
    assert len({conversation_id for conversation_id, _ in calls}) == 1
    assert project.run("--genesis-mode=replay").code == 0


def test_http_gets_the_history_and_an_id_for_each_sample(project, server):
    model = f'provider = "http"\nurl = "{server.url}"\n'
    server.reply = Raw("re")
    body = 'body = { q = "{{ prompt }}", before = "{{ history }}", id = "{{ conversationId }}" }'
    project.suite(conversation("one", "two"), "[run]\nsamples = 2", model + body)
    assert project.run().code == 0
    seconds = [seen.body for seen in server.requests if seen.body["q"] == "two"]
    assert [one["content"] for one in seconds[0]["before"]] == ["one", "re"]
    assert len({seen.body["id"] for seen in server.requests}) == 2

    project.suite(conversation("one", "two"), model=model + 'body = { q = "{{ prompt }}" }')
    assert "its earlier turns would never reach the model" in project.errors()


def test_a_loosened_check_of_one_turn_is_judged_by_the_refs(tmp_path, server):
    team = Team(tmp_path, server)
    server.reply = lambda seen: "re no" if "break" in seen.said[0] else echo(seen)
    team.cases(conversation({"prompt": "one", "assert": contains("re one")}, "two"))
    team.settle()
    team.cases(conversation({"prompt": "one", "assert": contains("re")}, "two"))
    assert (team.run(*REF).code, server.requests) == (0, [])
    team.prompt("break")
    result = team.run(*REF)
    assert result.code == 1
    assert "talk: turn 1's `contains` was 're one', is now 're'" in result.out


def test_a_later_turn_is_not_replayed_after_an_earlier_turns_vars_changed(project):
    project.write("cases/app.py", "def answer(request): return 're'")
    model = 'provider = "python"\ntarget = "app:answer"\ndepends_on = ["app.py"]'
    for plan in ("gold", "free"):
        project.suite(conversation({"prompt": "one", "vars": {"plan": plan}}, "two"), model=model)
        assert not any(one.replayed for one in project.records()[0].self_correction.history)
