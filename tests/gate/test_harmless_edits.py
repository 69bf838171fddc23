"""Edits that make nothing worse pass, cost no call, and leave a reviewer nothing to accept."""

import json
import random

import pytest

from .team import ACCEPT, REF, THREE, steered, task


def passes_for_free(result, server):
    assert (result.code, result.verdict) == (0, "pass"), result
    assert result.suite["gate"]["notCompared"] == []
    assert server.requests == []


def test_tightening_an_assertion_that_still_holds(settled, server, ci):
    settled.cases([task("orders"), task("refunds", "refunds done"), task("returns")])
    result = ci(*REF)
    passes_for_free(result, server)
    assert "refunds: `contains` was 'done', is now 'refunds done'" in result.out


def test_tightening_beside_a_new_prompt(settled):
    settled.cases([task("orders"), task("refunds", "refunds done"), task("returns")])
    settled.prompt("Be brief.")
    assert settled.run(*REF).code == 0


def test_adding_an_assertion_to_the_suite(settled, server):
    settled.cases(None, '[[assert]]\ntype = "contains"\nvalue = "thanks"')
    passes_for_free(settled.run(*REF), server)


def test_renaming_a_case(settled, server, ci):
    settled.cases([task("orders"), task("money-back", prompt="refunds"), task("returns")])
    result = ci(*REF)
    passes_for_free(result, server)
    assert "money-back: the case was named refunds" in result.out


def test_a_renamed_case_stays_free_after_an_update_and_a_prune(settled, server):
    settled.cases([task("orders"), task("money-back", prompt="refunds"), task("returns")])
    settled.update()
    assert server.requests == []
    settled.merge()
    assert settled.command("prune", "cases").code == 0
    passes_for_free(settled.run(*REF), server)


def test_moving_a_suite(settled, server):
    settled.git("mv", "cases", "evals")
    passes_for_free(settled.run(*REF), server)


def test_turning_json_into_yaml(settled, server):
    (settled.root / "cases/all.json").unlink()
    rows = [f"- {json.dumps(one)}\n" for one in reversed(THREE)]
    settled.write("cases/shop/new.yaml", "".join(rows))
    passes_for_free(settled.run(*REF), server)


def test_a_comment_in_a_python_check_beside_a_new_prompt(team):
    source = "def fine(answer):\n    return 'done' in answer\n"
    team.write("cases/checks.py", source)
    team.cases([task("refunds", **{"assert": [{"type": "python", "value": "checks:fine"}]})])
    team.settle()
    team.write("cases/checks.py", f"# Our checks.\n{source}\ndef other(answer): return False\n")
    team.prompt("Be brief.")
    assert team.run(*REF).code == 0


def write_sheet(team, name, rows):
    team.write(f"cases/{name}", "prompt\n" + "".join(f"{row}\n" for row in rows))


ROWS = [f"where is parcel number {n}" for n in range(300)]
DONE = '[[assert]]\ntype = "contains"\nvalue = "done"'


@pytest.fixture
def noisy_sheet(team, server):
    """Has 300 rows without ids. Every fifth of them passes four times in five."""
    rng = random.Random(1)

    def reply(seen):
        is_flaky = seen.prompt.endswith(("0", "5"))
        return "failed" if is_flaky and rng.random() < 0.2 else steered(seen)

    server.reply = reply
    write_sheet(team, "tickets.csv", ROWS)
    # With one call at a time, the same calls get the same random numbers in every run.
    team.cases(None, f"{DONE}\n[run]\nconcurrency = 1")
    team.settle()
    return team


def test_renaming_a_sheet_of_300_rows(noisy_sheet, server):
    noisy_sheet.git("mv", "cases/tickets.csv", "cases/parcels.csv")
    result = noisy_sheet.run(*REF, "-n", "2")
    passes_for_free(result, server)
    assert result.suite["gate"]["compared"] == 300


def test_noise_in_a_redrawn_baseline_is_nothing_to_accept(noisy_sheet):
    before = noisy_sheet.baseline()
    noisy_sheet.prompt("Thank you.")
    assert noisy_sheet.update().suite["basis"]["accepted"] == []
    assert noisy_sheet.run(*REF).code == 0
    result = noisy_sheet.run(*ACCEPT)
    assert (result.code, result.suite["basis"]["accepted"]) == (0, [])

    def passes(baseline):
        return [sum(sample["passed"] for sample in line["samples"]) for line in baseline["cases"]]

    assert sum(map(int.__gt__, passes(before), passes(noisy_sheet.baseline()))) > 10


def test_a_row_without_an_id_is_shown_by_its_text_and_an_edit_as_an_edit(team):
    write_sheet(team, "tickets.csv", ["where is my parcel", "cancel the order"])
    team.cases(None, DONE)
    team.settle()
    write_sheet(team, "tickets.csv", ["where is my package", "cancel the order"])
    result = team.run(*REF)
    assert result.code == 1
    assert [block["reason"] for block in result.suite["gate"]["blocks"]] == [
        'its inputs were edited: "where is my parcel" is now "where is my package"'
    ]
    assert 'tickets.csv:2 "where is my package": its inputs were edited' in result.out


def test_accepting_gives_only_figures_of_this_case_and_prompt(settled):
    settled.cases([task("orders"), task("refunds", prompt="money"), task("returns")])
    settled.prompt("break money")
    [line] = settled.run(*ACCEPT).suite["basis"]["accepted"]
    assert line.startswith('refunds: its inputs were edited: "refunds" is now "money" (passed 0 of')


def test_the_baselines_outcomes_change_only_where_a_cases_did(settled):
    before = settled.baseline()["outcomes"]
    settled.prompt("break refunds")
    settled.update()
    assert before == ["orders: passes", "refunds: passes", "returns: passes"]
    assert settled.baseline()["outcomes"] == [
        "orders: passes",
        "refunds: fails `contains` 'done'",
        "returns: passes",
    ]


def test_two_branches_that_add_cases_merge_in_git(settled):
    for branch, name in (("one", "billing"), ("two", "repairs")):
        settled.git("checkout", "-b", branch, "main")
        settled.write(f"cases/{name}.json", task(name))
        settled.update()
        settled.git("add", "--all")
        settled.git("commit", "-m", name)
    settled.git("merge", "one", "-m", "both")
    result = settled.run(*REF)
    assert result.code == 0, result
    assert settled.run().suite["gate"]["compared"] == 5
