"""Under a ref, pytest's settings on the branch cannot take a suite out of the run."""

import pytest

from .team import ACCEPT, REF, THREE, task

DROPPED = "cases/b: the suite is no longer among pytest's paths"


@pytest.fixture
def two(team):
    team.cases(THREE, folder="cases/a")
    team.cases([task("other")], folder="cases/b")
    team.write("unit/test_unit.py", "def test_unit(): pass")
    team.settle()
    return team


@pytest.mark.parametrize(
    "setting", ["testpaths = unit", "testpaths = cases/a", "addopts = cases/a"]
)
def test_a_suite_that_drops_out_needs_accepting(two, setting):
    two.write("pytest.ini", f"[pytest]\n{setting}")
    result = two.run(*REF)
    assert (result.code, DROPPED in result.out) == (1, True), result
    assert two.run(*ACCEPT).code == 0


def test_what_the_ref_left_out_or_the_user_does_is_not_missed(two):
    assert two.run("cases/a", *REF).code == 0
    two.write("pytest.ini", "[pytest]\ntestpaths = cases/a unit")
    two.merge()
    two.write("pytest.ini", "[pytest]\ntestpaths = cases/a")
    assert two.run(*REF).code == 0


def test_a_suite_that_is_narrowed_to_one_case_is_no_pass(two):
    node_id = two.run("cases/a").case("orders")["nodeId"]
    two.write("pytest.ini", f"[pytest]\naddopts = cases/b {node_id}")
    result = two.run(*REF)
    assert (result.code, "left out 2 cases" in result.out) == (78, True), result


def test_a_run_that_collects_no_suite_is_refused(two, workers):
    result = two.run("unit", *REF, *workers)
    assert (result.code, "No suite was collected" in result.out) == (2, True), result
