"""Shows what authors wrote about their cases: descriptions, and datasets' names and versions."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ..._gate.run_info import CaseInfo, DatasetInfo
from ..._util.jsondata import shorten
from .parts import Line, plural

_LONGEST_DESCRIPTION = 300
_LONGEST_NAME = 80
_DATASETS_SHOWN = 5


def about_lines(case: CaseInfo) -> Iterator[str]:
    """Gives a line each for a case's description and its dataset, where it has them."""
    description = _as_one_line(case.description, _LONGEST_DESCRIPTION)
    if description:
        yield f"Description: {description}"
    if case.dataset:
        yield f"Dataset: {_dataset_text(case.dataset)}"


def datasets_summary(cases: Sequence[CaseInfo]) -> Iterator[Line]:
    """Names the datasets that the cases come from, if any do, with how many each has among them."""
    counts = Counter(_dataset_text(case.dataset) for case in cases if case.dataset)
    if not counts:
        return
    names = [f"{name} ({plural(count, 'case')})" for name, count in counts.items()]
    shown = names[:_DATASETS_SHOWN]
    if len(names) > _DATASETS_SHOWN:
        shown.append(f"and {len(names) - _DATASETS_SHOWN:,} more")
    heading = "Dataset" if len(names) == 1 else "Datasets"
    yield Line(f"{heading}: {'; '.join(shown)}")


def _dataset_text(dataset: DatasetInfo) -> str:
    name = _as_one_line(dataset.name, _LONGEST_NAME)
    version = _as_one_line(dataset.version, _LONGEST_NAME)
    if not version:
        return name
    return f"{name}, version {version}" if name else f"version {version}"


def _as_one_line(text: str | None, limit: int) -> str:
    """Joins the lines of prose, whose breaks only fitted it into its file."""
    return shorten(" ".join((text or "").split()), limit)
