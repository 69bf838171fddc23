"""Measures the gate on real outcomes: `gate_on_agents.py OUTCOMES.csv`.

The file has a row a task and a column an agent; a cell has five digits, with 1 for a run that
passed. One agent's runs are the baseline, and another's are the new samples, in five rotations.
The suite test takes no more than those five. A case's redraws go round them again, so a task that
failed all five counts as one that never passes.
"""

import csv
import sys
from collections.abc import Iterator
from itertools import cycle, permutations
from pathlib import Path

from gate import CHECKS, Case, Verdict, run_gate, sample, standard_of
from tabulate import tabulate

from pytest_genesis_eval._gate.baseline import Sample
from pytest_genesis_eval._suite.gate_settings import GateSettings

RUNS = 5
SETTINGS = GateSettings(max_samples=RUNS)
POINTS_WORSE = {
    "Within 2 points": (-2, 2),
    "2 to 5 points worse": (2.01, 4.99),
    "5 to 10 points worse": (5, 10),
    "More than 10 points worse": (10.01, 100),
    "More than 2 points better": (-100, -2.01),
}


def _samples(side: str, runs: str) -> Iterator[Sample]:
    return cycle(sample(side, () if run == "1" else (CHECKS[0].key,)) for run in runs)


def _rotated(runs: str, rotation: int) -> str:
    return runs[rotation:] + runs[:rotation]


def _verdict(old: list[str], new: list[str], rotation: int, *, together: bool) -> Verdict:
    cases = [
        Case(str(number), _samples("old", _rotated(runs, rotation)).__next__, is_together=together)
        for number, runs in enumerate(old)
    ]
    standard = standard_of(cases, SETTINGS)
    for case, runs in zip(cases, new, strict=True):
        case.line = case.new_line(standard)
        case.draw_old = case.draw
        case.draw = _samples("new", _rotated(runs, rotation)).__next__
    return run_gate(cases, standard, suite_alone=True)


def _points(column: list[str]) -> float:
    return 100 * "".join(column).count("1") / (RUNS * len(column))


def main() -> None:
    """Judges every ordered pair of agents, and prints the table that docs/statistics.md shows."""
    _, *tasks = csv.reader(Path(sys.argv[1]).read_text("utf-8").splitlines())
    _, *agents = map(list, zip(*tasks, strict=True))
    rows = []
    for name, (least, most) in POINTS_WORSE.items():
        runs = [
            (old, new, rotation)
            for old, new in permutations(agents, 2)
            if least <= round(_points(old) - _points(new), 2) <= most
            for rotation in range(RUNS)
        ]
        alone = [_verdict(*run, together=False) for run in runs]
        blocked = [
            sum(any(_verdict(*run, together=True)) for run in runs),
            sum(verdict.by_suite for verdict in alone),
            sum(any(verdict) for verdict in alone),
        ]
        rows.append([name, len(runs), *(f"{count / len(runs):.1%}" for count in blocked)])
    headers = ["The new agent is", "Runs", "Together", "Alone: the suite test", "Alone: in all"]
    print(tabulate(rows, headers, tablefmt="github", disable_numparse=True))


if __name__ == "__main__":
    main()
