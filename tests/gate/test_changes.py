"""How two standards differ, and which of a branch's cases are which of the earlier ones."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_genesis_eval._gate.baseline import Baseline
from pytest_genesis_eval._gate.changes import changes
from pytest_genesis_eval._gate.limits import both_of
from pytest_genesis_eval._gate.matching import match_cases, with_baseline
from pytest_genesis_eval._gate.redrawn import baseline_changes
from pytest_genesis_eval._suite.gate_settings import GateSettings

from .values import DONE, case, check, standard

CODE = check("f", "python", code="1")
ROW = "Where is the parcel that I ordered"


def found(old, new):
    return [(one.subject, one.fate, one.needs) for one in changes(old, new).differences]


@pytest.mark.parametrize(
    ("old", "new", "differences"),
    [
        ([case()], [case()], []),
        ([case()], [case("b", asks="a")], [("case", "kept", "nothing")]),
        ([case()], [case(), case("b")], [("case", "added", "nothing")]),
        ([case(), case("b")], [case()], [("case", "gone", "acceptance")]),
        ([case()], [case(asks="other")], [("case", "changed", "acceptance")]),
        ([case()], [case().but(inputs="other")], [("case", "changed", "acceptance")]),
        ([case()], [case(excused="skipped")], [("case", "changed", "acceptance")]),
        ([case(excused="skipped")], [case()], []),
        ([case()], [case(checks=[DONE, CODE])], [("check", "added", "nothing")]),
        ([case(checks=[DONE, CODE])], [case()], [("check", "gone", "acceptance")]),
        ([case(checks=[DONE, DONE])], [case()], []),
        ([case()], [case(checks=[check("don")])], [("check", "changed", "old-version")]),
        ([case(rules={"strict": True})], [case()], [("check", "changed", "old-version")]),
        (
            [case(checks=[CODE])],
            [case(checks=[check("f", "python", code="2")])],
            [("check", "changed", "same-answers")],
        ),
        (
            [case()],
            [case(checks=[DONE, check("x", feeds_back=True)])],
            [("check", "added", "nothing"), ("check", "changed", "no-feedback")],
        ),
    ],
)
def test_what_each_edit_of_a_case_needs(old, new, differences):
    assert found(standard(*old), standard(*new)) == differences


def test_a_case_is_not_gone_while_a_file_cannot_be_read():
    assert found(standard(case()), standard(may_lack_cases=True)) == []


def test_a_new_label_is_called_that():
    old, new = (standard(case(checks=[check(x, "equals", label=x)])) for x in ("spam", "ham"))
    assert changes(old, new).differences[0].text == "its label was 'spam', is now 'ham'"


@pytest.mark.parametrize(
    ("old", "new", "needs"),
    [
        ({"min": {"passRate": 0.9}}, {"min": {"passRate": 0.8}}, "acceptance"),
        ({"min": {"passRate": 0.8}}, {"min": {"passRate": 0.9}}, "nothing"),
        ({"category": {"min": {"max": {"p90": 1}}}}, {}, "acceptance"),
        ({}, {"tolerance": {"passRate": 0.1}}, "acceptance"),
        ({"tolerance": {"passRate": 0.1}}, {}, "nothing"),
        ({"ratchet": True}, {}, "acceptance"),
    ],
)
def test_a_looser_setting_needs_accepting_and_the_stricter_holds(old, new, needs):
    [difference] = changes(standard(settings=old), standard(settings=new)).differences
    assert difference.needs == needs
    stricter = GateSettings(**new if needs == "nothing" else old)
    assert both_of(GateSettings(**old), GateSettings(**new)) == stricter


@pytest.mark.parametrize(
    ("olds", "news", "counterparts"),
    [
        ([case("a"), case("b")], [case("b", asks="a"), case("a", asks="b")], ["a", "b"]),
        ([case("a")], [case("a", asks="new"), case("b", asks="a")], [None, "a"]),
        ([case("x", asks=ROW, title="1")], [case("y", asks=f"{ROW}?", title="1")], ["x"]),
        ([case("x", asks=ROW, title="1")], [case("y", asks="Hello", title="1")], [None]),
        ([case("x", asks=ROW)], [case("y", asks=f"{ROW}?")], [None]),
    ],
)
def test_inputs_say_more_than_ids(olds, news, counterparts):
    assert [old and old.id for old in match_cases(olds, news).counterparts] == counterparts


@given(st.lists(st.text("ab", min_size=1), unique=True), st.integers())
def test_shuffling_and_renaming_needs_nothing(inputs, seed):
    ids = random.Random(seed).sample(inputs, len(inputs))
    renamed = [case(id, asks=asks) for id, asks in zip(ids, inputs, strict=True)]
    differences = found(standard(*map(case, inputs)), standard(*renamed[::-1]))
    assert set(differences) <= {("case", "kept", "nothing")}


def test_a_renamed_case_finds_its_line_and_its_recordings():
    lines = [case(id, "PPPPP").baseline for id in "ab"]
    baseline = Baseline(format_version=2, prompt_hash="", gate=GateSettings(), cases=lines)
    held_to = with_baseline(standard(case("c", asks="a")), baseline)
    assert (held_to.cases[0].baseline, held_to.cases[0].former_ids) == (lines[0], ["a"])
    assert (held_to.baseline_cases, [note.id for note in held_to.gone]) == (2, ["b"])


@pytest.mark.parametrize(
    ("before", "now", "needs"),
    [
        ("PPPPP", "PPPPP", []),
        ("FFFFF", "PPPPP", []),
        ("PPPPP", None, ["acceptance"]),
        (None, "FFFFF", ["acceptance"]),
        ("PPPPP", "FFFFF", ["acceptance", "acceptance"]),
    ],
)
def test_what_a_redrawn_line_needs(before, now, needs):
    old, new = (standard(case(before=outcomes)) for outcomes in (before, now))
    assert [one.needs for one in baseline_changes(old, new)] == needs
