"""Reports a classifier's scores by label, and what it confuses."""

from collections.abc import Iterator, Mapping, Sequence

from ..._records.labels import OTHER_ANSWER, Confusion, Labels, LabelScore
from ..._records.metrics import MACRO_F1, metric_text
from ..._util.jsondata import shorten
from .parts import Line, ReportPart, Table

_LABELS_SHOWN = 10
_CONFUSIONS_SHOWN = 3
_WIDEST_MATRIX = 100
_NARROWEST_COLUMN = 5
_GAP = 2


def labels_summary(labels: Labels) -> Iterator[ReportPart]:
    """Shows the scores, and then the confusion matrix or, where that is too wide, its worst."""
    yield _scores_table(labels.by_label)
    if labels.macro_f1 is not None:
        yield Line(f"{MACRO_F1.name}: {_share(labels.macro_f1)}")
    if not labels.confusions:
        return
    matrix = _matrix_table(labels.matrix)
    if matrix.rows and _width(matrix) <= _WIDEST_MATRIX:
        yield matrix
        if any("." in count for row in matrix.rows for count in row[1:]):
            yield Line("A case whose samples gave several answers is split among them.")
    else:
        yield _confusions_line(labels.confusions)


def _share(value: float | None) -> str:
    return metric_text(MACRO_F1.name, value)


def _scores_table(scores: Mapping[str, LabelScore]) -> Table:
    """Shows the labels that have the lowest recall."""
    weakest_first = sorted(scores, key=lambda label: scores[label].recall)
    rows = []
    for label in weakest_first[:_LABELS_SHOWN]:
        score = scores[label]
        shares = [_share(value) for value in (score.precision, score.recall, score.f1)]
        rows.append([shorten(label, 40), f"{score.cases:g}", *shares])

    heading = "label"
    if len(rows) < len(scores):
        heading = f"weakest of {len(scores)} labels"
    return Table([heading, "cases", "precision", "recall", "f1"], rows)


def _matrix_table(matrix: Mapping[str, Mapping[str, float]]) -> Table:
    if len(matrix) > _LABELS_SHOWN:
        return Table([], [])
    answers = list(matrix)
    if any(OTHER_ANSWER in counts for counts in matrix.values()):
        answers.append(OTHER_ANSWER)
    rows = []
    for label, counts in matrix.items():
        rows.append([label, *(f"{round(counts.get(answer, 0), 1):g}" for answer in answers)])
    return Table(["true label / answer", *answers], rows)


def _width(table: Table) -> int:
    columns = zip(table.headers, *table.rows, strict=True)
    return sum(max(_NARROWEST_COLUMN, *map(len, column)) + _GAP for column in columns)


def _confusions_line(confusions: Sequence[Confusion]) -> Line:
    commonest = [
        f"{confusion.expected} as {confusion.answered} ({confusion.cases:g})"
        for confusion in confusions[:_CONFUSIONS_SHOWN]
    ]
    return Line(f"Confused: {'; '.join(commonest)}")
