"""What a baseline holds."""

from pydantic import Field

from .._suite.gate_settings import GateSettings
from .._util.formats import Stored

BASELINE_VERSION = 1


class Sample(Stored):
    """A measured sample, as far as the gate looks at it."""

    passed: bool
    metrics: dict[str, int | float]
    recording_ids: list[str]


class BaselineCase(Stored):
    id: str
    fingerprint: str
    excused: bool = False
    """Skipped or marked xfail when the baseline was drawn."""
    answer: str | None = None
    """The start of a typical answer, to show what changed where the recordings are absent."""
    samples: list[Sample] = Field(min_length=1)

    @property
    def passes(self) -> int:
        return sum(sample.passed for sample in self.samples)

    @property
    def record(self) -> str:
        return f"{self.passes} of {len(self.samples)}"


class Baseline(Stored):
    format_version: int
    prompt_hash: str
    gate: GateSettings
    cases: list[BaselineCase]
