"""Blame on a suite without checks, where a harmful edit stands beside a harmless one."""

import json

import pytest

from ..support.server import Raw
from .team import REF, task

BLOCK = '[gate]\nbehaviour = "block"\nbaseline_samples = 5\n'
TOPICS = [f"topic {letter}" for letter in "abcdefghijklmnop"]


def obedient(seen):
    orders = seen.said[0].splitlines()
    text = "We will look into that for you"
    if "Explain." in orders or ("Be kind." in orders and seen.prompt in obedient.touchy):
        text = " ".join([text] * 5)
    is_prose = "No JSON." in orders or f"No JSON for {seen.prompt}." in orders
    return text if is_prose else json.dumps({"reply": text})


@pytest.fixture
def bare(team):
    obedient.touchy = []
    team.server.reply = obedient
    team.cases([{"id": topic, "prompt": topic} for topic in TOPICS], BLOCK)
    team.settle()
    return team


def blamed(team, *lines):
    team.prompt("Use English.", *lines)
    blocked = team.run("cases", *REF)
    assert blocked.code == 1, blocked
    assert "genesis-eval blame cases --ref main" in blocked.out
    result = team.command("blame", "cases", "--ref", "main")
    assert result.code == 0, result
    assert "Use English." not in result.out
    return result.out


def test_a_habit_of_one_case(bare):
    said = blamed(bare, "No JSON for topic c.")
    assert (
        "cases/system.md:3 alters the answers of at least 1 case:\n  +No JSON for topic c." in said
    )
    assert "topic c is no longer bare JSON: as before with it 0 of 5, without it 5 of 5" in said


def test_each_shift_has_its_own_line(bare):
    said = blamed(bare, "No JSON.", "Explain.")
    of_form, of_length = said.split("alters the answers of at least 3 cases:")[1:]
    assert "+No JSON." in of_form
    assert of_form.count("bare JSON: as before with it 0 of 5, without it 5 of 5") == 3
    assert "+Explain." in of_length
    assert of_length.count("characters: as before with it 0 of 5, without it 5 of 5") == 3


def test_an_edit_that_moves_one_answer_is_not_the_cause_of_a_shift(bare):
    bare.prompt("Explain.")
    first, *_ = bare.run("cases", *REF).artifact["suites"][0]["gate"]["behaviour"]["departures"]
    obedient.touchy = [first["id"]]
    said = blamed(bare, "Be kind.", "Explain.")
    assert f"{first['id']} is now over" in said
    assert "+Explain." in said
    assert "Be kind." not in said


def test_a_failed_check_comes_first(bare):
    bare.cases([task(topic, "look") for topic in TOPICS], BLOCK)
    bare.settle()
    bare.server.reply = lambda seen: obedient(seen).replace("look", "see", "Shun" in seen.said[0])
    said = blamed(bare, "No JSON.", "Shun looking.")
    assert "cases/system.md:4 breaks" in said
    assert "Blame traces the failed checks, and not the change of behaviour." in said


def test_a_drift_blames_no_edit(bare):
    bare.server.reply = lambda seen: f"```json\n{obedient(seen)}\n```"
    said = blamed(bare)
    assert "alters" not in said
    assert "behave in the new way with the prompt of main too" in said
    assert "is now in a code fence: as before 0 of 5 with the prompt of main" in said


@pytest.mark.parametrize("line", ["No JSON.", "No JSON for topic c."])
def test_blame_finds_a_change_of_behaviour_without_a_run(bare, line):
    bare.prompt("Use English.", line)
    said = bare.command("blame", "cases", "--ref", "main").out
    assert "cases/system.md:3 alters the answers" in said
    assert "Use English." not in said


def test_without_a_run_a_harmless_edit_costs_one_call_a_case(bare):
    bare.prompt("Use English.")
    said = bare.command("blame", "cases", "--ref", "main").out
    assert "Blame found no case to search." in said
    assert f"Calls: {len(TOPICS)} live, 0 replayed." in said
    assert len(bare.server.requests) == len(TOPICS)


def test_without_a_run_one_cases_error_hides_no_change_of_behaviour(bare):
    refusal = Raw(status=400, body='{"error": {"message": "too long"}}')
    bare.server.reply = lambda seen: refusal if seen.prompt == "topic a" else obedient(seen)
    bare.prompt("Use English.", "No JSON.")
    said = bare.command("blame", "cases", "--ref", "main").out
    assert "cases/system.md:3 alters the answers" in said
    assert "too long" in said


def test_without_a_run_blame_says_which_cases_it_cannot_judge(bare):
    bare.write("cases/rows.csv", "prompt\n" + "".join(f"topic {n}\n" for n in range(60)))
    bare.settle()
    bare.prompt("Use English.")
    said = bare.command("blame", "cases", "--ref", "main").out
    assert "That leaves out 60 cases: to cover all, run pytest before blame." in said


def test_the_verdict_counts_each_changed_case_once_and_leaves_out_none(bare):
    bare.cases([{"id": f"topic {n}", "prompt": f"topic {n}"} for n in range(40)], BLOCK)
    bare.settle()
    bare.prompt(*(f"No JSON for topic {n}." for n in range(7)))
    counted = "blocked by 5 behaviour changes. Another 2 cases may have changed too."
    assert counted in bare.run("cases", *REF).out
    bare.update()
    assert "blocked by 7 cases. It differs" in bare.run("cases", *REF).out
