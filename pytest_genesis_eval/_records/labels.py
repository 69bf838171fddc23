"""Works out how labels agree: a classifier's precision, recall and F1, and Cohen's kappa."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from pydantic import Field

from .._checks.texts import Reading, same_text
from .._util.formats import Stored

LABEL_SCORES = ("precision", "recall", "f1")
OTHER_ANSWER = "(other)"
_CONFUSIONS_KEPT = 10
_DIGITS = 4
_IN_ANY_CASE = Reading(ignore_case=True)
_MOST_LENIENT = Reading(trim=True, ignore_case=True, dotless_i="same as i")


def is_same_label(one: str, other: str, *, in_any_case: bool) -> bool:
    """Says whether a check for either of two labels takes the other one for it."""
    options = {"trim": in_any_case, "ignore_case": in_any_case}
    return same_text(one, other, **options) and same_text(other, one, **options)


def usual_spellings(labels: Iterable[str], *, in_any_case: bool) -> dict[str, str]:
    """Maps each way in which a label is written to the commonest one."""
    counts = Counter(labels)
    usual = {}
    # Only spellings that look alike are compared, since a suite may have thousands of labels.
    look_alikes: dict[str, list[str]] = defaultdict(list)
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        alike = look_alikes[_MOST_LENIENT.of(label)]
        alike.append(label)
        first = next(one for one in alike if is_same_label(one, label, in_any_case=in_any_case))
        usual[label] = first
    return usual


class LabelScore(Stored):
    """Says how well the model gives one label."""

    cases: float
    precision: float | None
    """The share of the answers with this label that were right, or null if there were none."""
    recall: float
    f1: float | None = None


class Confusion(Stored):
    """Says how many cases expected one label and were given another."""

    expected: str
    answered: str
    cases: float


class Labels(Stored):
    """Holds the scores of a suite whose cases have true labels."""

    by_label: dict[str, LabelScore]
    macro_f1: float | None = None
    """This is the mean F1 of the labels that some case has. Other answers add no label."""
    confusions: list[Confusion]
    """The ten commonest confusions, the commonest first."""
    matrix: dict[str, dict[str, float]] = Field(default_factory=dict)
    """For each true label, this counts the cases by their answer. What is no label is `(other)`."""

    def score_of(self, name: str) -> LabelScore | None:
        """Finds a label's score. A limit may spell the label otherwise than most cases do."""
        alike = (label for label in self.by_label if is_same_label(label, name, in_any_case=True))
        return self.by_label.get(name if name in self.by_label else next(alike, name))


class Labelled(NamedTuple):
    """One case has this true label, and its samples gave these answers."""

    label: str
    answers: Sequence[str]


class _Outcome(NamedTuple):
    """Pairs a case's true label with the one that the model gave."""

    expected: str
    answered: str


class LabelReader:
    """Finds the label that an answer means, whatever its capitals and its full stop."""

    def __init__(self, labels: Iterable[str]) -> None:
        self._labels = set(labels)
        self._by_folded = {_IN_ANY_CASE.of(label): label for label in sorted(self._labels)}

    def counted_as(self, answer: str, expected: str) -> str:
        """Returns the label that an answer counts as, or else the answer itself."""
        if answer in self._labels:
            return answer
        meant = self._by_folded.get(_IN_ANY_CASE.of(answer).rstrip(".。"), answer)
        if meant == expected:
            # Tidying groups the wrong answers. It must not turn a near miss into a right one.
            return answer
        return meant


def label_scores(cases: Sequence[Labelled]) -> Labels | None:
    """Scores the labels that the model gave. The result is None if no case has an answer."""
    weights = _outcome_weights(cases)
    if not weights:
        return None
    scores, macro_f1 = _scores(weights)
    return Labels(
        by_label=scores,
        macro_f1=round(macro_f1, _DIGITS),
        confusions=_commonest_confusions(weights),
        matrix=_matrix(weights),
    )


def _outcome_weights(cases: Sequence[Labelled]) -> dict[_Outcome, float]:
    """Counts the cases that had each outcome. A case is split among its answers."""
    reader = LabelReader(case.label for case in cases)
    shares: dict[_Outcome, list[float]] = defaultdict(list)
    for label, answers in cases:
        for answer in answers:
            shares[_Outcome(label, reader.counted_as(answer, label))].append(1 / len(answers))
    return {outcome: math.fsum(shares[outcome]) for outcome in sorted(shares)}


def _scores(weights: Mapping[_Outcome, float]) -> tuple[dict[str, LabelScore], float]:
    """Returns each label's scores, and the mean of their F1s before rounding."""
    expected: dict[str, float] = defaultdict(float)
    answered: dict[str, float] = defaultdict(float)
    for outcome, weight in weights.items():
        expected[outcome.expected] += weight
        answered[outcome.answered] += weight

    scores = {}
    f1s = []
    for label in sorted(expected):
        right = weights.get(_Outcome(label, label), 0.0)
        precision = None
        if answered[label]:
            precision = round(right / answered[label], _DIGITS)
        f1 = 2 * right / (expected[label] + answered[label])
        f1s.append(f1)
        scores[label] = LabelScore(
            cases=round(expected[label], _DIGITS),
            precision=precision,
            recall=round(right / expected[label], _DIGITS),
            f1=round(f1, _DIGITS),
        )
    return scores, sum(f1s) / len(f1s)


def _commonest_confusions(weights: Mapping[_Outcome, float]) -> list[Confusion]:
    confusions = [
        Confusion(expected=expected, answered=answered, cases=round(weight, _DIGITS))
        for (expected, answered), weight in weights.items()
        if expected != answered
    ]
    confusions.sort(key=lambda item: (-item.cases, item.expected, item.answered))
    return confusions[:_CONFUSIONS_KEPT]


def _matrix(weights: Mapping[_Outcome, float]) -> dict[str, dict[str, float]]:
    matrix: dict[str, dict[str, float]] = {outcome.expected: {} for outcome in weights}
    for (expected, answered), weight in weights.items():
        column = answered if answered in matrix else OTHER_ANSWER
        matrix[expected][column] = round(matrix[expected].get(column, 0) + weight, _DIGITS)
    return matrix


def cohens_kappa(pairs: Sequence[tuple[Hashable, Hashable]]) -> float | None:
    """Measures agreement beyond chance, from the two labels that each item was given.

    The result is None where both raters always give the same one label: chance explains it all.
    """
    total = len(pairs)
    agreed = sum(1 for first, second in pairs if first == second)
    first_counts = Counter(first for first, _ in pairs)
    second_counts = Counter(second for _, second in pairs)

    # Both shares are multiplied by total², so that they stay whole numbers and compare exactly.
    observed = agreed * total
    by_chance = sum(count * second_counts[label] for label, count in first_counts.items())
    if by_chance == total**2:
        return None
    return (observed - by_chance) / (total**2 - by_chance)
