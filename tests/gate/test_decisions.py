"""The gate's rules, on samples that are made up here."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_genesis_eval._gate.baseline import BaselineCase, Sample
from pytest_genesis_eval._gate.case_decision import CaseRules, decide, failures_needed
from pytest_genesis_eval._gate.comparison import compare, worsenings
from pytest_genesis_eval._gate.looks import Series, run_suite_test
from pytest_genesis_eval._gate.pairs import Pair
from pytest_genesis_eval._gate.result import GateBasis
from pytest_genesis_eval._gate.samples import Observation, Pairing
from pytest_genesis_eval._suite.gate_settings import GateSettings


def samples(outcomes, side="new", **metrics):
    return [
        Sample(passed=letter == "P", metrics=metrics, recording_ids=[f"{side}{n}"])
        for n, letter in enumerate(outcomes)
    ]


def old(outcomes, **metrics):
    return samples(outcomes, "old", **metrics)


def observed(outcomes, side):
    return [Observation(sample.passed, sample) for sample in samples(outcomes, side)]


def decision(before, now, redraws="", side="new", *, is_same=True, **rules):
    basis = GateBasis(settings=GateSettings(), prompt_hash="", baseline_cases=50)
    pairing = None
    if before:
        line = BaselineCase(id="a", fingerprint="f", samples=old(before))
        pairing = Pairing(line, [], is_same=is_same)
    rules = CaseRules(pairing, **rules)
    first = observed(now, side)
    later = observed(redraws, "redraw")
    for count in range(len(later)):
        assert decide(basis, rules, first, later[:count]) is None, "it stopped redrawing too soon"
    result = decide(basis, rules, first, later)
    return result.outcome, result.reason


def test_the_failures_needed_at_fifty_cases():
    assert failures_needed(5, 5, 50, 0.05) == 9
    assert failures_needed(4, 5, 50, 0.05) == 19


@pytest.mark.parametrize(
    ("arguments", "options", "outcome", "reason"),
    [
        (("FFFFF", "P"), {}, "passed", ""),
        (("PPPPP", "F"), {"side": "old"}, "failed", "a schema or check changed"),
        (("FPPPP", "F"), {"side": "old", "strict": True}, "xfail", "flaky"),
        (("PPPPP", "F"), {"strict": True}, "failed", "strict"),
        ((None, "F", "F" * 8), {}, "failed", "new or changed"),
        ((None, "F", "FP"), {}, "xfail", "flaky, not in the baseline"),
        (("FFFFF", "F", "F" * 8), {"is_same": False}, "failed", "new or changed"),
        (("PPPPP", "F", "F" * 8), {}, "failed", "9 times in a row"),
        (("PPPPP", "FFF", "F" * 6), {}, "failed", "9 times in a row"),
        (("PPPPP", "F", "F" * 7 + "P"), {}, "xfail", "flaky"),
        (("PPFPP", "F", "F" * 18), {}, "failed", "19 times in a row"),
        (("PPFPF", "F"), {}, "xfail", "flaky, 3 of 5"),
        (("FFFFF", "F"), {}, "xfail", "known failure"),
        (("FFFFF", "PFF"), {"pass_rate": 0.6}, "failed", "under 60%"),
    ],
)
def test_each_rule(arguments, options, outcome, reason):
    found, why = decision(*arguments, **options)
    assert found == outcome
    assert reason in why


def blocks(pairs, **gate):
    gate = GateSettings(**gate)
    return [block.name for block in worsenings(pairs, compare(pairs, gate), gate)]


def test_many_small_losses_block_and_gains_do_not():
    assert blocks([Pair.of(old("PPPFF"), samples("F"))] * 20) == ["passRate"]
    assert blocks([Pair.of(old("PPPFF"), samples("P"))] * 20) == []
    assert blocks([Pair.of(old("PPPFF"), samples("F"), is_same=False)] * 20) == []


def test_a_score_blocks_while_every_case_passes_unless_it_is_tolerated():
    pairs = [Pair.of(old("PPPPP", quality=100), samples("P", quality=98))] * 10
    assert blocks(pairs) == ["quality"]
    assert blocks(pairs, tolerance={"quality": 1}) == ["quality"]
    assert blocks(pairs, tolerance={"quality": 2}) == []


def test_one_lower_score_on_the_same_reply_blocks():
    same = Pair.of(old("PPPPP", quality=100), samples("P", "old", quality=100))
    lower = Pair.of(old("PPPPP", quality=100), samples("P", "old", quality=90))
    assert blocks([same] * 50) == []
    assert blocks([same] * 50 + [lower]) == ["quality"]


def test_usage_may_rise_only_by_its_share_and_must_be_known():
    pairs = [Pair.of(old("PPPPP", totalTokens=100), samples("P", totalTokens=120))]
    assert blocks(pairs, max_increase={"totalTokens": 0.2}) == []
    assert blocks(pairs, max_increase={"totalTokens": 0.19}) == ["totalTokens"]
    assert blocks(pairs, max_increase={"cost": 5}) == ["cost"]


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(st.text("PF", min_size=5, max_size=6), st.text("PF", min_size=1, max_size=3))
    ),
    st.integers(),
)
def test_the_order_of_cases_changes_nothing(cases, seed):
    pairs = [Pair.of(old(before), samples(now)) for before, now in cases]
    shuffled = random.Random(seed).sample(pairs, len(pairs))
    assert compare(shuffled, GateSettings()) == compare(pairs, GateSettings())


def test_an_interval_stays_within_what_is_possible():
    change = compare([Pair.of(old("P"), samples("F"))] * 3, GateSettings()).metrics["passRate"]
    assert change.interval[0] == -1


def test_the_suite_test_blocks_at_half_of_alpha():
    # Each case fails by chance half the time, so five do once in 32 runs, and six once in 64.
    lost = Pair.of(old("PPPFF"), samples("F"))
    assert blocks([lost] * 5, alpha=0.05) == []
    assert blocks([lost] * 6, alpha=0.05) == ["passRate"]


def test_a_sample_is_a_replay_only_if_it_has_recordings_and_all_are_the_baselines():
    def is_replay(*recording_ids):
        sample = Sample(passed=False, metrics={}, recording_ids=list(recording_ids))
        return compare([Pair.of(old("PPPPP"), [sample])], GateSettings()).fresh_cases == 0

    assert is_replay("old0")
    assert not is_replay("old0", "a fresh correction")
    assert not is_replay()


def test_a_tolerance_also_covers_the_same_replies():
    lower = [Pair.of(old("PPPPP", quality=100), samples("P", "old", quality=98))]
    assert blocks(lower, tolerance={"quality": 2}) == []
    assert blocks(lower, tolerance={"quality": 1}) == ["quality"]


def test_one_slow_case_in_ten_raises_the_mean_and_p99_but_not_p50():
    usual = Pair.of(old("PPPPP", time=100), samples("P", time=100))
    slow = Pair.of(old("PPPPP", time=100), samples("P", time=1000))
    allowed = {"meanTime": 0.5, "p50": 0.5, "p99": 0.5}
    assert blocks([usual] * 9 + [slow], max_increase=allowed) == ["meanTime", "p99"]


def series(before, now):
    return Series(old(before), samples(now), first=1)


def test_a_look_asks_for_more_only_while_it_is_in_doubt():
    steady = [series("PPPPP", "P" * 10)] * 20
    assert run_suite_test(steady, GateSettings()).wants is None
    assert run_suite_test([*steady, *[series("PPPFF", "F")] * 3], GateSettings()).wants == 2
    certain = run_suite_test([*steady, *[series("PPPPP", "F")] * 8], GateSettings())
    assert (certain.wants, certain.comparison.samples) == (None, 1)


def test_redraws_beyond_a_look_do_not_enter_it():
    # A failed case is redrawn until it passes, so its later samples are no fair draw.
    redrawn = [series("PPPPP", "P")] * 20 + [series("PPPPP", "FFFFP")]
    plain = [series("PPPPP", "P")] * 20 + [series("PPPPP", "F")]
    found = run_suite_test(redrawn, GateSettings())
    assert found.comparison == run_suite_test(plain, GateSettings()).comparison
