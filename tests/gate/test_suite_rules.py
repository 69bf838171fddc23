"""The suite test, on samples that are made up here."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_genesis_eval._gate.baseline import BaselineCase, Sample
from pytest_genesis_eval._gate.comparison import compare, worsenings
from pytest_genesis_eval._gate.samples import CaseSamples
from pytest_genesis_eval._gate.suite_rules import run_suite_test
from pytest_genesis_eval._suite.gate_settings import GateSettings

from .values import case, drawn, samples


def old(outcomes, **metrics):
    return samples(outcomes, "old", **metrics)


def pair(olds, news):
    line = BaselineCase(id="a", fingerprint="", inputs="a", samples=olds)
    return CaseSamples.of_samples(case(baseline=line), news).pair()


def blocks(pairs, **gate):
    gate = GateSettings(**gate)
    return [block.name for block in worsenings(pairs, [compare(pairs, gate)], gate)]


def test_many_small_losses_block_and_gains_do_not():
    assert blocks([pair(old("PPPFF"), samples("F"))] * 20) == ["passRate"]
    assert blocks([pair(old("PPPFF"), samples("P"))] * 20) == []
    assert (
        blocks([drawn(case(before="PPPFF").but(fingerprint="", inputs=""), "F").pair()] * 20) == []
    )


def test_a_score_blocks_while_every_case_passes_unless_it_is_tolerated():
    pairs = [pair(old("PPPPP", quality=100), samples("P", quality=98))] * 10
    assert blocks(pairs) == ["quality"]
    assert blocks(pairs, tolerance={"quality": 1}) == ["quality"]
    assert blocks(pairs, tolerance={"quality": 2}) == []


def test_one_lower_score_on_the_same_reply_blocks():
    same = pair(old("PPPPP", quality=100), samples("P", "old", quality=100))
    lower = pair(old("PPPPP", quality=100), samples("P", "old", quality=90))
    assert blocks([same] * 50) == []
    assert blocks([same] * 50 + [lower]) == ["quality"]


def test_usage_may_rise_only_by_its_share_and_must_be_known():
    pairs = [pair(old("PPPPP", totalTokens=100), samples("P", totalTokens=120))]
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
    pairs = [pair(old(before), samples(now)) for before, now in cases]
    shuffled = random.Random(seed).sample(pairs, len(pairs))
    assert compare(shuffled, GateSettings()) == compare(pairs, GateSettings())


def test_an_interval_stays_within_what_is_possible():
    change = compare([pair(old("P"), samples("F"))] * 3, GateSettings()).metrics["passRate"]
    assert change.interval[0] == -1


def test_the_suite_test_blocks_at_half_of_alpha():
    # Each case fails by chance half the time, so five do once in 32 runs, and six once in 64.
    lost = pair(old("PPPFF"), samples("F"))
    assert blocks([lost] * 5, alpha=0.05) == []
    assert blocks([lost] * 6, alpha=0.05) == ["passRate"]


def test_a_sample_is_a_replay_only_if_it_has_recordings_and_all_are_the_baselines():
    def is_replay(*recording_ids):
        sample = Sample(passed=False, metrics={}, recording_ids=list(recording_ids))
        return (
            compare(
                [CaseSamples.of_samples(case(before="PPPPP"), [sample]).pair()], GateSettings()
            ).fresh_cases
            == 0
        )

    assert is_replay("old0")
    assert not is_replay("old0", "a fresh correction")
    assert not is_replay()


def test_a_tolerance_also_covers_the_same_replies():
    lower = [pair(old("PPPPP", quality=100), samples("P", "old", quality=98))]
    assert blocks(lower, tolerance={"quality": 2}) == []
    assert blocks(lower, tolerance={"quality": 1}) == ["quality"]


def test_one_slow_case_in_ten_raises_the_mean_and_p99_but_not_p50():
    usual = pair(old("PPPPP", time=100), samples("P", time=100))
    slow = pair(old("PPPPP", time=100), samples("P", time=1000))
    allowed = {"meanTime": 0.5, "p50": 0.5, "p99": 0.5}
    assert blocks([usual] * 9 + [slow], max_increase=allowed) == ["meanTime", "p99"]


def series(before, now):
    return drawn(case(before=before), now[0], now[1:])


def outcome(cases, **gate):
    _, comparison, wanted = run_suite_test(cases, GateSettings(**gate))
    return comparison, wanted


def test_a_stage_asks_for_more_only_while_it_is_in_doubt():
    steady = [series("PPPPP", "P" * 10)] * 20
    assert outcome(steady)[1] is None
    assert outcome([*steady, *[series("PPPFF", "F")] * 3])[1] == 2
    comparison, wanted = outcome([*steady, *[series("PPPPP", "F")] * 8])
    assert (wanted, comparison.samples) == (None, 1)


def test_redraws_beyond_a_stage_do_not_enter_it():
    # A failed case is redrawn until it passes, so its later samples are no fair draw.
    redrawn = [series("PPPPP", "P")] * 20 + [series("PPPPP", "FFFFP")]
    plain = [series("PPPPP", "P")] * 20 + [series("PPPPP", "F")]
    assert outcome(redrawn) == outcome(plain)


@pytest.mark.parametrize(("now", "share_left"), [("F", 0.5), ("FF", 0.48), ("FFF", 0.44)])
def test_each_stage_spends_some_of_alpha(now, share_left):
    comparison, wanted = outcome([series("PPPFF", now)] * 3)
    assert (comparison.samples, wanted is not None) == (len(now), True)
    assert comparison.blocks_at == pytest.approx(share_left * 0.05)
