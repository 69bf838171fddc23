"""The gate's error rates, in short and seeded runs of the benchmark's simulation."""

from benchmarks.gate import Scenario, coin, simulate
from pytest_genesis_eval._suite.gate_settings import GateSettings


def test_an_unchanged_prompt_is_blocked_no_more_often_than_alpha():
    # Coin flips are the noisiest cases, so they show a loose suite test or a loose redraw soonest.
    unchanged = Scenario("Unchanged, all coin flips", cases=20, chance=coin)
    assert simulate(unchanged, trials=300).blocked <= GateSettings().alpha


def test_a_worse_prompt_is_usually_blocked():
    worse = Scenario("All 20% worse", cases=50, worse=0.2)
    assert simulate(worse, trials=50).blocked >= 0.8
