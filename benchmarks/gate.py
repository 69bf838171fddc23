"""How often the gate blocks simulated suites: `gate.py [TRIALS]`.

Only the model is simulated. Every decision is made by the code that judges real runs.
"""

import asyncio
import random
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache

from tabulate import tabulate

from pytest_genesis_eval._gate.baseline import BaselineCase, Sample
from pytest_genesis_eval._gate.case_decision import CaseRules, decide
from pytest_genesis_eval._gate.comparison import Pair, compare, worsenings
from pytest_genesis_eval._gate.result import GateBasis
from pytest_genesis_eval._suite.gate_settings import GateSettings


def mixed(rng: random.Random) -> float:
    kind = rng.random()
    return 1 if kind < 0.6 else rng.betavariate(9, 1) if kind < 0.85 else rng.random()


def coin(_: random.Random) -> float:
    return 0.5


@dataclass(frozen=True)
class Scenario:
    name: str
    cases: int
    target: str = ""
    worse: float = 0
    broken: float | None = None
    """What the chance of the one broken case used to be."""
    samples: int = 1
    chance: Callable[[random.Random], float] = mixed
    scores: bool = False
    """Also draw a first-shot rate and two scores, which move independently of passing."""


@cache
def sample(side: str, passed: bool, *scores: int) -> Sample:
    names = ("firstShotCorrectness", "intentMatch", "quality")
    metrics = dict(zip(names, scores, strict=False))
    return Sample(passed=passed, metrics=metrics, recording_ids=[side])


async def trial(scenario: Scenario, rng: random.Random) -> tuple[bool, int]:
    """Whether the run is blocked, and how many samples it drew."""
    settings, drawn = GateSettings(), 0
    basis = GateBasis(settings=settings, prompt_hash="", baseline_cases=scenario.cases)
    before = [scenario.chance(rng) for _ in range(scenario.cases)]
    after = [chance * (1 - scenario.worse) for chance in before]
    if scenario.broken:
        before[0], after[0] = scenario.broken, 0

    def draw(side: str, chance: float) -> Sample:
        nonlocal drawn
        drawn += side == "new"
        if not scenario.scores:
            return sample(side, rng.random() < chance)
        scores = int(rng.random() < 0.85), rng.choice((70, 100, 100)), rng.choice((90, 100))
        return sample(side, rng.random() < chance, *scores)

    blocked, pairs = False, []
    for was, now in zip(before, after, strict=True):
        olds = [draw("old", was) for _ in range(settings.baseline_samples)]
        old = BaselineCase(id="", fingerprint="", samples=olds)
        news = [draw("new", now) for _ in range(scenario.samples)]

        async def redraw(now: float = now) -> Sample:
            return draw("new", now)

        blocked |= (await decide(basis, CaseRules("", old), news, redraw)).outcome == "failed"
        pairs.append(Pair.of(old, "", news))
    return blocked or any(worsenings(pairs, compare(pairs, settings), settings)), drawn


def row(scenario: Scenario, trials: int) -> list[object]:
    rng = random.Random(f"{scenario.name} {scenario.cases}")
    results = [asyncio.run(trial(scenario, rng)) for _ in range(trials)]
    blocked, drawn = (sum(column) / trials for column in zip(*results, strict=True))
    samples = f"{drawn / scenario.cases:.2f}"
    return [scenario.name, scenario.cases, samples, f"{blocked:.1%}", scenario.target]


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

if __name__ == "__main__":
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    with ProcessPoolExecutor() as pool:
        rows = list(pool.map(row, SCENARIOS, [trials] * len(SCENARIOS)))
    headers = ["Change", "Cases", "Samples a case", "Blocked", "Target"]
    print(tabulate(rows, headers, tablefmt="github", disable_numparse=True))
