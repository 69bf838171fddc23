"""Measures how often the gate blocks simulated suites: `gate.py [TRIALS]`.

Only the model is simulated. Every decision is made by the code that judges real runs.
tests/gate/test_error_rates.py runs a few short simulations from here.
"""

import asyncio
import random
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

from tabulate import tabulate

from pytest_genesis_eval._gate.baseline import BaselineCase, Sample
from pytest_genesis_eval._gate.case_decision import CaseRules, decide
from pytest_genesis_eval._gate.comparison import Pair, compare, worsenings
from pytest_genesis_eval._gate.result import GateBasis
from pytest_genesis_eval._records.metrics import FIRST_SHOT, INTENT, QUALITY
from pytest_genesis_eval._suite.gate_settings import GateSettings


def mixed(rng: random.Random) -> float:
    """Draws a case's chance to pass: 60% always pass, 25% mostly do, and 15% may do anything."""
    kind = rng.random()
    if kind < 0.6:
        return 1
    if kind < 0.85:
        return rng.betavariate(9, 1)
    return rng.random()


def coin(_: random.Random) -> float:
    """Gives every case an even chance to pass, which makes the noisiest suite there is."""
    return 0.5


@dataclass(frozen=True)
class Scenario:
    """A scenario is a kind of suite, and what happens to it after its baseline is drawn."""

    name: str
    cases: int
    target: str = ""
    """The table shows this as the share of runs that should be blocked."""
    worse: float = 0
    """Every case loses this share of its chance to pass."""
    broken: float | None = None
    """One case used to pass with this chance, and now never does."""
    samples: int = 1
    chance: Callable[[random.Random], float] = mixed
    """This draws each case's chance to pass in the baseline."""
    scores: bool = False
    """Samples also have a first-shot rate and two scores, which move independently of passing."""


class Trial(NamedTuple):
    """One simulated run was blocked or not, and drew this many samples, redraws included."""

    blocked: bool
    samples: int


class Rates(NamedTuple):
    """This share of a scenario's runs was blocked, and a case took this many samples."""

    blocked: float
    samples_a_case: float


@cache
def sample(side: str, passed: bool, *scores: int) -> Sample:
    """Makes a sample. `side` is its recording's id, so no new sample replays an old one."""
    names = (FIRST_SHOT.name, INTENT.name, QUALITY.name)
    metrics = dict(zip(names, scores, strict=False))
    return Sample(passed=passed, metrics=metrics, recording_ids=[side])


def _draw(scenario: Scenario, rng: random.Random, side: str, chance: float) -> Sample:
    scores = []
    if scenario.scores:
        valid_at_first = int(rng.random() < 0.85)
        intent = rng.choice((70, 100, 100))
        quality = rng.choice((90, 100))
        scores = [valid_at_first, intent, quality]
    passed = rng.random() < chance
    return sample(side, passed, *scores)


async def trial(scenario: Scenario, rng: random.Random) -> Trial:
    """Draws a baseline and one run of a new suite, and has the gate judge the run."""
    settings = GateSettings()
    basis = GateBasis(settings=settings, prompt_hash="", baseline_cases=scenario.cases)
    old_chances = [scenario.chance(rng) for _ in range(scenario.cases)]
    new_chances = [chance * (1 - scenario.worse) for chance in old_chances]
    if scenario.broken:
        old_chances[0] = scenario.broken
        new_chances[0] = 0
    drawn = 0

    async def draw_new(chance: float) -> Sample:
        nonlocal drawn
        drawn += 1
        return _draw(scenario, rng, "new", chance)

    a_case_failed = False
    pairs = []
    for old_chance, new_chance in zip(old_chances, new_chances, strict=True):
        olds = [_draw(scenario, rng, "old", old_chance) for _ in range(settings.baseline_samples)]
        news = [await draw_new(new_chance) for _ in range(scenario.samples)]
        old = BaselineCase(id="", fingerprint="", samples=olds)
        decision = await decide(basis, CaseRules("", old), news, partial(draw_new, new_chance))
        if decision.outcome == "failed":
            a_case_failed = True
        pairs.append(Pair.of(old, "", news))
    blocked = a_case_failed or any(worsenings(pairs, compare(pairs, settings), settings))
    return Trial(blocked, drawn)


def simulate(scenario: Scenario, trials: int) -> Rates:
    """Runs a scenario many times. Its name and size are the seed, so the result never varies."""
    rng = random.Random(f"{scenario.name} {scenario.cases}")
    results = [asyncio.run(trial(scenario, rng)) for _ in range(trials)]
    blocked = sum(result.blocked for result in results)
    samples = sum(result.samples for result in results)
    return Rates(blocked / trials, samples / trials / scenario.cases)


SCENARIOS = [
    *(Scenario("Unchanged", n, "at most 5%") for n in (10, 50, 200, 1000)),
    *(Scenario("Unchanged, all coin flips", n, "at most 5%", chance=coin) for n in (10, 50, 200)),
    Scenario("Unchanged, with noisy scores", 50, "at most 5%", scores=True),
    Scenario("Unchanged, 5 samples", 50, "at most 5%", samples=5),
    Scenario("One case broken", 50, "at least 99%", broken=1),
    Scenario("One case broken that passed 9 in 10", 50, "at least 85%", broken=0.9),
    Scenario("All 20% worse", 50, "at least 85%", worse=0.2),
    Scenario("All 10% worse", 50, "at least 40%", worse=0.1),
    Scenario("All 10% worse, 5 samples", 50, "at least 90%", worse=0.1, samples=5),
    Scenario("All 10% worse, with noisy scores", 50, worse=0.1, scores=True),
    Scenario("All 10% worse", 200, worse=0.1),
    Scenario("All 10% worse", 10, worse=0.1),
    Scenario("All 20% worse", 10, worse=0.2),
]


def main() -> None:
    """Simulates every scenario, and prints the table that docs/statistics.md shows."""
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(partial(simulate, trials=trials), SCENARIOS))
    rows = []
    for scenario, rates in zip(SCENARIOS, results, strict=True):
        samples = f"{rates.samples_a_case:.2f}"
        blocked = f"{rates.blocked:.1%}"
        rows.append([scenario.name, scenario.cases, samples, blocked, scenario.target])
    headers = ["Change", "Cases", "Samples a case", "Blocked", "Target"]
    print(tabulate(rows, headers, tablefmt="github", disable_numparse=True))


if __name__ == "__main__":
    main()
