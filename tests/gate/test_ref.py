"""A branch cannot excuse itself."""

import pytest

from ..support.project import case

REF = ("--genesis-baseline-ref", "main")


@pytest.fixture
def branch(gated):
    gated.git("init", "-b", "main")
    gated.git("add", ".")
    gated.git("commit", "-m", "baseline")
    gated.git("checkout", "-b", "work")
    return gated


@pytest.mark.parametrize(
    ("edited", "way"),
    [
        ([], "the case is gone"),
        ([case("b", skip="later")], "the case is now skipped"),
        ([case("b", xfail="later")], "the case is now marked xfail"),
        ([case("b", prompt="something easier")], "its inputs were edited"),
    ],
)
def test_letting_a_passing_case_go_needs_acceptance(branch, edited, way):
    branch.suite([case("a"), case("known"), *edited])
    assert branch.run("--genesis-update-baseline").code == 0
    result = branch.run(*REF)
    assert result.code == 1
    assert f"b: {way}" in result.out
    result = branch.run(*REF, "--genesis-accept")
    assert result.code == 0
    assert f"Accepted:\n  b: {way}" in result.out


def test_the_refs_baseline_and_settings_judge_the_branch(branch, server, workers):
    server.reply = "no"
    branch.suite(settings="[gate]\nalpha = 0.001")
    branch.run("--genesis-update-baseline", "--genesis-mode", "live")
    assert branch.run().code == 0
    result = branch.run(*REF, *workers)
    assert (result.code, result.suite["gate"]["regressed"]) == (1, ["a", "b"])
    assert result.suite["basis"]["settings"]["alpha"] == 0.05


def test_an_unreadable_ref_is_an_error(branch):
    result = branch.run("--genesis-baseline-ref", "origin/main")
    assert result.code == 2
    assert "fetch-depth: 0" in result.out


def test_deleting_a_known_failure_needs_acceptance_too(branch):
    branch.suite([case("a"), case("b")])
    result = branch.run(*REF)
    assert (result.code, "known: the case is gone" in result.out) == (1, True)


def test_easier_checks_and_thresholds_pass_while_the_old_ones_hold(branch, server):
    easier_check = {"assert": [{"type": "contains", "value": "o"}]}
    easier_rate = {"thresholds": {"pass_rate": 0.1}}
    branch.suite([case("a", **easier_check), case("b", **easier_rate), case("known")])
    assert branch.run(*REF).code == 0
    server.reply = "no"
    result = branch.run(*REF, "--genesis-mode=live")
    assert (result.code, result.suite["gate"]["regressed"]) == (1, ["a", "b"])
    assert "a: `equals` 'ok' is now `contains` 'o'" in result.out


def test_a_case_that_main_gained_later_is_not_missed_on_the_branch(branch):
    branch.git("checkout", "main")
    branch.suite([case("a"), case("b"), case("known"), case("later")])
    assert branch.run("--genesis-update-baseline").code == 0
    branch.git("commit", "-am", "another case")
    branch.git("checkout", "work")
    result = branch.run(*REF)
    assert (result.code, result.verdict) == (0, "pass")


def test_a_branchs_first_baseline_excuses_nothing(gated):
    gated.git("init", "-b", "main")
    gated.git("commit", "--allow-empty", "-m", "no baseline yet")
    result = gated.run(*REF)
    assert (result.code, result.case("known")["gate"]["outcome"]) == (1, "failed")


def test_renaming_a_category_does_not_escape_its_limit(project):
    project.suite([case("a", category="x")], "[gate.category.x]\nmin = { passRate = 1 }")
    assert project.run("--genesis-update-baseline").code == 0
    project.git("init", "-b", "main")
    project.git("add", ".")
    project.git("commit", "-m", "baseline")
    project.suite([case("a", category="y")])
    result = project.run(*REF)
    assert result.code == 1
    assert "passRate: was not measured in x; its min is 100.0%" in result.out
