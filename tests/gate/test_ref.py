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
        ([], "deleted"),
        ([case("b", skip="later")], "skipped"),
        ([case("b", xfail="later")], "marked xfail"),
        ([case("b", prompt="something easier")], "changed"),
    ],
)
def test_letting_a_passing_case_go_needs_acceptance(branch, edited, way):
    branch.suite([case("a"), case("known"), *edited])
    assert branch.run("--genesis-update-baseline").code == 0
    result = branch.run(*REF)
    assert result.code == 1
    assert f"b: passed at main, and is now {way}" in result.out
    result = branch.run(*REF, "--genesis-accept")
    assert result.code == 0
    assert "Accepted:\n  b: " in result.out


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


def test_a_known_failure_may_be_deleted(branch):
    branch.suite([case("a"), case("b")])
    result = branch.run(*REF)
    assert (result.code, result.verdict) == (0, "pass")


def test_easier_checks_and_thresholds_need_acceptance_even_without_an_update(branch):
    easier_check = {"assert": [{"type": "contains", "value": "o"}]}
    branch.suite([case("a", **easier_check), case("b", thresholds={"pass_rate": 0.1})])
    result = branch.run(*REF)
    assert result.code == 1
    assert "a: passed at main, and is now changed" in result.out
    assert "b: passed at main, and is now changed" in result.out
    assert branch.run(*REF, "--genesis-accept").suite["basis"]["accepted"] == [
        "known: deleted",
        "a: the case changed, and passes 5 of 5",
        "b: the case changed, and passes 5 of 5",
    ]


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
