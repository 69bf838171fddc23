"""The rules for one case, on samples that are made up here."""

from dataclasses import replace

import pytest

from pytest_genesis_eval._gate.baseline import WHOLE_CASE, TrackRecord
from pytest_genesis_eval._gate.case_rules import (
    decide_among_variants,
    decide_case,
    decide_for_update,
    failures_needed,
    failures_to_break,
    guards_of_new_line,
    is_fixed,
)
from pytest_genesis_eval._gate.sample_counts import (
    least_samples,
    samples_in_small_baseline,
    samples_in_small_run,
)
from pytest_genesis_eval._gate.samples import CaseSamples
from pytest_genesis_eval._gate.standard import CaseRules

from .values import DONE, case, check, drawn, samples, standard

FIFTY = standard(size=50)
EDITED = case(before="FFFFF").but(fingerprint="other", inputs="other")
ROW = case(before="PP", is_together=True)
STRICT_AT_REF = case(before="PPPPP", at_ref=CaseRules(fingerprint="", strict=True))


def test_the_failures_needed_at_fifty_cases():
    assert failures_needed(5, 5, 50, 0.05) == 9
    assert failures_needed(4, 5, 50, 0.05) == 19


@pytest.mark.parametrize(
    ("one", "now", "redraws", "side", "outcome", "reason"),
    [
        (case(before="FFFFF"), "P", "", "new", "passed", ""),
        (case(before="PPPPP"), "F", "", "old", "failed", "a schema or check changed"),
        (case(before="FPPPP", rules={"strict": True}), "F", "", "old", "flaky", "flaky"),
        (case(before="PPPPP", rules={"strict": True}), "F", "", "new", "failed", "strict"),
        (STRICT_AT_REF, "F", "", "new", "failed", "strict"),
        (case(), "F", "F" * 8, "new", "failed", "new or changed"),
        (case(), "F", "FP", "new", "flaky", "flaky, not in the baseline"),
        (EDITED, "F", "F" * 8, "new", "failed", "new or changed"),
        (case(before="PPPPP"), "F", "F" * 8, "new", "failed", "9 times in a row"),
        (case(before="PPPPP"), "FFF", "F" * 6, "new", "failed", "9 times in a row"),
        (case(before="PPPPP"), "F", "PPPP", "new", "flaky", "flaky"),
        (case(before="PPFPP"), "F", "F" * 18, "new", "failed", "19 times in a row"),
        (ROW, "F", "", "new", "row", "judged with the other rows"),
        (ROW, "F", "", "old", "row", "judged with the other rows"),
        (ROW.but(inputs="edited"), "F", "F" * 8, "new", "failed", "new or changed"),
        (case(is_together=True), "F", "F" * 8, "new", "failed", "new or changed"),
        (case(before="PP"), "F", "F" * 19, "new", "failed", "20 times in a row"),
        (case(before="PPFPF"), "F", "", "new", "flaky", "flaky, 3 of 5"),
        (case(before="FFFFF"), "F", "", "new", "known-failure", "known failure"),
        (case(before="FFFFF", rules={"pass_rate": 0.6}), "PFF", "", "new", "failed", "under 60%"),
        (case(before="PPPPP", rules={"pass_rate": 0.6}), "PFP", "", "new", "passed", ""),
    ],
)
def test_each_rule(one, now, redraws, side, outcome, reason):
    for count in range(len(redraws)):
        assert decide_case(FIFTY, drawn(one, now, redraws[:count], side)) == "again", "too soon"
    decision = decide_case(FIFTY, drawn(one, now, redraws, side))
    assert (decision.excuse or decision.outcome) == outcome
    assert reason in decision.reason


def test_a_long_record_does_not_make_two_failures_enough():
    one = case(before="PPPPP")
    line = one.baseline.model_copy(update={"guards": {WHOLE_CASE: TrackRecord(500, 500)}})
    veteran = one.but(baseline=line)
    assert failures_needed(500, 500, 50, 0.05) == 2
    assert failures_to_break(FIFTY, CaseSamples(veteran)) == {WHOLE_CASE: 9}
    assert decide_case(FIFTY, drawn(veteran, "F", "F" * 7)) == "again"


def test_without_a_baseline_every_failure_blocks_unless_it_is_marked():
    failing = drawn(case(), "F")
    assert decide_case(standard(size=None), failing).outcome == "failed"
    assert decide_case(standard(size=None), replace(failing, xfail="later")).excuse == "marked"


def test_a_check_that_always_held_in_a_known_failure_is_guarded():
    polite = check("thanks")
    one = case(before="FFFFF", checks=[DONE, polite])
    rude = [s.model_copy(update={"failed": [DONE.key, polite.key]}) for s in samples("F" * 9)]
    assert decide_case(FIFTY, drawn(one, "F")).excuse == "known-failure"
    assert "`contains` thanks held in 5 of 5" in (
        decide_case(FIFTY, CaseSamples.of_samples(one, rude)).reason
    )


def test_an_update_redraws_only_to_learn_whether_a_guard_has_ended():
    reliable = case(before="PPPPP")
    assert decide_for_update(FIFTY, drawn(case(), "FFFFF")).excuse == "update"
    assert decide_for_update(FIFTY, drawn(reliable, "FFFFF")) == "again"
    assert decide_for_update(FIFTY, drawn(reliable, "FFFFF", "FFFF")).excuse == "update"
    assert decide_among_variants(FIFTY, drawn(reliable, "F")).excuse == "variants"


@pytest.mark.parametrize(
    ("before", "now", "redraws", "guards"),
    [
        (None, "PPPPF", "", {WHOLE_CASE: (4, 5)}),
        (None, "PPPFF", "", {}),
        ("PPPPP", "PPFFF", "", {WHOLE_CASE: (7, 10)}),
        ("PPPPP", "FFFFF", "P", {WHOLE_CASE: (6, 11)}),
        ("PPPPP", "FFFFF", "FFFF", {}),
    ],
)
def test_a_case_stays_guarded_until_it_never_passes(before, now, redraws, guards):
    seen = drawn(case(before=before), now, redraws)
    assert guards_of_new_line(FIFTY, seen, samples(now)) == guards


@pytest.mark.parametrize(
    ("one", "now", "fixed"),
    [
        (case(before="FFFFF"), "P" * 8, None),
        (case(before="FFFFF"), "P" * 9, True),
        (case(before="FFFFF"), "PPF", False),
        (case(before="FFFFP"), "P" * 9, False),
        (case(before="FF", is_together=True), "P", False),
        (case(before="FFFFF", is_locked_in=True), "P" * 9, False),
    ],
)
def test_a_fix_needs_as_long_a_run_as_a_break(one, now, fixed):
    assert is_fixed(FIFTY, drawn(one, now)) is fixed


def with_old_prompt(seen, outcomes):
    old = None if outcomes is None else drawn(seen.case, outcomes).new
    return replace(seen, of_old_prompt=old)


@pytest.mark.parametrize(
    ("before", "now", "old_prompt", "result"),
    [
        ("PPPPP", "FPPP", "", "again"),
        ("PPPPP", "FP" * 9, "", "again"),
        ("PPPPP", "FFPP" * 3 + "P" * 8, "", "xfail"),
        ("PPPPP", "FP" * 10, "", "old-prompt"),
        ("PPPPP", "FP" * 10, "P" * 19, "old-prompt"),
        ("PPPPP", "FP" * 10, "P" * 20, "again"),
        ("PPPPP", "FP" * 10 + "F", "P" * 20, "old-prompt"),
        ("PPPPP", "FP" * 10 + "F", "P" * 21, "failed"),
        ("PPPPP", "FP" * 20, "P" * 20 + "FP" * 10, "xfail"),
        ("PPPPP", "FP" * 10, "FPF", "xfail"),
        ("PPPPP", "FP" * 10, None, "xfail"),
        ("PPPPP", "F" * 8 + "PP" + "F" * 10, None, "failed"),
        ("P" * 20, "FP" * 10, None, "failed"),
        ("PPPPP", "F" * 9, "F" * 20, "failed"),
        ("PPPFF", "FP" * 10, "", "xfail"),
    ],
)
def test_a_case_that_breaks_part_of_the_way(before, now, old_prompt, result):
    seen = with_old_prompt(drawn(case(before=before), now[0], now[1:]), old_prompt)
    found = decide_case(FIFTY, seen)
    assert getattr(found, "outcome", found) == result


def test_a_rows_negated_check_is_judged_alone():
    rail = check("secret", "not-contains")
    row = case(before="PP", checks=[DONE, rail], is_together=True)
    leaks = [one.model_copy(update={"failed": [rail.key]}) for one in samples("F" * 20)]
    assert decide_case(FIFTY, drawn(row, "F")).excuse == "row"
    assert decide_case(FIFTY, CaseSamples.of_samples(row, leaks[:1])) == "again"
    assert "`not-contains` secret" in decide_case(FIFTY, CaseSamples.of_samples(row, leaks)).reason
    assert decide_for_update(FIFTY, drawn(row, "FF")).excuse == "update"


@pytest.mark.parametrize(
    ("cases", "settings", "fields", "in_a_run", "in_a_baseline"),
    [
        (3, {}, {}, 5, 10),
        (10, {}, {}, 5, 10),
        (20, {}, {}, 2, 5),
        (50, {}, {}, 1, 5),
        (3, {"max_samples": 1, "baseline_samples": 5}, {}, 1, 5),
        (3, {}, {"is_together": True}, 1, 2),
        (3, {}, {"rules": {"strict": True}}, 5, 10),
        (50, {}, {"rules": {"strict": True, "samples": 20}}, 20, 20),
        (50, {}, {"at_ref": CaseRules(fingerprint="", samples=20)}, 20, 20),
    ],
)
def test_how_many_samples_a_case_starts_with(cases, settings, fields, in_a_run, in_a_baseline):
    one = case(**fields)
    held_to = standard(*[one] * cases, settings=settings)
    of_run, of_line = (least_samples(held_to, one, 1, in_update=is_so) for is_so in (False, True))
    assert max(of_run, samples_in_small_run(held_to, one)) == in_a_run
    assert max(of_line, samples_in_small_baseline(held_to, one)) == in_a_baseline


@pytest.mark.parametrize(("other", "outcome"), [("PPPPP", "failed"), ("PPPPF", "xfail")])
def test_in_a_flawless_suite_the_record_is_that_of_all_cases(other, outcome):
    one = case(before="PPPPP")
    held_to = standard(one, *[case("other", other)] * 19, size=20)
    seen = with_old_prompt(drawn(one, "F", "P" + "FP" * 9), None)
    assert decide_case(held_to, seen).outcome == outcome
