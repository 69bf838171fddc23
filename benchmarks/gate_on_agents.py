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


def _verdict(old: list[str], new: list[str], rotation: int) -> Verdict:
    cases = [Case(str(at), _samples("old", runs).__next__) for at, runs in enumerate(old)]
    standard = standard_of(cases, SETTINGS)
    for case, runs in zip(cases, new, strict=True):
        case.line = case.new_line(standard)
        case.draw = _samples("new", runs[rotation:] + runs[:rotation]).__next__
    return run_gate(cases, SETTINGS, suite_alone=True)


def _points(column: list[str]) -> float:
    return 100 * "".join(column).count("1") / (RUNS * len(column))


def main() -> None:
    """Judges every ordered pair of agents, and prints the table that docs/statistics.md shows."""
    _, *tasks = csv.reader(Path(sys.argv[1]).read_text("utf-8").splitlines())
    _, *agents = map(list, zip(*tasks, strict=True))
    rows = []
    for name, (least, most) in POINTS_WORSE.items():
        verdicts = []
        for old, new in permutations(agents, 2):
            if least <= round(_points(old) - _points(new), 2) <= most:
                verdicts += [_verdict(old, new, rotation) for rotation in range(RUNS)]
        by_suite = sum(verdict.by_suite for verdict in verdicts) / len(verdicts)
        by_either = sum(any(verdict) for verdict in verdicts) / len(verdicts)
        rows.append([name, len(verdicts), f"{by_suite:.1%}", f"{by_either:.1%}"])
    headers = ["The new agent is", "Runs", "The suite test blocks", "The whole gate blocks"]
    print(tabulate(rows, headers, tablefmt="github", disable_numparse=True))


if __name__ == "__main__":
    main()
