"""More ways in which a regression might merge, by settings, layouts and several pull requests."""

import shutil

import pytest

from .team import ACCEPT, REF, THREE, contains, steered, task
from .test_ways_round import blocked, suite_assert

BARE = [{"id": name, "prompt": name} for name in ("orders", "refunds")]


def test_an_override_does_not_loosen_the_refs_checks(team):
    team.cases(BARE, suite_assert("done"))
    team.settle()
    team.prompt("break refunds")
    lax = '--genesis-set=assert=[{ type = "contains", value = "thanks" }]'
    blocked(team.run(*REF, lax), "refunds: `contains` was 'done', is now 'thanks'")


def test_an_override_that_the_baseline_was_drawn_with_is_no_change(team):
    usual = '--genesis-set=assert=[{ type = "contains", value = "thanks" }]'
    team.cases(BARE, suite_assert("never", "ever"))
    team.update(usual)
    team.merge()
    assert team.run(*REF, usual).code == 0


@pytest.mark.parametrize(
    "flag",
    [
        "--genesis-set prompt.system=old.md",
        "--genesis-update-baseline",
        "--genesis-accept",
        "--genesis-shard=1/2",
        "--genesis-dry-run",
    ],
)
def test_addopts_cannot_switch_the_gate_off(settled, flag):
    settled.write("cases/old.md", "Help the customer.")
    settled.prompt("break refunds")
    settled.write("pytest.ini", f"[pytest]\naddopts = {flag}")
    result = settled.run(*REF)
    assert (result.code, "which it lacks at main" in result.out) == (2, True)
    assert "No label accepts this. Remove it, and put a setting in genesis.toml" in result.out


def test_addopts_that_main_has_too_stay_in_force(settled):
    settled.write("pytest.ini", "[pytest]\naddopts = --genesis-set run.concurrency=2")
    assert settled.run(*ACCEPT).code == 0
    settled.merge()
    assert settled.run(*REF).code == 0


def test_a_second_check_on_a_metric_leaves_it_compared(team):
    team.write("cases/checks.py", "def tone(answer): return 1 if 'thanks' in answer else 0.6")
    tone = '[[assert]]\ntype = "python"\nvalue = "checks:tone"\nmetric = "tone"\n'
    names = [f"c{n}" for n in range(10)]
    team.cases([task(name) for name in names], tone)
    team.update()
    team.cases(
        None, f'{tone}{suite_assert("done")}metric = "tone"\n{suite_assert("c")}metric = "new"'
    )
    team.prompt(*(f"curt {name}" for name in names))
    blocked(team.run(), "tone: fell from 1.00 to 0.60", "baseline is updated: new in 10 cases")


def test_a_check_merged_without_an_update_guards_a_known_failure(team):
    team.cases([task("orders"), task("refunds", "never")])
    team.settle()
    team.cases([task("orders"), task("refunds", "never", "thanks")])
    assert team.run(*REF).code == 0
    team.merge()
    team.prompt("curt refunds")
    blocked(team.run(*REF), "refunds: `contains` 'thanks' is not yet in the baseline")


def test_a_new_check_that_a_known_failure_misses_too_is_no_news(team):
    team.cases(THREE)
    team.prompt("break refunds")
    team.settle()
    team.cases(None, suite_assert("done, thanks"))
    assert (team.run(*REF).code, team.run().code) == (0, 0)


def test_feedback_that_hands_over_the_answer_needs_accepting(settled, server):
    server.reply = lambda seen: "done" if len(seen.body["messages"]) > 2 else steered(seen)
    told = {"assert": [contains("done")[0] | {"feedback": True}]}
    settled.cases([task("orders"), task("refunds", **told), task("returns")])
    settled.prompt("Be brief.")
    assert settled.run(*REF).code == 0
    settled.prompt("break refunds")
    blocked(settled.run(*REF), "refunds: `contains` now tells the model of its failure")


def test_a_pass_rate_does_not_undo_the_refs_strict(team, server):
    team.cases([task("refunds", strict=True)])
    team.settle()
    team.cases([task("refunds", strict=True, thresholds={"pass_rate": 0.2})])
    server.reply = lambda _: "failed" if len(server.requests) == 1 else "done"
    blocked(team.run(*REF, "--genesis-mode=live", "--genesis-samples=5"), "strict")


def test_mending_a_typo_in_a_check_is_a_fix_to_lock_in(team):
    team.cases([task("orders"), task("refunds", "dnoe")], "[gate]\nratchet = true")
    team.settle()
    team.write("cases/all.json", [task("orders"), task("refunds")])
    blocked(team.run(*REF), "refunds: this known failure is fixed")
    team.update()
    assert team.run(*REF).code == 0


def test_the_ratchet_holds_beside_fixtures_and_other_tests(team):
    team.write("conftest.py", "import pytest\n@pytest.fixture(autouse=True)\ndef tidy(): yield")
    team.write("tests/test_last.py", "def test_last(): assert 1 + 1 == 2")
    team.cases(THREE, "[gate]\nratchet = true")
    team.prompt("break refunds")
    team.settle()
    team.prompt()
    blocked(team.run(*REF), "refunds: this known failure is fixed")


@pytest.fixture
def twins(team):
    """Two suites have the same cases, and `refunds` is a known failure only in the first."""
    for folder in ("cases/a", "cases/b"):
        team.cases(THREE, folder=folder)
    team.prompt("break refunds", folder="cases/a")
    team.write("pytest.ini", "[pytest]\ntestpaths = cases/a cases/b")
    team.settle()
    return team


def test_a_suite_that_only_testpaths_names_is_missed(twins):
    shutil.rmtree(twins.root / "cases/b")
    blocked(twins.run(*REF), "cases/b: the suite is gone")


def test_moved_twins_each_keep_their_own_standard(twins):
    twins.git("mv", "cases", "evals")
    assert twins.run("evals", *REF).code == 0
    twins.prompt("break refunds", folder="evals/b")
    blocked(twins.run("evals", *REF), "refunds: passed 10 of 10")
    shutil.rmtree(twins.root / "evals/b")
    blocked(twins.run("evals", *REF), "cases/b: the suite is gone")


REGISTERED = """
RULES = []
def rule(function):
    RULES.append(function)
    return function
@rule
def is_done(answer): return "done" in answer
def fine(answer): return all(one(answer) for one in RULES)
"""
LISTED = """
from pathlib import Path
WORD = (Path(__file__).parent / "word.txt").read_text()
def fine(answer): return WORD in answer
"""


@pytest.mark.parametrize(("source", "edited"), [(REGISTERED, "checks.py"), (LISTED, "word.txt")])
def test_what_stands_behind_a_python_check_is_seen(team, source, edited):
    team.write("cases/checks.py", source)
    team.write("cases/word.txt", "done")
    team.cases([task("refunds", **{"assert": [{"type": "python", "value": "checks:fine"}]})])
    team.settle()
    team.prompt("Be brief.")
    assert team.run(*REF).code == 0
    path = team.root / "cases" / edited
    path.write_text(path.read_text().replace('"done"', '"thanks"').replace("done", "thanks"))
    team.prompt("break refunds")
    blocked(team.run(*REF), "the code, workspace or judge behind `python`")


def test_a_file_that_the_judge_depends_on_is_seen(team):
    team.write(
        "cases/judge.py",
        """
        from pathlib import Path
        def rule(request):
            word = next(Path(__file__).parent.glob("*.words")).read_text()
            return {"pass": f"{word}," in request.prompt.rpartition('"answer"')[2]}
        """,
    )
    team.write("cases/good.words", "done")
    judge = '[judge]\nprovider = "python"\ntarget = "judge:rule"\ndepends_on = ["good.words"]'
    team.cases([task("refunds", **{"assert": [{"type": "llm-rubric", "value": "Helps"}]})], judge)
    team.settle()
    team.write("cases/good.words", "failed")
    team.prompt("break refunds")
    blocked(team.run(*REF), "the code, workspace or judge behind `llm-rubric`")


def test_a_released_baseline_goes_on_judging_after_a_check_was_added(settled):
    baseline = settled.baseline()
    keys = ("id", "fingerprint", "samples")
    lines = [{key: line[key] for key in keys} for line in baseline["cases"]]
    settled.write("cases/genesis.baseline.json", baseline | {"formatVersion": 1, "cases": lines})
    settled.cases(None, suite_assert("thanks"))
    settled.merge()
    settled.prompt("Be brief.")
    result = settled.run(*REF)
    assert (result.verdict, result.suite["gate"]["compared"]) == ("pass", 3)


def test_a_damaged_baseline_on_main_can_be_repaired(settled):
    settled.write("cases/genesis.baseline.json", "<<<<<<<\n=======\n>>>>>>>")
    settled.merge()
    settled.update()
    blocked(settled.run(*REF), "its baseline is damaged there")
    assert settled.run(*ACCEPT).code == 0


def test_a_column_that_no_prompt_uses_is_no_input(team, server):
    team.write("cases/rows.csv", "prompt\norders\nrefunds\n")
    team.cases(None, suite_assert("done"))
    team.settle()
    team.write("cases/rows.csv", "prompt,owner\norders,sales\nrefunds,billing\n")
    result = team.run(*REF)
    assert (result.code, result.suite["gate"]["compared"], server.requests) == (0, 2, [])
