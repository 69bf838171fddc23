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
