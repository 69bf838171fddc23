"""The `number` assertion, and numbers that users' functions return."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_genesis_eval._checks.prose_numbers import numbers_in

from ..support.project import case
from ..support.server import in_turn
from .verdicts import both_ways, record_of


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("It is **1,250**.", "1250"),
        ("25, then 5.5 and .5; 5.", "25 5.5 .5 5"),
        ("-5, \u22126, -$7, $-8 and (-9)", "-5 -6 -7 -8 -9"),
        ("3-5 days, 10%–20%, 7 - 2\n- 4", "3 5 10 20 7 2 4"),
        ("1.250,50 € or 1\u202f250,5 or 1'250.50", "1250.5 1250.5 1250.5"),
        ("12,34,567 and 1.250.000", "1234567 1250000"),
        ("3,14 and 0,125 but 1,2,3", "3.14 0.125 1 2 3"),
        ("So [100,200] it is", "100 200"),
        (r"\boxed{1{,}250}", "1250"),
        (r"\frac{5}{2} or -\dfrac{1}{4} or 3\frac{1}{2}", "2.5 -0.25 3 0.5"),
        (r"2^5, 10^{-5}, 3^(2), √5, \sqrt{2.5}", ""),
        ("5 000 or 1 250 000,50, but 3 10 ml", "5000 1250000.5 3 10"),
        ("USD500", "500"),
        ("The answer is\n**[5]**\nSee [2] and [^3]", "5"),
        ("5kg, the 6th, _7_, 1.5e3", "5 6 7 1500"),
        ("共５个，१२ और ٣٫٥", "5 12 3.5"),
        ("1/2 or 4/5", "0.5 0.8"),
        ("A5, GPT-4, H2O, v1.2, item_3, 5f3a, 10², 1.2.3", ""),
        ("2024-01-05, 05/01/2024, 5.1.2024, 12:30", ""),
        ("Paris [2] has 20", "20"),
        ("1. Add 7.\n2. Get 9.", "7 9"),
        ("42. That is all.", "42"),
        ('{"k5": [1,250], "ok": true, "note": "a\\n7 \\u00f3"}', "1 250 7"),
        ("[5]", "5"),
        ("It is " + "9" * 5000, ""),
    ],
    ids=lambda text: text[:30],
)
def test_the_numbers_in_a_text(text, numbers):
    assert [one.value for one in numbers_in(text)] == [Fraction(one) for one in numbers.split()]


@given(st.decimals(-(10**20), 10**20, places=2), st.sampled_from(["{:,}", "{}"]))
def test_a_printed_number_is_read_back(number, form):
    text = f"The total is {form.format(number)}."
    assert [one.value for one in numbers_in(text)] == [number]


@given(st.text("0123456789.,:/'-e[] x\n²٣"))
def test_any_text_gives_numbers_that_are_shown_as_they_are(text):
    for number in numbers_in(text):
        assert "/" in number.shown or Fraction(number.shown) == number.value


@pytest.mark.parametrize(
    ("keys", "good", "bad"),
    [
        ({"value": 5}, "It is 5.0.", "It is 25."),
        ({"value": 0}, "0 left", "none"),
        ({"value": "$1,250"}, "**1250**", "250"),
        ({"value": 1, "tolerance": 0.1}, "about 1.1", "about 1.11"),
        ({"value": 2**63 + 1}, f"= {2**63 + 1}", f"= {2**63}"),
        ({"min": 1000, "max": 1300}, "**1,250**.", "1, or 2,250"),
        ({"min": 0.1}, "0.1 m", "-3 m"),
        ({"max": 0.3, "path": "$.a"}, '{"a": "0.3 g"}', '{"a": 4, "b": 0}'),
    ],
)
def test_number(project, keys, good, bad):
    assert both_ways(project, good, "number", **keys) == (True, False)
    assert both_ways(project, bad, "number", **keys) == (False, True)


@pytest.mark.parametrize(
    ("answer", "keys", "points"),
    [
        ("**1,250**.", {}, True),
        ('{"a": "about 5"}', {"path": "$.a"}, True),
        ('{"b": 5}', {"path": "$.a"}, False),
        ("No idea.", {}, False),
        ("1250", {}, False),
    ],
)
def test_range_points_to_number_where_that_would_help(project, answer, keys, points):
    [failure] = record_of(project, answer, [{"type": "range", "max": 9, **keys}]).failures
    assert ("use `number`" in failure) == points


def test_the_model_is_not_told_of_number(project, server):
    check = {"type": "range", "max": 9, "feedback": True}
    assert project.answer(in_turn("It is 5.", "5"), **{"assert": [check]}).passed
    assert "`number`" not in server.requests[1].body["messages"][-1]["content"]


def test_a_failure_names_the_numbers_that_were_read(project):
    record = record_of(project, "25 or 1,250", [{"type": "number", "value": 5}])
    assert "holds no number equal to 5, only 25, 1250" in record.failures[0]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({}, "give a value"),
        ({"value": 1, "max": 2}, "give a value"),
        ({"min": 1, "tolerance": 2}, "give a value"),
        ({"min": 2, "max": 1}, "min at most max"),
        ({"value": "five"}, "must be one number"),
        ({"value": "1 or 2"}, "must be one number"),
        ({"value": True}, "must be one number"),
    ],
)
def test_a_number_that_cannot_be_checked_is_refused(project, keys, cause):
    project.suite(case("a", **{"assert": [{"type": "number", **keys}]}))
    assert cause in project.errors()


@pytest.mark.parametrize(
    ("returned", "passed"),
    [
        ("np.bool_(True)", True),
        ("np.bool_(False)", False),
        ("np.float64(0.75)", True),
        ("np.float32(0.25)", False),
        ("np.int64(1)", True),
        ("np.array([[0.75]])", True),
        ("Decimal('0.25')", False),
        ("{'pass': np.bool_(True), 'score': np.float32(0.5)}", True),
        ("Verdict(np.bool_(False), 'far', np.float16(0.5))", False),
        ("np.array([True, False])", None),
        ("np.array([])", None),
        ("np.float32('nan')", None),
        ("np.str_('True')", None),
    ],
)
def test_a_result_from_numpy(project, returned, passed):
    imports = (
        "import numpy as np\nfrom decimal import Decimal\nfrom pytest_genesis_eval import Verdict"
    )
    project.write("cases/checks.py", f"{imports}\ndef check(output): return {returned}")
    record = record_of(project, "x", [{"type": "python", "value": "checks:check"}])
    assert (record.passed, record.error is None) == (passed, passed is not None)
