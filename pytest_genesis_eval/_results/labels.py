"""Precision and recall by label, and the commonest confusions."""

from collections import defaultdict
from collections.abc import Sequence

from .._gate.run_info import CaseResult
from .artifact import Confusion, Labels, LabelScore


def label_scores(cases: Sequence[CaseResult]) -> Labels | None:
    known = {case.label.casefold(): case.label for case in cases if case.label}
    pairs: dict[tuple[str, str], float] = defaultdict(float)
    for case in cases:
        answers = [sample.answered_label for sample in case.samples if sample.answered_label]
        for answer in answers if case.label else ():
            meant = known.get(answer.casefold().rstrip(".。"), answer)
            pairs[case.label or "", answer if meant == case.label else meant] += 1 / len(answers)
    expected: dict[str, float] = defaultdict(float)
    answered: dict[str, float] = defaultdict(float)
    for (label, answer), weight in pairs.items():
        expected[label] += weight
        answered[answer] += weight
    by_label = {
        label: LabelScore(
            cases=round(total, 4),
            precision=round(pairs[label, label] / answered[label], 4) if answered[label] else None,
            recall=round(pairs[label, label] / total, 4),
        )
        for label, total in sorted(expected.items())
    }
    wrong = sorted(
        (-round(weight, 4), *pair) for pair, weight in pairs.items() if pair[0] != pair[1]
    )
    confusions = [Confusion(expected=e, answered=a, cases=-weight) for weight, e, a in wrong[:10]]
    return Labels(by_label=by_label, confusions=confusions) if by_label else None
