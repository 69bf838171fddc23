"""Holds a run to the absolute limits `gate.min` and `gate.max`, which need no baseline."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from .._records.labels import Labelled, Labels, label_scores
from .._records.metrics import CORRECTION_SUCCESS, COST, MACRO_F1, metric_text
from .._records.record import Record
from .._records.statistics import Tally, statistics
from .._suite.gate_settings import GateSettings, Limits
from .result import Blocker
from .run_info import CaseResult

_Bound = Literal["min", "max"]
Metrics = Mapping[str, float | None]


@dataclass(frozen=True)
class Figures:
    """Limits are set on these figures of a run."""

    suite: Metrics
    categories: Mapping[str, Metrics]
    labels: Labels | None


def labelled(case: CaseResult, records: Sequence[Record]) -> Labelled:
    """Returns a classifier's case with the labels that these samples of it gave."""
    answers = [record.answered_label for record in records if record.answered_label]
    return Labelled(case.label or "", answers)


def figures_at_ref(cases: Sequence[CaseResult]) -> Figures:
    """Works out a run's figures by the ref's checks, and in the ref's categories."""
    whole = Tally()
    categories: dict[str, Tally] = defaultdict(Tally)
    answers = []
    for case in cases:
        records = [record.by_standard for record in case.samples]
        whole.add_case(records)
        category = (case.at_ref or case).category
        if category:
            categories[category].add_case(records)
        if case.label:
            answers.append(labelled(case, records))
    by_category = {name: statistics(tally).metrics for name, tally in categories.items()}
    return Figures(statistics(whole).metrics, by_category, label_scores(answers))


def _has_unknown_cost(case: CaseResult) -> bool:
    """Says whether a sample used tokens that have no price. A refused prompt uses none."""
    loops = [record.self_correction for record in case.samples]
    return any(loop.total_tokens and loop.total_cost is None for loop in loops)


def without_partial_costs(figures: Figures, cases: Sequence[CaseResult]) -> Figures:
    """Marks a cost as not measured if it is the sum of only some calls, on which a limit passes."""
    affected = {case.category for case in cases if _has_unknown_cost(case)}
    if not affected:
        return figures
    categories = {
        name: {**metrics, COST.name: None} if name in affected else metrics
        for name, metrics in figures.categories.items()
    }
    return Figures({**figures.suite, COST.name: None}, categories, figures.labels)


def broken_limits(settings: GateSettings, figures: Figures) -> Iterator[Blocker]:
    """Yields a blocker for each limit that the suite, a category or a label does not meet."""
    labels = figures.labels
    of_suite = {MACRO_F1.name: labels.macro_f1 if labels else None, **figures.suite}
    yield from _broken_in(settings, of_suite, where="")
    for category, limits in settings.category.items():
        yield from _broken_in(limits, figures.categories.get(category), where=f" in {category}")
    for label, limits in settings.label.items():
        score = labels.score_of(label) if labels else None
        scores = score.model_dump() if score else None
        yield from _broken_in(limits, scores, where=f" for {label}", unit_of=MACRO_F1.name)


def _broken_in(
    limits: Limits, metrics: Metrics | None, where: str, unit_of: str | None = None
) -> Iterator[Blocker]:
    tables: dict[_Bound, dict[str, float]] = {"min": limits.min, "max": limits.max}
    for bound, table in tables.items():
        for name, limit in table.items():
            value = metrics.get(name) if metrics is not None else None
            if value is None and metrics is not None and name == CORRECTION_SUCCESS.name:
                continue  # Nothing needed correcting.
            if value is None:
                problem = "was not measured"
            elif (bound == "min" and value < limit) or (bound == "max" and value > limit):
                problem = f"is {metric_text(unit_of or name, value)}"
            else:
                continue
            reason = f"{problem}{where}; its {bound} is {metric_text(unit_of or name, limit)}"
            yield Blocker(kind="limit", name=name, reason=reason)
