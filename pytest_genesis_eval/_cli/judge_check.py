"""`genesis-eval judge-check` measures how often a judge agrees with labelled answers or pairs."""

import asyncio
from argparse import Namespace
from collections.abc import Iterator, Sequence

from .._engine.engine import Engine
from .._engine.judge_check import Rulings, judged_rulings, read_rows, stored_rulings
from .._models.limits import CallControl, Share
from .._models.recorder import CallPolicy
from .._records.labels import cohens_kappa
from .._records.statistics import wilson
from .._results.text.parts import Line, ReportPart, Table
from .._util.errors import InputError
from .output import show
from .suites import one_suite

_HEADERS = ["", "agreement", "95% interval", "Cohen's kappa"]


def run(options: Namespace) -> int:
    """Gets the judge's rulings, prints how they match the labels, and gives the exit status."""
    rows = read_rows(options.file)
    if options.replay:
        rulings = [stored_rulings(row, options.replay) for row in rows]
    else:
        suite = one_suite(options.suite)
        if suite.settings.judge is None:
            raise InputError(f"{suite.name} has no judge. Add a [judge] table to its genesis.toml.")
        engine = Engine(suite, CallPolicy(), CallControl(), Share())
        rulings = asyncio.run(judged_rulings(engine, rows, options.rubric))

    labels = [int(row.label) for row in rows]
    show(_report(labels, rulings))
    return 0


def _report(labels: list[int], rulings: list[Rulings]) -> Iterator[ReportPart]:
    # An answer is judged once. A pair is judged twice: in order, and swapped.
    rounds = list(zip(*rulings, strict=True))
    if len(rounds) == 1:
        yield from _report_on_answers(labels, rounds[0])
    else:
        in_order, swapped = rounds
        yield _report_on_pairs(labels, in_order, swapped)

    unclear = sum(of_row.count(None) for of_row in rulings)
    if unclear:
        yield Line(f"No clear verdict: {unclear}, counted as wrong.", "warning")


def _report_on_answers(labels: list[int], rulings: Sequence[int | None]) -> Iterator[ReportPart]:
    yield Table(_HEADERS, [_agreement_row("right", labels, rulings)])
    on_bad_answers = [ruling for label, ruling in zip(labels, rulings, strict=True) if not label]
    wrongly_passed = [ruling for ruling in on_bad_answers if ruling]
    yield Line(f"It passed {len(wrongly_passed)} of the {len(on_bad_answers)} bad answers.")


def _report_on_pairs(
    labels: list[int], in_order: Sequence[int | None], swapped: Sequence[int | None]
) -> Table:
    rows = [
        _agreement_row("right, in order", labels, in_order),
        _agreement_row("right, swapped", labels, swapped),
        _agreement_row("same winner both ways", in_order, swapped),
    ]
    return Table(_HEADERS, rows)


def _agreement_row(
    name: str, one_side: Sequence[int | None], other_side: Sequence[int | None]
) -> list[str]:
    """One row of the table, which says how far two lists of choices agree."""
    pairs = list(zip(one_side, other_side, strict=True))
    agreed = sum(1 for one, other in pairs if one == other)
    low, high = wilson(agreed / len(pairs), len(pairs))
    kappa = cohens_kappa(pairs)
    return [
        name,
        f"{agreed}/{len(pairs)}",
        f"{low:.0%} to {high:.0%}",
        "-" if kappa is None else f"{kappa:.2f}",
    ]
