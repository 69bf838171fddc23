"""How often simulated A/B tests name a winner: `contests.py [TRIALS]`."""

import random
import sys
from collections.abc import Callable

from gate import coin, mixed, sample
from tabulate import tabulate

from pytest_genesis_eval._production.store.experiment import Arm, experiment_stats
from pytest_genesis_eval._results.contests import better_side

MEAN_OF_MIXED = 0.9


def offline(cases: int, gap: float, chance: Callable = mixed, samples: int = 1) -> Callable:
    worse = 1 - gap / (MEAN_OF_MIXED if chance is mixed else 0.5)

    def trial(rng: random.Random) -> bool:
        sides = [
            tuple(
                [sample("", () if rng.random() < p else ("check",)) for _ in range(samples)]
                for p in (own, own * worse)
            )
            for own in (chance(rng) for _ in range(cases))
        ]
        winner = better_side(sides, 0.05)[0]
        return winner == 0 if gap else winner is not None

    return trial


def online(users: int, gap: float) -> Callable:
    """Users differ much in how often they accept, and a few make most of the requests."""

    def arm(rng: random.Random, mean: float) -> Arm:
        rates = []
        for _ in range(users):
            own, requests = (
                rng.betavariate(3 * mean, 3 * (1 - mean)),
                min(int(rng.paretovariate(0.8)), 200),
            )
            rates.append(sum(rng.random() < own for _ in range(requests)) / requests)
        return Arm(0, users, sum(rates), sum(rate**2 for rate in rates))

    def trial(rng: random.Random) -> bool:
        winner = experiment_stats({"a": arm(rng, 0.75), "b": arm(rng, 0.75 - gap)})["comparisons"][
            0
        ]["winner"]
        return winner == "a" if gap else winner is not None

    return trial


SCENARIOS = {
    **{f"A/A, {n} cases": offline(n, 0) for n in (20, 200)},
    "A/A, 200 coin flips": offline(200, 0, coin),
    "15 points apart, 200 cases": offline(200, 0.15),
    "15 points apart, 200 coin flips": offline(200, 0.15, coin),
    **{f"A/A live, {n} users each": online(n, 0) for n in (20, 200)},
    **{f"15 points apart live, {n} users each": online(n, 0.15) for n in (100, 200)},
}

if __name__ == "__main__":
    trials, rows = int(sys.argv[1]) if len(sys.argv) > 1 else 1000, []
    for name, trial in SCENARIOS.items():
        rng = random.Random(name)
        rows.append([name, f"{sum(trial(rng) for _ in range(trials)) / trials:.1%}"])
    print(tabulate(rows, ["Test", "Names a winner"], tablefmt="github"))
