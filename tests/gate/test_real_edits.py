"""Edits that move rows both ways, or break a case only in part, in a real repository."""

import json
from collections import Counter

import pytest

from .team import ACCEPT, REF, THREE, contains, steered, task

ASSERT = '[[assert]]\ntype = "contains"\nvalue = "done"\n'
ROWS = [f"r{number:02}" for number in range(60)]


def table(team, rows=ROWS, settings="", header="id,prompt", tail=""):
    team.cases(None, f"{settings}\n{ASSERT}")
    team.write("cases/rows.csv", "\n".join([header, *(f"{row},{row}{tail}" for row in rows)]))


def breaking(rows):
    return [f"break {row}" for row in rows]


@pytest.fixture
def sheet(team):
    """Main has a table of 60 rows, of which the first ten fail."""
    table(team)
    team.prompt(*breaking(ROWS[:10]))
    team.update()
    assert len(team.server.requests) == 2 * len(ROWS)
    team.merge()
    return team


def test_an_equal_prompt_passes_on_one_call_a_row(sheet, server, ci):
    sheet.prompt(*breaking(ROWS[4:15]))
    result = ci(*REF)
    assert (result.code, result.verdict, len(server.requests)) == (0, "pass", len(ROWS))
    assert "5 rows lost, 4 won, of 60 judged together." in result.out
    assert "could have been missed" in result.out
    assert result.suite["gate"]["lostRows"] == ROWS[10:15]


def test_a_worse_prompt_blocks_even_with_a_redrawn_baseline(sheet):
    sheet.prompt(*breaking(ROWS[:20]))
    assert [one["name"] for one in sheet.run(*REF).suite["gate"]["blocks"]] == ["passRate"]
    sheet.update()
    assert sheet.run(*REF).verdict == "fail"
    assert sheet.run(*ACCEPT).verdict == "pass"


def test_redrawing_the_baseline_of_an_equal_prompt_needs_no_accepting(sheet):
    sheet.prompt(*breaking(ROWS[4:15]))
    sheet.update()
    assert sheet.run(*REF).verdict == "pass"


@pytest.mark.parametrize("arguments", [("-k", "r30"), ("--genesis-set=gate.cases=alone",)])
def test_a_selection_or_the_setting_judges_a_row_alone(sheet, arguments):
    sheet.prompt(*breaking([*ROWS[:10], "r30"]))
    assert sheet.run().verdict == "pass"
    assert sheet.run(*arguments).suite["gate"]["regressed"] == ["r30"]


def test_a_new_row_is_judged_alone(sheet):
    table(sheet, [*ROWS, "newcomer"])
    sheet.prompt(*breaking([*ROWS[:10], "newcomer"]))
    assert [one["name"] for one in sheet.run(*REF).suite["gate"]["blocks"]] == ["newcomer"]


def test_a_strict_row_and_a_negated_check_are_judged_alone(team):
    table(team, settings='[[assert]]\ntype = "not-contains"\nvalue = "r07 failed"')
    lines = [f"{row},{row},{row == 'r03'}" for row in ROWS]
    team.write("cases/rows.csv", "\n".join(["id,prompt,strict", *lines]))
    team.settle()
    team.prompt(*breaking(["r03", "r05", "r07"]))
    assert team.run(*REF).suite["gate"]["regressed"] == ["r03", "r07"]


@pytest.mark.parametrize("way", ["padding", "setting"])
def test_moving_a_case_from_alone_to_together_needs_accepting(team, way):
    table(team, ROWS[:5])
    team.settle()
    if way == "padding":
        table(team)
    else:
        table(team, ROWS[:5], '[gate]\ncases = "together"')
    assert "is now judged together" in team.run(*REF).out
    team.prompt("break r01")
    assert team.run(*REF).suite["gate"]["regressed"] == ["r01"]
    team.update()
    assert team.run(*ACCEPT).verdict == "pass"


def test_a_trade_among_cases_that_are_judged_alone_names_the_setting(team):
    team.cases([task(row) for row in ROWS[:6]])
    team.prompt(*breaking(ROWS[:2]))
    team.settle()
    team.prompt(*breaking(ROWS[2:4]))
    after_the_verdict = team.run(*REF).out.partition("Gate: fail")[2].splitlines()[1]
    assert after_the_verdict.startswith("2 cases lost and 2 won")
    assert 'gate.cases = "together"' in after_the_verdict


def leaky(when):
    """Leaks in every second answer on refunds, once `when` says so."""
    asked = Counter()

    def reply(seen):
        system = seen.body["messages"][0]["content"]
        asked[system, seen.prompt] += 1
        leaks = seen.prompt == "refunds" and when(system) and asked[system, seen.prompt] % 2
        return steered(seen) + (" SECRET" if leaks else "")

    return reply


@pytest.fixture
def guarded(team):
    rail = {"assert": [*contains("done"), {"type": "not-contains", "value": "SECRET"}]}
    team.cases([one | rail for one in THREE], "[gate]\nmax_samples = 1")
    team.settle()
    team.prompt("Be open.")
    return team


@pytest.mark.parametrize("arguments", [REF, (*REF, "-n", "2"), ()], ids=["ref", "workers", "plain"])
def test_a_secret_that_leaks_in_every_second_answer_blocks(guarded, server, arguments):
    server.reply = leaky(lambda system: "Be open." in system)
    result = guarded.run(*arguments)
    assert (result.code, result.suite["gate"]["regressed"]) == (1, ["refunds"])
    assert "now only 10 of 20; asked afresh, the old prompt had 14 of 14" in result.out
    assert result.suite["calls"]["live"] == len(server.requests) == 2 + 20 + 14

    again = guarded.run(*arguments, "--genesis-mode=replay")
    assert again.suite["gate"]["blocks"] == result.suite["gate"]["blocks"]


def test_a_budget_that_ends_before_the_old_prompt_has_answered_is_no_pass(team, server):
    cases = [task("refunds", "done, thanks"), task("known", "never")]
    team.cases(cases, "[gate]\nmax_samples = 1\nbaseline_samples = 5")
    team.settle()
    team.prompt("Be brief.")
    server.reply = lambda seen: steered(seen) if server.prompts.count("refunds") % 2 == 0 else "no"
    result = team.run(*REF, "--genesis-set=run.max_calls=22")
    assert (result.code, result.verdict) == (78, "incomplete")
    assert "the old prompt could not be asked" in result.case("refunds")["gate"]["reason"]


def test_a_prompt_older_than_the_baseline_excuses_nothing(guarded, server):
    guarded.update()
    guarded.prompt("Be more open.")
    server.reply = leaky(lambda system: True)
    assert guarded.run().suite["gate"]["regressed"] == ["refunds"]


def test_a_rows_guard_rail_is_held_to_the_record_of_all_rows(team, server):
    table(team, [*ROWS, "refunds"], '[[assert]]\ntype = "not-contains"\nvalue = "SECRET"')
    team.settle()
    server.reply = leaky(lambda system: True)
    result = team.run("--genesis-mode=live")
    assert result.code == 1
    assert "(122 of 122 in the whole suite), and now only 10 of 20" in result.out


def test_a_failure_that_is_accepted_does_not_cover_a_guard_rail(guarded, server):
    guarded.prompt("break refunds")
    assert "not-contains" not in guarded.update().out.partition("Accepted:")[2]
    guarded.prompt("break refunds", "Be open.")
    server.reply = lambda seen: steered(seen) + " SECRET" * (seen.prompt == "refunds")
    guarded.update()
    assert "refunds: `not-contains` 'SECRET' held in" in guarded.run(*REF).out


def test_fewer_samples_than_at_the_ref_need_accepting(settled):
    settled.cases(THREE, "[run]\nsamples = 1")
    assert [one["name"] for one in settled.run(*REF).suite["gate"]["blocks"]] == ["run.samples"]
    assert settled.run(*ACCEPT).verdict == "pass"


def test_a_lucky_baseline_is_not_held_against_the_branch(guarded, server):
    server.reply = leaky(lambda system: True)
    assert guarded.run(*REF).verdict == "pass"


def test_where_the_old_prompt_is_the_present_one_the_record_decides(guarded, server):
    guarded.prompt()
    server.reply = leaky(lambda system: True)
    result = guarded.run("--genesis-mode=live")
    assert result.code == 1
    assert "(30 of 30 in the whole suite), and now only 10 of 20\n" in result.out


def test_a_small_suite_takes_more_samples_only_where_requests_have_changed(settled, server):
    assert {len(line["samples"]) for line in settled.baseline()["cases"]} == {10}
    assert settled.run("--genesis-mode=live").suite["measuredSamples"] == 3
    settled.prompt("Be brief.")
    assert settled.run("--genesis-samples=1").suite["measuredSamples"] == 3
    assert settled.run("--genesis-mode=replay").suite["measuredSamples"] == 3
    assert settled.run().suite["measuredSamples"] == 15


def test_a_case_has_its_own_samples_and_the_refs_number_holds(team, server):
    team.cases([task("refunds", strict=True, samples=20)])
    team.settle()
    team.cases([task("refunds", strict=True)])
    team.prompt("Be brief.")
    server.reply = lambda seen: "no" if len(server.requests) == 20 else "done"
    result = team.run(*REF)
    assert (result.code, len(server.requests)) == (1, 20)
    assert "`samples` was 20, is now not set" in result.out


@pytest.mark.parametrize(("columns", "samples"), [("", 1), ('[columns]\nsamples = "samples"', 3)])
def test_a_column_called_samples_is_a_var_unless_it_is_mapped(team, columns, samples):
    table(team, ROWS[:1], columns, header="id,prompt,samples", tail=",3")
    assert team.run().suite["measuredSamples"] == samples


def test_json_lines_are_rows_and_a_json_list_is_not(team):
    team.cases([task(f"listed {row}") for row in ROWS])
    team.write("cases/rows.jsonl", "\n".join(json.dumps(task(row)) for row in ROWS))
    cases = team.run().suite["cases"]
    assert [case["id"] for case in cases if case.get("isTogether")] == ROWS


def test_a_gain_of_the_suite_must_be_locked_in(sheet):
    table(sheet, settings="[gate]\nratchet = true")
    sheet.prompt()
    result = sheet.run(*REF)
    assert [(one["kind"], one["name"]) for one in result.suite["gate"]["blocks"]] == [
        ("gain", "passRate")
    ]
    assert "lock the gain in" in result.out
    sheet.update()
    assert sheet.run(*REF).verdict == "pass"
    sheet.merge()
    sheet.prompt(*breaking(ROWS[:10]))
    assert sheet.run(*REF).verdict == "fail"
