"""Gives us, modelpin and llmshift the same answers: `behaviour_peers.py FOLDER [DRAWS]`.

The folder has `real-answers`, which behaviour.py reads; `rewordings/gpt-4o-dl20.csv`, which
gate_on_prompts.py reads; and `second-set/llmbar/pairs.jsonl`, with LLMBar's pairs of a good answer
and one that misses the instruction. A cell has the share of suites that fail, and the mean number
of calls that a case takes after its baseline. Linux only.
"""

import json
import subprocess
import sys
from collections.abc import Iterable, Iterator
from itertools import islice, repeat
from pathlib import Path
from random import Random
from statistics import mean
from typing import Any

from behaviour import (
    OLD_SAMPLES,
    Case,
    Row,
    changed,
    has_alarm,
    judged,
    kinds_in,
    other_models,
    same_models,
    suites_of,
    unchanged,
)
from gate_on_prompts import Answers
from harness import HERE, go_offline, install, python
from tabulate import tabulate

from pytest_genesis_eval._gate.sample_counts import samples_in_small_run
from pytest_genesis_eval._gate.standard import CaseStandard, Standard
from pytest_genesis_eval._suite.gate_settings import GateSettings

PEERS = {"modelpin": "0.5.0", "llmshift": "0.1.4"}
SIZE = 20
NEW_ANSWERS = 30  # No tool asks for more.
Suites = Iterable[list[Case]]
Outcomes = dict[str, tuple[bool, int]]
"""Says for each column whether the suite fails, and how many calls that took."""


def worsened(row: Row, random: Random) -> Case:
    """The better answer of an LLMBar pair gives way to the worse."""
    before, after = row[f"output_{row['label']}"], row[f"output_{3 - row['label']}"]
    return changed({"input": row["input"], "before": before, "after": after}, random)


def other_prompts(path: Path, change: str, draws: int) -> Suites:
    """Sets a classifier's prompt against another. Every sample repeats a row's one label."""
    random = Random(change)
    pairs = Answers.read(path).pairs(change)
    for _ in range(draws):
        old, new = random.choice(pairs)
        rows = random.sample(range(len(old)), SIZE)
        yield [Case([old[row]] * OLD_SAMPLES, repeat(new[row]), f"Row {row}") for row in rows]


def kinds(folder: Path, draws: int) -> Iterator[tuple[str, Suites, Row]]:
    """Names each row of the table, and gives its suites and its requests' parameters."""
    for path, make in kinds_in(folder / "real-answers"):
        name = f"{path.stem}, {make.__name__}"
        yield name, suites_of(path, make, SIZE, draws), {}
        if make is unchanged and "gemini" in name:
            # llmshift only warns of other facts if the log shows a high temperature.
            yield f"{name}, temperature 1", suites_of(path, make, SIZE, draws), {"temperature": 1}
    models = folder / "real-answers/six-models-five-runs.jsonl"
    yield "Another model", other_models(models), {}
    yield "The same model", same_models(models, draws), {}
    pairs = folder / "second-set/llmbar/pairs.jsonl"
    yield "LLMBar's worse answers", suites_of(pairs, worsened, SIZE, draws), {}
    for change in ("Within 1 point", "More than 10 points worse"):
        yield change, other_prompts(folder / "rewordings/gpt-4o-dl20.csv", change, draws), {}


def drawn(case: Case) -> Row:
    """Fixes a case's answers, so that every tool meets the same ones in the same order."""

    def whole(answer: Any) -> Row:
        return {"text": answer, "toolCalls": []} if isinstance(answer, str) else answer

    new = islice(case.new, NEW_ANSWERS)
    return {"prompt": case.prompt, "old": [*map(whole, case.old)], "new": [*map(whole, new)]}


def ours(cases: list[Row]) -> Outcomes:
    """Starts with as many samples as a run whose requests have changed."""
    alone = [CaseStandard(id=str(number), fingerprint="") for number in range(len(cases))]
    first = samples_in_small_run(Standard(settings=GateSettings(), cases=alone), alone[0])
    behaviour, redraws = judged([Case(case["old"], iter(case["new"])) for case in cases], first)
    return {"Ours": (has_alarm(behaviour), first * len(cases) + redraws)}


def peer(name: str, suites: list[list[Row]], params: Row) -> list[Outcomes]:
    """Hands the suites to the peer's adapter, in the peer's own environment."""
    lines = "\n".join(json.dumps({"cases": cases, "params": params}) for cases in suites)
    command = [python(name), str(HERE / f"peers/with_{name}.py")]
    printed = subprocess.check_output(command, input=lines, text=True)
    return [json.loads(line) for line in printed.splitlines()]


def cells(suites: list[list[Row]], params: Row) -> dict[str, str]:
    """Measures every tool on these suites."""
    row = {}
    for outcomes in [[*map(ours, suites)], *(peer(name, suites, params) for name in PEERS)]:
        for column in outcomes[0]:
            fails, calls = zip(*(one[column] for one in outcomes), strict=True)
            row[column] = f"{mean(fails):.0%} ({mean(calls) / len(suites[0]):.1f})"
    return row


def main() -> None:
    """Prints the figures that docs/comparison.md shows."""
    arguments = [one for one in sys.argv[1:] if one != "--offline"]
    if "--offline" not in sys.argv:
        for name, version in PEERS.items():
            install(name, f"{name}=={version}")
        go_offline()
    draws = int(arguments[1]) if arguments[1:] else 100
    table = [
        {"The answers": name} | cells([[*map(drawn, suite)] for suite in suites], params)
        for name, suites, params in kinds(Path(arguments[0]), draws)
    ]
    print(tabulate(table, "keys", tablefmt="github"))


if __name__ == "__main__":
    main()
