"""The verdict on a whole suite, on values that are made up here."""

import copy
from dataclasses import replace

import pytest

from pytest_genesis_eval._gate.changes import about
from pytest_genesis_eval._gate.limits import Figures
from pytest_genesis_eval._gate.result import CaseNote, Decision
from pytest_genesis_eval._gate.samples import CaseSamples
from pytest_genesis_eval._gate.verdict import decide
from pytest_genesis_eval._suite.gate_settings import GateSettings

from .values import case, drawn, run, standard

PLAIN = standard(size=3)
STEADY = [drawn(case(id, "PPPPP"), "P") for id in "ab"]
BROKEN = drawn(case("c", "PPPPP"), "F", "F" * 5)
FIXED = drawn(case("c", "FFFFF"), "P", "P" * 5)
DOUBTFUL = [drawn(case(id, "PPPFF"), "F") for id in "xyz"]
GONE = [CaseNote(id=id, text="gone") for id in "xyz"]
HALF = Figures({"passRate": 0.5})


@pytest.mark.parametrize(
    ("held_to", "cases", "facts", "verdict"),
    [
        (PLAIN, STEADY, {}, "pass"),
        (PLAIN, [*STEADY, BROKEN], {}, "fail"),
        (PLAIN, STEADY, {"is_whole": False}, "partial"),
        (PLAIN, STEADY, {"left_out": ["c"]}, "incomplete"),
        (PLAIN, STEADY, {"has_unreadable_file": True}, "incomplete"),
        (PLAIN, [drawn(case("new"), "P")], {}, "no-baseline"),
        (standard(size=None), [drawn(case(), "P")], {}, "no-baseline"),
        (standard(size=5, gone=GONE), STEADY, {}, "incomplete"),
        (standard(size=6, gone=GONE), STEADY, {}, "pass"),
        (PLAIN, [FIXED], {}, "pass"),
        (standard(size=3, settings={"ratchet": True}), [FIXED], {}, "fail"),
        (standard(settings={"min": {"passRate": 0.5}}), STEADY, {"figures": HALF}, "pass"),
        (standard(settings={"min": {"passRate": 0.6}}), STEADY, {"figures": HALF}, "fail"),
        (standard(settings={"min": {"passRate": 0.6}}), STEADY, {}, "fail"),
        (
            standard(ref="main", ref_settings=GateSettings(min={"passRate": 0.6})),
            STEADY,
            {"figures_at_ref": HALF},
            "fail",
        ),
        (PLAIN, DOUBTFUL, {}, "incomplete"),
    ],
)
def test_each_verdict(held_to, cases, facts, verdict):
    assert decide(held_to, run(held_to, *cases, **facts)).verdict == verdict


def test_an_error_is_no_pass_and_no_regression():
    measured = run(PLAIN, *DOUBTFUL)
    with_error = replace(
        measured,
        cases=[*DOUBTFUL, CaseSamples(case("e"))],
        decisions={**measured.decisions, "e": Decision(outcome="error")},
    )
    result = decide(PLAIN, with_error)
    assert (result.verdict, result.comparison, result.draw_next) == ("incomplete", None, {})


@pytest.mark.parametrize(
    ("needs", "side", "is_accepted", "verdict"),
    [
        ("nothing", "new", False, "pass"),
        ("old-version", "new", False, "pass"),
        ("no-feedback", "new", False, "pass"),
        ("same-answers", "old", False, "pass"),
        ("same-answers", "new", False, "fail"),
        ("acceptance", "old", False, "fail"),
        ("acceptance", "new", True, "pass"),
        ("redraw", "new", True, "fail"),
    ],
)
def test_what_a_difference_from_the_ref_needs(needs, side, is_accepted, verdict):
    one = case(before="PPPPP")
    differences = [about(one, "check", "changed", "it changed", needs)]
    held_to = standard(ref="main", differences=differences, is_accepted=is_accepted)
    assert decide(held_to, run(held_to, drawn(one, "P", side=side))).verdict == verdict


def test_it_asks_only_for_the_fresh_samples_that_it_lacks():
    redrawn = drawn(case("r", "PPPPP"), "F", "P")
    replayed = drawn(case("s", "PPPPP"), "P", side="old")
    result = decide(PLAIN, run(PLAIN, *DOUBTFUL, redrawn, replayed))
    assert result.draw_next == {"x": [2], "y": [2], "z": [2]}
    assert decide(PLAIN, run(PLAIN, *DOUBTFUL, BROKEN)).draw_next == {}


def test_it_changes_nothing_that_it_is_given():
    given = (PLAIN, run(PLAIN, *DOUBTFUL, BROKEN))
    before = copy.deepcopy(given)
    assert decide(*given) == decide(*given)
    assert given == before
