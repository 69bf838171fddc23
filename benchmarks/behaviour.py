"""Measures what is said of behaviour on real models' answers: `behaviour.py FOLDER [DRAWS]`.

A line of a `changed-*.jsonl` file has an answer `before` and one `after`. A line of an
`unchanged-*.jsonl` file has several `answers` to one input. Every case is judged alone, so that
both the suite's test and the cases' habits can raise an alarm.
"""

import json
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import count, cycle, islice, permutations, repeat
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from harness import write
from tabulate import tabulate

from pytest_genesis_eval._gate.baseline import BaselineCase
from pytest_genesis_eval._gate.behaviour import compare_behaviour
from pytest_genesis_eval._gate.habits import samples_to_keep
from pytest_genesis_eval._gate.result import Behaviour
from pytest_genesis_eval._gate.samples import CaseSamples, to_sample
from pytest_genesis_eval._gate.standard import CaseStandard, Standard
from pytest_genesis_eval._records.record import Record
from pytest_genesis_eval._results.artifact_file import read_artifact
from pytest_genesis_eval._suite.gate_settings import GateSettings

SIZES = (10, 20, 50)
OLD_SAMPLES = 5
TIMED_SUITE = """
[prompt]
user = "user.md"

[model]
provider = "echo"

[gate]
behaviour = "block"
cases = "alone"
"""
Row = dict[str, Any]
_ids = count()


class Case(NamedTuple):
    """A case has these answers in its baseline, and draws its new ones from the others."""

    old: Sequence[Any]
    new: Iterator[Any]
    prompt: str = ""


Maker = Callable[[Row, Random], Case]


def record_of(answer: Any) -> Record:
    """Makes a passing sample of a text, or of `{text, toolCalls}`."""
    text = answer if isinstance(answer, str) else answer["text"]
    calls = [] if isinstance(answer, str) else answer["toolCalls"]
    attempt = {
        "attemptNumber": 1,
        "reply": text,
        "validationResult": {"success": True},
        "success": True,
        "recordingId": str(next(_ids)),
        "steps": [{"reply": text, "toolCalls": calls}] if calls else [],
    }
    loop = {"history": [attempt]}
    return Record.model_validate({"prompt": "", "selfCorrection": loop, "passed": True})


def lined_up(cases: Sequence[Case], first: int = 1) -> list[CaseSamples]:
    """Draws each case's line in the baseline, and its first new samples."""
    compared = []
    for number, case in enumerate(cases):
        olds = [record_of(answer) for answer in case.old]
        samples = [to_sample(record) for record in olds]
        name = str(number)
        line = BaselineCase(id=name, fingerprint=name, samples=samples, **samples_to_keep(olds))
        news = [record_of(answer) for answer in islice(case.new, first)]
        compared.append(CaseSamples.of_records(CaseStandard.of_line(line), news))
    return compared


def judged(cases: Sequence[Case], first: int = 1) -> tuple[Behaviour, int]:
    """Compares the cases as a run does, and returns the result with the number of redraws."""
    standard = Standard(settings=GateSettings(), baseline_cases=len(cases))
    compared = lined_up(cases, first)
    while True:
        behaviour, wanted = compare_behaviour(standard, compared)
        if not wanted:
            return behaviour, sum(len(one.new) - first for one in compared)
        for name, numbers in wanted.items():
            more = [record_of(next(cases[int(name)].new)) for _ in numbers]
            compared[int(name)] = compared[int(name)].with_records(more)


def changed(row: Row, random: Random) -> Case:
    """The file has one answer a side, so the model stands for one that never varies."""
    return Case([row["before"]] * OLD_SAMPLES, repeat(row["after"]), row["input"])


def unchanged(row: Row, random: Random) -> Case:
    """Both sides draw from the same answers, each draw by itself."""
    draws = (random.choice(row["answers"]) for _ in count())
    return Case([next(draws) for _ in range(OLD_SAMPLES)], draws, row["input"])


def reworded(row: Row, random: Random) -> Case:
    """A harmless rewording at temperature 0 gives another text, and that every time."""
    distinct = sorted(set(row["answers"]))
    old, new = random.sample(distinct, 2) if len(distinct) > 1 else distinct * 2
    return Case([old] * OLD_SAMPLES, repeat(new), row["input"])


@cache
def rows_of(path: Path) -> list[Row]:
    """Reads a JSON Lines file."""
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]


def kinds_in(folder: Path) -> list[tuple[Path, Maker]]:
    """Pairs each file with each way to make cases of its rows."""
    kinds = [(path, changed) for path in sorted(folder.glob("changed-*.jsonl"))]
    for make in (unchanged, reworded):
        kinds += [(path, make) for path in sorted(folder.glob("unchanged-*.jsonl"))]
    return kinds


def suites_of(path: Path, make: Maker, size: int, draws: int) -> Iterator[list[Case]]:
    """Draws so many suites, each of other rows."""
    random = Random(f"{path.name} {make.__name__} {size}")
    for _ in range(draws):
        yield [make(row, random) for row in random.sample(rows_of(path), size)]


def draws_of(path: Path, make: Maker, size: int, draws: int) -> Iterator[tuple[Behaviour, int]]:
    """Judges so many suites."""
    return map(judged, suites_of(path, make, size, draws))


def _by_model(path: Path) -> list[list[Row]]:
    """Returns each model's rows: a dozen scenarios, of which some have tools."""
    rows: dict[str, list[Row]] = {}
    for row in rows_of(path):
        rows.setdefault(row["model"], []).append({"input": row["scenario"], "answers": row["runs"]})
    return list(rows.values())


def other_models(path: Path) -> Iterator[list[Case]]:
    """Sets each model against each other one."""
    for old, new in permutations(_by_model(path), 2):
        pairs = zip(old, new, strict=True)
        yield [Case(one["answers"], cycle(other["answers"]), one["input"]) for one, other in pairs]


def same_models(path: Path, draws: int) -> Iterator[list[Case]]:
    """Sets the models in turn against themselves."""
    random = Random(0)
    for rows in islice(cycle(_by_model(path)), draws):
        yield [unchanged(row, random) for row in rows]


def has_alarm(behaviour: Behaviour) -> bool:
    """Says whether anything is reported as changed."""
    return bool(behaviour.shifts or behaviour.habits)


def _print_rates(folder: Path, draws: int) -> None:
    table = []
    for path, make in kinds_in(folder):
        rates = []
        for size in SIZES:
            results = list(draws_of(path, make, size, draws))
            rates.append(f"{sum(has_alarm(one) for one, _ in results) / draws:.1%}")
        redraws = sum(number for _, number in results) / draws
        said = Counter(" ".join(one.shifts) for one, _ in results).most_common(1)[0][0]
        table.append([path.stem, make.__name__, *rates, f"{redraws:.1f}", said])
    headers = ["File", "As", *(f"{size} cases" for size in SIZES), "Redraws", "Says, for example"]
    print(tabulate(table, headers, tablefmt="github", disable_numparse=True))


def _print_models(path: Path, draws: int) -> None:
    others = [judged(suite)[0] for suite in other_models(path)]
    print(f"\nAnother model is reported in {sum(map(has_alarm, others))} of {len(others)} pairs.")
    same = [judged(suite)[0] for suite in same_models(path, draws)]
    print(f"The same model is reported in {sum(map(has_alarm, same))} of {draws} draws.")


def _print_time(path: Path, cases: int = 10_000) -> None:
    """Times the comparison beside a replay, in which the echo provider gives the real answers."""
    rows = enumerate(islice(cycle(rows_of(path)), cases))
    lines = [json.dumps({"id": str(number), "vars": row}) for number, row in rows]
    with TemporaryDirectory() as name:
        root = Path(name)
        write(root / "cases/cases.jsonl", "\n".join(lines))
        write(root / "cases/genesis.toml", TIMED_SUITE)
        write(root / "cases/user.md", "{{ before }}")
        command = [sys.executable, "-m", "pytest", "cases", "-q"]
        subprocess.run(
            [*command, "--genesis-update-baseline"], cwd=root, capture_output=True, check=True
        )
        write(root / "cases/user.md", "{{ after }}")
        for _ in ("recording", "replay"):
            start = time.perf_counter()
            subprocess.run(command, cwd=root, capture_output=True, check=False)
            replay = time.perf_counter() - start
        [suite] = read_artifact(root / ".genesis/report.json").suites
    compared = [case.lined_up() for case in suite.cases]
    start = time.perf_counter()
    behaviour, _ = compare_behaviour(suite.setup.standard(), compared)
    share = (time.perf_counter() - start) / replay
    print(f"Comparing {behaviour.compared:,} cases takes {share:.1%} of their replay's time.")


def main() -> None:
    """Prints the table that docs/statistics.md shows."""
    folder = Path(sys.argv[1])
    draws = int(sys.argv[2]) if sys.argv[2:] else 500
    _print_rates(folder, draws)
    _print_models(folder / "six-models-five-runs.jsonl", draws)
    _print_time(min(folder.glob("changed-prompt-*.jsonl")))


if __name__ == "__main__":
    main()
