"""`gate.min` and `gate.max`, under real pytest runs."""

import pytest

from ..support.project import case

# The server reports 15 tokens for each reply.
CASES = [case("a", category="x"), case("b", category="y")]


def reasons(result):
    return [f"{block['name']}: {block['reason']}" for block in result.suite["gate"]["blocks"]]


def test_a_max_blocks_above_its_value_and_not_at_it(project):
    project.suite(
        CASES,
        """
        [gate]
        max = { totalTokens = 29 }
        [gate.category.x]
        max = { totalTokens = 15 }
        [gate.category.y]
        max = { totalTokens = 14 }
        """,
    )
    result = project.run()
    assert (result.code, result.verdict) == (1, "fail")
    assert reasons(result) == [
        "totalTokens: is 30; its max is 29",
        "totalTokens: is 15 in y; its max is 14",
    ]


def test_a_limit_on_an_unmeasured_metric_blocks(project):
    # These cases have no schema to be valid against, and the model has no price.
    project.suite(CASES, "[gate]\nmin = { validRate = 0.5 }\nmax = { cost = 1 }")
    result = project.run()
    assert (result.code, result.verdict) == (1, "fail")
    assert reasons(result) == [
        "validRate: was not measured; its min is 50.0%",
        "cost: was not measured; its max is $1.00",
    ]


def test_a_limit_on_corrections_holds_when_nothing_needed_one(project):
    project.suite(CASES, "[gate]\nmin = { correctionSuccessRate = 0.9 }")
    result = project.run()
    assert (result.code, reasons(result)) == (0, [])


def test_a_selection_is_not_held_to_the_suites_limits(project):
    project.suite(CASES, "[gate]\nmax = { totalTokens = 1 }")
    result = project.run("cases/all.json::a")
    assert (result.code, reasons(result)) == (0, [])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("[gate.category.z]\nmin = { passRate = 1 }", "no category is named 'z'"),
        ("[gate.category.x]\nmax = { tokens = 1 }", "no metric for this table is named 'tokens'"),
        ("[gate]\ntolerance = { passRate = 5 }", "passRate runs from 0 to 1"),
    ],
    ids=["category", "metric", "percentage"],
)
def test_a_setting_that_could_hold_nothing_is_refused(project, server, settings, message):
    project.suite(CASES, settings)
    result = project.run()
    assert (result.code, server.requests) == (2, [])
    assert message in result.out
