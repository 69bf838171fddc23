"""Finds a guard that has not stopped holding, but now fails about every second time."""

from collections.abc import Sequence
from math import comb
from typing import Literal

from .baseline import TrackRecord

Draw = Literal["again", "old-prompt"]
"""A rule wants one more sample: of the case as it is, or under the baseline's prompt."""

# docs/statistics.md gives the error rates that were measured with these.
_MOST_DRAWS = 20
_SETTLES_FOR_A_TENTH = 0.5
_SETTLES_FOR_A_HALF = 20
_MOST_DRAWS_OF_EACH_PROMPT = 40
_WORTH_ASKING_AT = 0.005
_WORTH_CONFIRMING_AT = 0.02


def odds_of_a_half(held: Sequence[bool]) -> float:
    """Says how much likelier these outcomes are if half of all samples fail, than if a tenth do."""
    passes = sum(held)
    return float((0.5 / 0.1) ** (len(held) - passes) * (0.5 / 0.9) ** passes)


def chance_of_the_gap(worse: TrackRecord, better: TrackRecord) -> float:
    """Returns the chance that luck alone gives `worse` so few of the passes: Fisher's test."""
    passes = better.passes + worse.passes
    ways = sum(
        comb(worse.samples, few) * comb(better.samples, passes - few)
        for few in range(worse.passes + 1)
    )
    return ways / comb(better.samples + worse.samples, passes)


def half_broken(
    held: Sequence[bool],
    held_under_old_prompt: Sequence[bool] | None,
    record: TrackRecord,
    alpha: float,
    cases: int,
) -> TrackRecord | Draw | None:
    """Returns the record that a guard has fallen from, or what to draw, or None if it stands.

    Where the old prompt cannot be asked, the baseline's `record` takes the place of its samples.
    Each of a suite's `cases` is another chance to be unlucky, so they share `alpha`.
    """
    if all(held) or odds_of_a_half(held) <= _SETTLES_FOR_A_TENTH:
        return None
    if len(held) < _MOST_DRAWS:
        return "again"
    if odds_of_a_half(held) < _SETTLES_FOR_A_HALF:
        return None

    now = TrackRecord(sum(held), len(held))
    if held_under_old_prompt is None:
        blocks_at = min(alpha / 2, 2 * alpha / cases)
        return record if chance_of_the_gap(now, record) <= blocks_at else None
    then = TrackRecord(sum(held_under_old_prompt), len(held_under_old_prompt))
    chance = chance_of_the_gap(now, then)
    if chance <= alpha / 10 / cases:
        return then
    if then.samples < _MOST_DRAWS:
        at_best = TrackRecord(then.passes + _MOST_DRAWS - then.samples, _MOST_DRAWS)
        return "old-prompt" if chance_of_the_gap(now, at_best) <= _WORTH_ASKING_AT else None
    if then.samples >= _MOST_DRAWS_OF_EACH_PROMPT or chance > _WORTH_CONFIRMING_AT:
        return None
    return "again" if now.samples <= then.samples else "old-prompt"
