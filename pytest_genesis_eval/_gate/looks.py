"""The suite test, which looks again with more samples while a drop is in doubt.

It is a pure function of the samples so far, so that a simulation drives the code that runs use.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .._records.metrics import PASS_RATE
from .._suite.gate_settings import GateSettings
from .baseline import Sample
from .comparison import compare, shapes_of, tested_changes
from .pairs import Pair
from .power import could_miss
from .result import Comparison

_SAMPLES_AT_LOOKS = (2, 3, 5, 10)


class _Bounds(NamedTuple):
    """A look before the last ends the test at these p-values."""

    share_of_alpha: float
    """It blocks at a p-value of at most this share of alpha."""
    fine_above: float


# docs/statistics.md gives the error rates that were measured with these.
_BOUNDS = (
    _Bounds(0.02, 0.24),
    _Bounds(0.04, 0.10),
    _Bounds(0.06, 0.05),
    _Bounds(0.16, 0.02),
    _Bounds(0.04, 0.02),
)
_SUITES_SHARE_OF_ALPHA = 0.5
# The looks see nearly the same samples, so together they block less often than their shares add to.
_LEAST_SHARE_OF_THE_LAST_LOOK = 0.4


@dataclass(frozen=True)
class Series:
    """Holds one case's old samples, and its new ones in the order of their numbers."""

    old: list[Sample]
    new: list[Sample]
    first: int
    """This many of the new ones are the run's own samples. The rest were drawn later."""
    is_same: bool = True
    label: str | None = None
    in_any_case: bool = False
    """The label's check overlooks capitals."""

    def pair(self, samples: int = 0) -> Pair:
        """Pairs the old samples with the run's own, or with so many if that is more."""
        new = self.new[: max(samples, self.first)]
        return Pair.of(
            self.old, new, is_same=self.is_same, label=self.label, in_any_case=self.in_any_case
        )

    @property
    def is_fresh(self) -> bool:
        """Its samples differ from the baseline's by chance, so that more of them say more."""
        return bool(self.pair().fresh)


class Finding(NamedTuple):
    """The suite test has come this far."""

    pairs: list[Pair]
    comparison: Comparison
    """If no more samples come, this stands: its `blocks_at` has all of the alpha that is left."""
    wants: int | None
    """It is in doubt, and asks for this many samples of every fresh case."""


def _schedule(first: int, most: int) -> list[int]:
    later = [samples for samples in _SAMPLES_AT_LOOKS if first < samples < most]
    return [first, *later, most] if most > first else [first]


def _least_p(comparison: Comparison) -> float:
    """Returns the least p-value of anything that fell."""
    fallen = [change.p or 0 for _, change in tested_changes(comparison) if change.change < 0]
    return min(fallen, default=1)


def _is_in_doubt(comparison: Comparison, fine_above: float) -> bool:
    # The plain test raises doubt at half the bound, since the weighted one raises its own. In a
    # classifier it keeps the whole bound: the weighted test cannot see one label among many.
    bound = fine_above if comparison.labels else fine_above / 2
    if _least_p(comparison) <= max(bound, comparison.blocks_at or 0):
        return True
    if comparison.weighted_p is None or comparison.metrics[PASS_RATE.name].change >= 0:
        return False
    return comparison.weighted_p <= fine_above


def run_suite_test(all_series: Sequence[Series], settings: GateSettings) -> Finding:
    """Takes one look after another, until one settles it or the samples so far run out."""
    fresh = [series for series in all_series if series.is_fresh]
    replayed = [series.pair() for series in all_series if not series.is_fresh]
    at_hand = min((len(series.new) for series in fresh), default=0)
    schedule = _schedule(min((series.first for series in fresh), default=1), settings.max_samples)

    alpha = settings.alpha
    spent = 0.0
    for position, samples in enumerate(schedule):
        pairs = replayed + [series.pair(samples) for series in fresh]
        comparison = compare(pairs, settings)
        comparison.samples = samples
        share_left = max(_SUITES_SHARE_OF_ALPHA - spent, _LEAST_SHARE_OF_THE_LAST_LOOK)
        comparison.blocks_at = round(share_left * alpha, 9)
        if samples == schedule[-1]:
            break

        bounds = _BOUNDS[position]
        fine_above = max(bounds.fine_above, comparison.blocks_at)
        if _least_p(comparison) <= bounds.share_of_alpha * alpha:
            comparison.blocks_at = round(bounds.share_of_alpha * alpha, 9)
            break
        if not _is_in_doubt(comparison, fine_above):
            comparison.could_miss = _could_miss(pairs, fine_above, settings)
            break
        next_samples = schedule[position + 1]
        if at_hand < next_samples:
            return Finding(pairs, comparison, wants=next_samples)
        spent += bounds.share_of_alpha
    return Finding(pairs, comparison, wants=None)


def _could_miss(pairs: Sequence[Pair], fine_above: float, settings: GateSettings) -> float | None:
    """A drop is missed if it raises no doubt at this look, or if the last would not prove it."""
    unnoticed = could_miss(shapes_of(pairs), fine_above)
    last_blocks_at = _LEAST_SHARE_OF_THE_LAST_LOOK * settings.alpha
    unproven = could_miss(shapes_of(pairs, settings.max_samples), last_blocks_at)
    if unnoticed is None or unproven is None:
        return None
    return max(unnoticed, unproven)
