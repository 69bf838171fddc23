"""Works out precision and recall by label, and the commonest confusions."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .._gate.run_info import CaseResult
from .artifact import Confusion, Labels, LabelScore

_CONFUSIONS_KEPT = 10


class _Outcome(NamedTuple):
    """Pairs a case's true label with the one that the model gave."""

    expected: str
    answered: str


def label_scores(cases: Sequence[CaseResult]) -> Labels | None:
    """Scores the labels that the model gave. The result is None if no labelled case has one."""
    weights = _outcome_weights(cases)
    if not weights:
        return None
    return Labels(by_label=_scores_by_label(weights), confusions=_commonest_confusions(weights))


def _outcome_weights(cases: Sequence[CaseResult]) -> dict[_Outcome, float]:
    """Counts the cases that had each outcome. A case is split among its answers."""
    known_labels = {case.label.casefold(): case.label for case in cases if case.label}
    weights: dict[_Outcome, float] = defaultdict(float)
    for case in cases:
        if not case.label:
            continue
        answers = [sample.answered_label for sample in case.samples if sample.answered_label]
        for answer in answers:
            answered = _counted_as(answer, case.label, known_labels)
            weights[_Outcome(case.label, answered)] += 1 / len(answers)
    return weights


def _counted_as(answer: str, expected: str, known_labels: Mapping[str, str]) -> str:
    """Finds the label that an answer means, whatever its capitals and its full stop."""
    meant = known_labels.get(answer.casefold().rstrip(".。"), answer)
    if meant == expected:
        # Tidying groups the wrong answers. It must not turn a near miss into a right one.
        return answer
    return meant


def _scores_by_label(weights: Mapping[_Outcome, float]) -> dict[str, LabelScore]:
    expected: dict[str, float] = defaultdict(float)
    answered: dict[str, float] = defaultdict(float)
    for outcome, weight in weights.items():
        expected[outcome.expected] += weight
        answered[outcome.answered] += weight

    scores = {}
    for label in sorted(expected):
        right = weights.get(_Outcome(label, label), 0.0)
        precision = None
        if answered[label]:
            precision = round(right / answered[label], 4)
        scores[label] = LabelScore(
            cases=round(expected[label], 4),
            precision=precision,
            recall=round(right / expected[label], 4),
        )
    return scores


def _commonest_confusions(weights: Mapping[_Outcome, float]) -> list[Confusion]:
    confusions = [
        Confusion(expected=outcome.expected, answered=outcome.answered, cases=round(weight, 4))
        for outcome, weight in weights.items()
        if outcome.expected != outcome.answered
    ]
    confusions.sort(key=lambda item: (-item.cases, item.expected, item.answered))
    return confusions[:_CONFUSIONS_KEPT]
