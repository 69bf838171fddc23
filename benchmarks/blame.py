"""How often blame and coverage are right, on simulated cases: `blame.py [CHANGES]`.

The commands' own search and rules run here. Only the model is replaced, by seeded coin flips.
"""

import asyncio
import random
import sys
from collections.abc import Callable
from statistics import median

from tabulate import tabulate

from pytest_genesis_eval._blame.search import Kept, Search, SearchResult
from pytest_genesis_eval._coverage.coverage import CONTROL_SAMPLES, Control, effect_of_leaving_out
from pytest_genesis_eval._gate.baseline import WHOLE_CASE
from pytest_genesis_eval._gate.case_rules import failures_to_break
from pytest_genesis_eval._gate.samples import CaseSamples
from pytest_genesis_eval._gate.standard import CaseStandard, Standard
from pytest_genesis_eval._suite.gate_settings import GateSettings
from pytest_genesis_eval._trials.sampling import Outcome

HUNKS = 8
Chance = Callable[[Kept, list[int]], float]
"""This is a case's chance to pass with some hunks kept, given the guilty ones."""


def all_needed(usual: float, broken: float) -> Chance:
    return lambda kept, guilty: broken if kept.issuperset(guilty) else usual


def any_will_do(kept: Kept, guilty: list[int]) -> float:
    return 0.1 if kept.intersection(guilty) else 0.9


def always(chance: float) -> Chance:
    return lambda kept, guilty: chance


CHANGES: list[tuple[str, int, Chance]] = [
    ("One hunk: 90% to 10%", 1, all_needed(0.9, 0.1)),
    ("One hunk: 90% to never", 1, all_needed(0.9, 0)),
    ("One hunk: 90% to 30%", 1, all_needed(0.9, 0.3)),
    ("Two hunks, only together", 2, all_needed(0.9, 0.1)),
    ("Two hunks, each alone", 2, any_will_do),
    ("The model drifted to 10%", 0, always(0.1)),
    ("Nothing is wrong: 90%", 0, always(0.9)),
    ("A coin flip, whatever the hunks", 0, always(0.5)),
]


async def blame_once(
    rng: random.Random, guilty: list[int], chance: Chance
) -> tuple[SearchResult, int]:
    calls = 0

    async def draw(kept: Kept, number: int) -> bool:
        nonlocal calls
        calls += 1
        return rng.random() < chance(kept, guilty)

    finding = await Search(HUNKS, draw).run()
    return finding, calls


async def blame_row(name: str, guilty_hunks: int, chance: Chance, runs: int) -> list[str]:
    rng = random.Random(name)
    right = innocent = drift = 0
    calls = []
    for _ in range(runs):
        guilty = rng.sample(range(HUNKS), guilty_hunks)
        finding, used = await blame_once(rng, guilty, chance)
        named = {proof.change for proof in finding.proofs}
        right += named.issuperset(guilty)
        innocent += not named.issubset(guilty)
        drift += finding.outcome == "fails-earlier"
        calls.append(used)
    all_named = f"{right / runs:.1%}" if guilty_hunks else "-"
    return [name, all_named, f"{innocent / runs:.1%}", f"{drift / runs:.1%}", f"{median(calls):g}"]


async def is_called_guarded(rng: random.Random, cases: int, usual: float, without: float) -> bool:
    """Leaves out an instruction, which takes the last case's chance to `without`."""
    standard = Standard(settings=GateSettings(), baseline_cases=cases)
    guards = failures_to_break(standard, CaseSamples(CaseStandard(id="", fingerprint="")))

    def sample(chance: float) -> Outcome:
        return Outcome(frozenset([WHOLE_CASE] if rng.random() < chance else []), str(rng.random()))

    async def draw(case_id: str, number: int) -> Outcome:
        return sample(without if case_id == str(cases) else usual)

    controls = [
        Control.of(str(number), guards, [sample(usual) for _ in range(CONTROL_SAMPLES)])
        for number in range(1, cases + 1)
    ]
    effect = await effect_of_leaving_out([one for one in controls if one.guards], draw)
    return effect.guarded_by is not None


async def coverage_row(name: str, usual: float, without: float, runs: int) -> list[str]:
    rng = random.Random(name)
    row = [name]
    for cases in (5, 50):
        guarded = [await is_called_guarded(rng, cases, usual, without) for _ in range(runs)]
        row.append(f"{sum(guarded) / runs:.1%}")
    return row


async def main(runs: int) -> None:
    rows = [await blame_row(*change, runs) for change in CHANGES]
    headers = ["What happened", "All culprits named", "An innocent named", "Called drift", "Calls"]
    print(tabulate(rows, headers, tablefmt="github"), end="\n\n")
    instructions = [
        ("No effect; cases pass 90%", 0.9, 0.9),
        ("No effect; cases pass 60%", 0.6, 0.6),
        ("One case goes from 90% to never", 0.9, 0),
        ("One case goes from 90% to 50%", 0.9, 0.5),
    ]
    rows = [await coverage_row(*instruction, runs) for instruction in instructions]
    headers = ["Without the instruction", "Guarded, 5 cases", "Guarded, 50 cases"]
    print(tabulate(rows, headers, tablefmt="github"))


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 500))
