"""`genesis-eval stats`."""

import json
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from .._production.store.kept_record import Filters
from .._records.metrics import metric_text
from .._results.text.parts import Line, ReportPart, Table, plural
from .._results.text.summary import metrics_table
from .output import show
from .store import open_service

_RATES = ("userAcceptanceRate", "e2eSuccessRate", "firstShotCorrectness", "validRate")


def _experiment(experiment: dict[str, Any]) -> Iterator[ReportPart]:
    rows = [
        [name, f"{arm['users']:,}", f"{arm['records']:,}", f"{arm['userAcceptanceRate']:.1%}"]
        for name, arm in experiment["variants"].items()
    ]
    yield Table(["variant", "users", "records", "accepted, by user"], rows)
    for pair in experiment["comparisons"]:
        verdict = f"{pair['winner']} is better" if pair["winner"] else "no clear winner"
        low, high = pair["interval"]
        yield Line(
            f"{pair['b']} less {pair['a']}: {pair['difference']:+.1%} "
            f"({low:+.1%} to {high:+.1%}); {verdict}."
        )


def _report(stats: dict[str, Any], source: str) -> Iterator[ReportPart]:
    counts = f"{stats['notReviewed']:,} not reviewed, {stats['errored']:,} errored"
    yield Line(f"{plural(stats['totalRecords'], f'{source} record')}: {counts}", "title")
    if not stats["totalRecords"]:
        yield Line(
            "Records come from `serve`, EvalSDK, or `records import` (.genesis/runs for tests)."
        )
        return
    loop, performance = stats["selfCorrection"], stats["performance"]
    metrics = {name: stats[name] for name in _RATES} | {
        "correctionSuccessRate": loop["correctionSuccessRate"]
    }
    yield metrics_table(
        metrics | performance, stats["intervals"], stats["targets"], stats["errored"]
    )
    means = {name: score["mean"] for name, score in stats["scores"].items()}
    means["averageAttempts"] = loop["averageAttempts"]
    yield Line("Means: " + ", ".join(f"{name} {metric_text(name, v)}" for name, v in means.items()))
    if errors := stats["errorAnalysis"]["topErrors"]:
        yield Table(["times", "top errors"], [[str(e["count"]), e["error"]] for e in errors[:5]])
    if experiment := stats["experiment"]:
        yield from _experiment(experiment)
    yield from (Line(f"Advice: {line}") for line in stats["advice"])


def run(options: Namespace) -> int:
    stats = open_service(options.suite).stats(
        Filters(start_time=options.since, source=options.source)
    )
    if options.json:
        print(json.dumps(stats, indent=1))
    else:
        show(_report(stats, options.source))
    return 0
