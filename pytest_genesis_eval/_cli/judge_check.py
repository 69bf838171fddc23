"""`genesis-eval judge-check`."""

import asyncio
from argparse import Namespace
from collections.abc import Iterator

from .._engine.engine import Engine
from .._engine.judge_check import Rulings, judged_verdicts, read_rows, stored_verdicts
from .._models.caller import CallPolicy
from .._models.limits import CallControl, Share
from .._records.agreement import cohens_kappa
from .._records.statistics import wilson
from .._results.text.parts import Line, ReportPart, Table
from .._util.errors import InputError
from .output import show
from .suites import one_suite


def _row(name: str, pairs: list[tuple[int | None, int | None]]) -> list[str]:
    agreed, kappa = sum(a == b for a, b in pairs), cohens_kappa(pairs)
    low, high = wilson(agreed / len(pairs), len(pairs))
    return [
        name,
        f"{agreed}/{len(pairs)}",
        f"{low:.0%} to {high:.0%}",
        "-" if kappa is None else f"{kappa:.2f}",
    ]


def _report(labels: list[int], verdicts: list[Rulings]) -> Iterator[ReportPart]:
    columns = list(zip(*verdicts, strict=True))
    names = ["right"] if len(columns) == 1 else ["right, in order", "right, swapped"]
    rows = [_row(n, list(zip(labels, c, strict=True))) for n, c in zip(names, columns, strict=True)]
    if len(columns) == 2:
        rows.append(_row("same winner both ways", [(a, b) for a, b in verdicts]))
    yield Table(["", "agreement", "95% interval", "Cohen's kappa"], rows)
    if len(columns) == 1:
        bad = [said for label, said in zip(labels, columns[0], strict=True) if not label]
        yield Line(f"It passed {sum(map(bool, bad))} of the {len(bad)} bad answers.")
    if unclear := sum(verdict.count(None) for verdict in verdicts):
        yield Line(f"No clear verdict: {unclear}, counted as wrong.", "warning")


def run(options: Namespace) -> int:
    rows = read_rows(options.file)
    if options.replay:
        verdicts = [stored_verdicts(row, options.replay) for row in rows]
    else:
        suite = one_suite(options.suite)
        if suite.settings.judge is None:
            raise InputError(f"{suite.name} has no judge. Add a [judge] table to its genesis.toml.")
        engine = Engine(suite, CallPolicy(), CallControl(), Share())
        verdicts = asyncio.run(judged_verdicts(engine, rows, options.rubric))
    show(_report([int(row.label) for row in rows], verdicts))
    return 0
