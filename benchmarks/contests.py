"""How often simulated A/B tests name a winner: `contests.py [TRIALS]`."""

import random
import sys
import tempfile
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import NamedTuple

from gate import coin, mixed, sample
from tabulate import tabulate

from pytest_genesis_eval._production.serving import Experiment
from pytest_genesis_eval._production.store.database import Database
from pytest_genesis_eval._production.store.experiments import (
    Arm,
    count_experiments,
    experiment_stats,
)
from pytest_genesis_eval._production.store.kept_record import Filters, KeptRecord
from pytest_genesis_eval._production.store.records import Records
from pytest_genesis_eval._results.run_pairs import better_side
from pytest_genesis_eval._suite.suite import Suite

MEAN_OF_MIXED = 0.9
STORED_USERS = 60
SCRATCH = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
SETTINGS = """
model = { provider = "echo" }
prompt = { system = "default.md" }
variants.b.prompt = { system = "b.md" }
experiment = { b = 0.5 }
"""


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


class Variant(NamedTuple):
    """A variant errors for a share of its users, and a share of the others accept its answer."""

    prompt: str
    accepted: float
    errors: float = 0


def stored(*tests: dict[str, Variant]) -> Callable:
    """Splits and stores tests in a row as a server does, and looks for a false winner of the last.

    A winner is false unless a greater share of its users are served and accept.
    """
    folder = Path(tempfile.mkdtemp(dir=SCRATCH.name))
    store = Records(Database(folder, f"sqlite:///{folder}/records.db"))
    experiments = [experiment_of(variants, folder) for variants in tests]
    clock = count()
    truth = {name: round(v.accepted * (1 - v.errors), 6) for name, v in tests[-1].items()}

    def trial(rng: random.Random) -> bool:
        start = next(clock)
        users = [f"{start}-{number}" for number in range(STORED_USERS)]
        for experiment, variants in zip(experiments, tests, strict=True):
            store.add(*(request(rng, experiment, variants, user, next(clock)) for user in users))
        with store.database.reading() as connection:
            running = count_experiments(connection, Filters(start_time=start), None).running
        winner = running["comparisons"][0]["winner"]
        return winner is not None and truth[winner] == min(truth.values())

    return trial


def experiment_of(variants: dict[str, Variant], folder: Path) -> Experiment:
    (folder / "genesis.toml").write_text(SETTINGS)
    for name, variant in variants.items():
        (folder / f"{name}.md").write_text(variant.prompt)
    return Experiment(Suite(folder, folder))


def request(
    rng: random.Random, experiment: Experiment, variants: dict[str, Variant], user: str, time: int
) -> KeptRecord:
    name = experiment.variant_of(user)
    if rng.random() < variants[name].errors:
        outcome = {"error": "The model is down."}
    else:
        outcome = {"user_action": "accept" if rng.random() < variants[name].accepted else "reject"}
    return KeptRecord(
        prompt="",
        timestamp=time,
        context={"userId": user},
        variant=name,
        setup=experiment.variants[name].setup,
        experiment_key=experiment.key,
        **outcome,
    )


SCENARIOS = {
    **{f"A/A, {n} cases": offline(n, 0) for n in (20, 200)},
    "A/A, 200 coin flips": offline(200, 0, coin),
    "15 points apart, 200 cases": offline(200, 0.15),
    "15 points apart, 200 coin flips": offline(200, 0.15, coin),
    **{f"A/A live, {n} users each": online(n, 0) for n in (20, 200)},
    **{f"15 points apart live, {n} users each": online(n, 0.15) for n in (100, 200)},
    "False winner: 58% against 100% with two thirds errors": stored(
        {"default": Variant("old", 0.58), "b": Variant("new", 1, errors=2 / 3)}
    ),
    "False winner: 58% against 87% with a third errors": stored(
        {"default": Variant("old", 0.58), "b": Variant("new", 0.87, errors=1 / 3)}
    ),
    "False winner: A/A after a test 25 points apart": stored(
        {"default": Variant("old", 0.5), "b": Variant("new", 0.75)},
        {"default": Variant("new", 0.75), "b": Variant("new", 0.75)},
    ),
}

if __name__ == "__main__":
    trials, rows = int(sys.argv[1]) if len(sys.argv) > 1 else 1000, []
    for name, trial in SCENARIOS.items():
        rng = random.Random(name)
        rows.append([name, f"{sum(trial(rng) for _ in range(trials)) / trials:.1%}"])
    print(tabulate(rows, ["Test", "Names a winner"], tablefmt="github"))
