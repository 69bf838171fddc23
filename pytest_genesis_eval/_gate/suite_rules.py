"""The suite test, which goes on to a stage with more samples for as long as a drop is in doubt."""

from collections.abc import Sequence
from statistics import median_low, variance

from .._records.metrics import PASS_RATE
from .._suite.gate_settings import GateSettings
from .comparison import compare, tested_changes
from .pairs import Pair
from .power import could_miss
from .result import Comparison
from .samples import CaseSamples

_SAMPLES_AT_STAGES = (2, 3, 5, 10)
# A stage before the last blocks at a p-value of at most its share of alpha, and passes above its
# bound. docs/statistics.md gives the error rates that were measured with these.
_SHARES_OF_ALPHA = (0.02, 0.04, 0.06, 0.16, 0.04)
_FINE_ABOVE = (0.24, 0.10, 0.05, 0.02, 0.02)
_MOST_SAMPLES_OF_A_ROW = 5
_LEAST_SHARE_OF_NOISE = 0.25
_SUITES_SHARE_OF_ALPHA = 0.5
# The stages see nearly the same samples, so together they block less than their shares add to.
_LEAST_SHARE_OF_THE_LAST_STAGE = 0.4


def run_suite_test(
    cases: Sequence[CaseSamples], settings: GateSettings
) -> tuple[list[Pair], Comparison, int | None]:
    """Tests cases of one kind stage by stage, until one settles it or the samples run out.

    It returns that stage's pairs and comparison, and how many samples of every fresh case it wants
    if it is still in doubt. Should none come, the comparison stands: it has all the alpha left.
    """
    fresh = [case for case in cases if case.is_fresh]
    replayed = [case.pair() for case in cases if not case.is_fresh]
    at_hand = min((len(case.new) for case in fresh), default=0)
    first = median_low([case.first for case in fresh] or [1])
    most = settings.max_samples
    if fresh and fresh[0].is_row:
        most = min(most, _MOST_SAMPLES_OF_A_ROW) if _is_noisy(fresh) else first
    stages = _stages(first, most)

    alpha = settings.alpha
    spent = 0.0
    for position, samples in enumerate(stages):
        pairs = replayed + [case.pair(samples if position else 0) for case in fresh]
        comparison = compare(pairs, settings)
        comparison.samples = samples
        share_left = max(_SUITES_SHARE_OF_ALPHA - spent, _LEAST_SHARE_OF_THE_LAST_STAGE)
        comparison.blocks_at = round(share_left * alpha, 9)
        if samples == stages[-1]:
            break

        share = _SHARES_OF_ALPHA[position]
        fine_above = max(_FINE_ABOVE[position], comparison.blocks_at)
        if _least_p(comparison) <= share * alpha:
            comparison.blocks_at = round(share * alpha, 9)
            break
        if not _is_in_doubt(comparison, fine_above):
            comparison.could_miss = _could_miss(pairs, fine_above, settings)
            break
        if at_hand < stages[position + 1]:
            return pairs, comparison, stages[position + 1]
        spent += share
    return pairs, comparison, None


def _is_noisy(rows: Sequence[CaseSamples]) -> bool:
    """Says whether the model's own noise, and not the prompts, makes much of the rows' movement.

    Only then would more samples help. It does not look at which way the rows moved.
    """
    noise = 0.0
    for row in rows:
        passes = [sample.passed for sample in row.old]
        if any(passes) and not all(passes):
            noise += variance(passes) / row.first
    movement = sum(row.pair().gain ** 2 for row in rows)
    return noise > _LEAST_SHARE_OF_NOISE * movement


def _stages(first: int, most: int) -> list[int]:
    later = [samples for samples in _SAMPLES_AT_STAGES if first < samples < most]
    return [first, *later, most] if most > first else [first]


def _least_p(comparison: Comparison) -> float:
    """Returns the least p-value of anything that fell."""
    fallen = [change.p or 0 for _, change in tested_changes(comparison) if change.change < 0]
    return min(fallen, default=1)


def _is_in_doubt(comparison: Comparison, fine_above: float) -> bool:
    # The plain test raises doubt at half the bound, since the weighted one raises its own. In a
    # classifier it keeps the whole bound: the weighted test cannot see one label among many.
    bound = fine_above if comparison.labels or comparison.is_of_rows else fine_above / 2
    if _least_p(comparison) <= max(bound, comparison.blocks_at or 0):
        return True
    if (
        comparison.is_of_rows
        or comparison.weighted_p is None
        or comparison.metrics[PASS_RATE.name].change >= 0
    ):
        return False
    return comparison.weighted_p <= fine_above


def _could_miss(pairs: Sequence[Pair], fine_above: float, settings: GateSettings) -> float | None:
    """A drop is missed if it raises no doubt at this stage, or if the last would not prove it."""
    unnoticed = could_miss(pairs, fine_above)
    last_blocks_at = _LEAST_SHARE_OF_THE_LAST_STAGE * settings.alpha
    unproven = could_miss(pairs, last_blocks_at, settings.max_samples)
    if unnoticed is None or unproven is None:
        return None
    return max(unnoticed, unproven)
