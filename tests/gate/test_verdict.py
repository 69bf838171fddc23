"""The verdict on a whole suite, on values that are made up here."""

import copy
from dataclasses import replace
from itertools import product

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
    redrawn = drawn(case("r", "PPPPP"), "F", "PPPP")
    replayed = drawn(case("s", "PPPPP"), "P", side="old")
    result = decide(PLAIN, run(PLAIN, *DOUBTFUL, redrawn, replayed))
    assert result.draw_next == {"x": [2], "y": [2], "z": [2]}
    assert decide(PLAIN, run(PLAIN, *DOUBTFUL, BROKEN)).draw_next == {}


def test_it_changes_nothing_that_it_is_given():
    given = (PLAIN, run(PLAIN, *DOUBTFUL, BROKEN))
    before = copy.deepcopy(given)
    assert decide(*given) == decide(*given)
    assert given == before


def rows(lost, won, steady=50, before=("PP", "FF"), now=("F", "P")):
    outcomes = [(before[0], now[0])] * lost + [(before[1], now[1])] * won + [("PP", "P")] * steady
    return [
        drawn(case(str(number), old, is_together=True), new)
        for number, (old, new) in enumerate(outcomes)
    ]


@pytest.mark.parametrize(
    ("lost", "won", "verdict"),
    [(12, 11, "pass"), (3, 0, "pass"), (7, 0, "fail"), (20, 6, "fail"), (6, 20, "pass")],
)
def test_rows_block_only_when_more_are_lost_than_chance_explains(lost, won, verdict):
    result = decide(PLAIN, run(PLAIN, *rows(lost, won)))
    assert (result.verdict, result.draw_next, result.comparison.blocks_at) == (verdict, {}, 0.025)
    assert (len(result.lost_rows), len(result.won_rows)) == (lost, won)


def test_chance_loses_as_many_rows_as_it_wins_though_the_baseline_has_more_samples():
    draws = [(a + b, new) for a, b, new in product("PPPF", repeat=3)]
    unchanged = [
        drawn(case(str(n), old, is_together=True), new) for n, (old, new) in enumerate(draws)
    ]
    result = decide(PLAIN, run(PLAIN, *unchanged))
    assert (len(result.lost_rows), len(result.won_rows)) == (12, 12)


def test_asking_a_deterministic_model_again_proves_nothing():
    once = decide(PLAIN, run(PLAIN, *rows(4, 0)))
    often = decide(PLAIN, run(PLAIN, *rows(4, 0, now=("F" * 10, "P"))))
    assert often.verdict == "pass"
    p_values = [result.comparison.metrics["passRate"].p for result in (once, often)]
    assert p_values == pytest.approx([1 / 16] * 2, abs=0.02)


def test_rows_get_more_samples_only_where_the_model_is_noisy():
    noisy = rows(8, 4, before=("PF", "FP"))
    assert len(decide(PLAIN, run(PLAIN, *noisy)).draw_next) == len(noisy)
    assert decide(PLAIN, run(PLAIN, *rows(8, 4))).draw_next == {}


def test_the_cases_that_are_judged_alone_do_not_drown_among_rows():
    slipping = [drawn(case(f"alone {n}", "PPPFF"), "FFFFF") for n in range(6)]
    result = decide(PLAIN, run(PLAIN, *rows(30, 40), *slipping))
    assert [block.reason.split(", ")[-1] for block in result.blocks] == [
        "among the cases that are judged alone"
    ]


@pytest.mark.parametrize(
    ("ratchet", "is_redrawn", "won", "verdict"),
    [
        (True, False, 15, "fail"),
        (True, True, 15, "pass"),
        (False, False, 15, "pass"),
        (True, False, 4, "pass"),
    ],
)
def test_a_real_gain_is_ratcheted(ratchet, is_redrawn, won, verdict):
    held_to = standard(settings={"ratchet": ratchet}, is_redrawn=is_redrawn)
    assert decide(held_to, run(held_to, *rows(0, won))).verdict == verdict


def test_a_difference_that_needs_accepting_does_not_hide_doubt():
    gone = about(case("gone"), "case", "gone", "the case is gone", "acceptance")
    held_to = standard(ref="main", differences=[gone])
    result = decide(held_to, run(held_to, *DOUBTFUL))
    assert (result.verdict, result.comparison.wanted_more) == ("fail", True)
    assert "in doubt" in result.incomplete_because
