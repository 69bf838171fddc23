"""Decides whether any case notices that one instruction is left out."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from .._trials.sampling import Outcome, Unmeasurable
from .._util.background import together

CONTROL_SAMPLES = 5
_LEAST_CONTROL_PASSES = 4
_LARGEST_BATCH = 16

DrawWithout = Callable[[str, int], Awaitable[Outcome]]
"""This gives the sample of this number of the case with this id, without the instruction."""


@dataclass(frozen=True)
class Control:
    """One case does this under the whole prompt, today."""

    case_id: str
    guards: dict[str, int]
    """These guards still hold reliably, and break at so many failures in a row."""
    steady_answer: str | None
    """Every sample gave this answer. It is None if they differed."""

    @classmethod
    def of(cls, case_id: str, guards: dict[str, int], outcomes: Sequence[Outcome]) -> "Control":
        """Keeps the guards that these samples bear out, so that drift passes for no break."""
        reliable = {
            guard: failures
            for guard, failures in guards.items()
            if sum(guard in outcome.held for outcome in outcomes) >= _LEAST_CONTROL_PASSES
        }
        answers = {outcome.answer for outcome in outcomes}
        return cls(case_id, reliable, answers.pop() if len(answers) == 1 else None)


@dataclass
class Effect:
    """Leaving out one instruction had this effect."""

    guarded_by: str | None = None
    """This case broke. The cases after it were not asked."""
    failures: int = 0
    changed: str | None = None
    """This case's steady answer was replaced by others."""
    same_answers: int = 0
    """This many cases gave their steady answer."""
    has_wavered: bool = False
    """Some case gave its steady answer in one sample, and not in another."""
    errors: list[str] = field(default_factory=list)


async def effect_of_leaving_out(controls: Sequence[Control], draw: DrawWithout) -> Effect:
    """Asks the cases in order, in batches that grow, until one confirms a break."""
    effect = Effect()
    waiting = list(controls)
    size = 1
    while waiting:
        batch, waiting = waiting[:size], waiting[size:]
        size = min(2 * size, _LARGEST_BATCH)
        firsts = await together(_first_sample(control, draw, effect) for control in batch)
        for control, first in zip(batch, firsts, strict=True):
            if first is None:
                continue
            try:
                await _follow_up(control, first, draw, effect)
            except Unmeasurable as error:
                effect.errors.append(f"{control.case_id}: {error}")
            if effect.guarded_by is not None:
                return effect
    return effect


async def _first_sample(control: Control, draw: DrawWithout, effect: Effect) -> Outcome | None:
    try:
        return await draw(control.case_id, 1)
    except Unmeasurable as error:
        effect.errors.append(f"{control.case_id}: {error}")
        return None


async def _follow_up(control: Control, first: Outcome, draw: DrawWithout, effect: Effect) -> None:
    """Redraws a case for as long as a guard has only failed, as the gate does."""
    outcomes = [first]
    failing = {guard: needed for guard, needed in control.guards.items() if guard not in first.held}
    while failing:
        if len(outcomes) >= min(failing.values()):
            effect.guarded_by = control.case_id
            effect.failures = len(outcomes)
            return
        outcomes.append(await draw(control.case_id, len(outcomes) + 1))
        held = outcomes[-1].held
        failing = {guard: needed for guard, needed in failing.items() if guard not in held}

    if control.steady_answer is None or effect.changed is not None:
        return
    # A steady answer is like a guard: chance seldom keeps it away so many times in a row.
    while all(outcome.answer != control.steady_answer for outcome in outcomes):
        if len(outcomes) >= max(control.guards.values()):
            effect.changed = control.case_id
            return
        outcomes.append(await draw(control.case_id, len(outcomes) + 1))
    if len(outcomes) == 1:
        effect.same_answers += 1
    else:
        effect.has_wavered = True
