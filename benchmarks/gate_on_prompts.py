"""Measures the gate on real rewordings of one prompt: `gate_on_prompts.py LABELS.csv [TRIALS]`.

The file has a row's id, its true label, and then the label that each prompt gave it. A trial draws
a suite of rows and two prompts, one as main's and one as the branch's. Every sample repeats a row's
one answer. The prompts' accuracy on all rows says whether the change is equal, better or worse.
"""

import csv
import random
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

from gate import CHECKS, Case, run_gate, sample, standard_of
from tabulate import tabulate

from pytest_genesis_eval._suite.gate_settings import GateSettings

SIZES = (50, 100, 300, 1000)
POINTS_WORSE = {
    "Within 1 point": (-1, 1),
    "More than 1 point better": (-100, -1.001),
    "1 to 3 points worse": (1.001, 2.999),
    "3 to 5 points worse": (3, 5),
    "More than 10 points worse": (10.001, 100),
}


class Answers(NamedTuple):
    """Holds each row's true label, and for each prompt the labels that it gave the rows."""

    truths: list[str]
    by_prompt: list[list[str]]

    @classmethod
    def read(cls, path: Path) -> "Answers":
        """Reads the file that the module's docstring describes."""
        _, *rows = csv.reader(path.read_text("utf-8").splitlines())
        _, truths, *by_prompt = map(list, zip(*rows, strict=True))
        return cls(truths, by_prompt)

    def pairs(self, change: str) -> list[tuple[list[str], list[str]]]:
        """Returns the old and the new prompt's answers, for every change of this kind."""
        least, most = POINTS_WORSE[change]
        points = [100 * sum(map(str.__eq__, one, self.truths)) / len(one) for one in self.by_prompt]
        return [
            (self.by_prompt[old], self.by_prompt[new])
            for old, new in permutations(range(len(points)), 2)
            if least <= points[old] - points[new] <= most
        ]


def blocked(answers: Answers, trials: int, change: str, size: int, has_labels: bool) -> float:
    """Returns the share of such changes that are blocked. The seed is fixed."""
    rng = random.Random(f"{change} {size}")
    pairs = answers.pairs(change)

    def model(side: str, given: list[str], row: int) -> partial:
        failed = () if given[row] == answers.truths[row] else (CHECKS[0].key,)
        return partial(sample, side, failed, given[row] if has_labels else None)

    blocks = 0
    for _ in range(trials):
        old, new = rng.choice(pairs)
        rows = rng.sample(range(len(old)), size)
        cases = [Case(str(row), model("old", old, row), is_together=True) for row in rows]
        standard = standard_of(cases, GateSettings())
        for case, row in zip(cases, rows, strict=True):
            case.label = answers.truths[row] if has_labels else None
            case.line = case.new_line(standard)
            case.draw = model("new", new, row)
        blocks += any(run_gate(cases, standard))
    return blocks / trials


def main() -> None:
    """Prints the table that docs/statistics.md shows."""
    answers = Answers.read(Path(sys.argv[1]))
    trials = int(sys.argv[2]) if len(sys.argv) > 2 else 200
    kinds = [(change, has_labels) for has_labels in (False, True) for change in POINTS_WORSE]
    with ProcessPoolExecutor() as pool:
        futures = [
            [pool.submit(blocked, answers, trials, change, size, has_labels) for size in SIZES]
            for change, has_labels in kinds
        ]
        rows = [
            [change, "yes" if has_labels else "no", *(f"{one.result():.1%}" for one in of_sizes)]
            for (change, has_labels), of_sizes in zip(kinds, futures, strict=True)
        ]
    headers = ["The new prompt is", "By label too", *(f"{size:,} rows" for size in SIZES)]
    print(tabulate(rows, headers, tablefmt="github", disable_numparse=True))


if __name__ == "__main__":
    main()
