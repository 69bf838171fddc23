"""A baseline holds the accepted samples of every case, which later runs are compared with."""

from pydantic import Field

from .._suite.gate_settings import GateSettings
from .._util.formats import Stored

BASELINE_VERSION = 1


class Sample(Stored):
    """A measured sample is reduced to this: the parts that the gate looks at."""

    passed: bool
    metrics: dict[str, int | float]
    recording_ids: list[str]


class BaselineCase(Stored):
    """One case's entry in the baseline says what was asked and how each sample went."""

    id: str
    fingerprint: str
    excused: bool = False
    """The case was skipped or marked xfail when the baseline was drawn."""
    answer: str | None = None
    """The start of a typical answer, to show what changed where the recordings are absent."""
    samples: list[Sample] = Field(min_length=1)

    @property
    def passes(self) -> int:
        """This many of the case's samples passed."""
        return sum(sample.passed for sample in self.samples)

    @property
    def failures(self) -> int:
        """This many of the case's samples failed."""
        return len(self.samples) - self.passes

    @property
    def pass_share(self) -> float:
        """This share of the case's samples passed."""
        return self.passes / len(self.samples)

    @property
    def passes_text(self) -> str:
        """Messages give the passes in this form: "4 of 5"."""
        return f"{self.passes} of {len(self.samples)}"

    @property
    def is_protected(self) -> bool:
        """The case passed and was not excused, so a branch needs acceptance to let it go."""
        return self.passes > 0 and not self.excused


class Baseline(Stored):
    """A suite's baseline holds its cases, and the prompt and settings they were drawn with."""

    format_version: int
    prompt_hash: str
    gate: GateSettings
    cases: list[BaselineCase]


def cases_by_id(baseline: Baseline | None) -> dict[str, BaselineCase]:
    """Returns a baseline's cases by their ids, and no cases where there is no baseline."""
    if baseline is None:
        return {}
    return {case.id: case for case in baseline.cases}
