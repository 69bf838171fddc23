"""Compares a redrawn baseline with the one before it, and says what is worse beyond noise."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._suite.gate_settings import GateSettings
from .account import about
from .baseline import WHOLE_CASE, BaselineCase
from .comparison import compare, real_drops
from .matching import KnownCase
from .pairs import Pair
from .result import Difference
from .samples import Pairing

# The run's own test has most of alpha, and its samples are often these very ones.
_SHARE_OF_ALPHA = 0.1


class Redrawn(NamedTuple):
    """A case has this new line, which is of its present inputs and of the present prompt."""

    case: KnownCase
    label: str | None
    old: BaselineCase | None
    new: BaselineCase
    in_any_case: bool = False
    """The label's check overlooks capitals."""


def worse_than_before(lines: Sequence[Redrawn], settings: GateSettings) -> Iterator[Difference]:
    """Yields what a reviewer must accept in new lines: lost guards, and metrics that fell."""
    pairs = []
    for case, label, old, new, in_any_case in lines:
        if old is None or not KnownCase.of_line(old).asks_the_same_as(KnownCase.of_line(new)):
            if new.samples and not new.passes and not new.excused:
                text = f"the baseline takes it as a known failure{_figure(case, new)}"
                yield about(case, "baseline", "added", text, "acceptance")
            continue
        if new.excused and not old.excused and not case.excuse:
            text = "the baseline has it as skipped or marked xfail"
            yield about(case, "baseline", "changed", text, "acceptance")
        if old.samples and new.samples:
            pairing = Pairing(old, new.checks, is_same=True)
            for text in _lost_guards(pairing, new):
                yield about(case, "baseline", "changed", text + _figure(case, new), "acceptance")
            samples = [pairing.lined_up(sample) for sample in new.samples]
            pairs.append(Pair.of(pairing.old, samples, label=label, in_any_case=in_any_case))

    comparison = compare(pairs, settings)
    comparison.blocks_at = _SHARE_OF_ALPHA * settings.alpha
    for drop in real_drops(pairs, comparison, settings):
        text = f"in the new baseline it {drop.reason}"
        yield Difference(
            subject="baseline", fate="changed", name=drop.name, text=text, needs="acceptance"
        )


def _lost_guards(pairing: Pairing, new: BaselineCase) -> Iterator[str]:
    """Says what blocked if it never held, and under the new line no longer would."""
    if WHOLE_CASE in new.guards:
        return
    old = pairing.line
    new_key_of = {then: now for now, then in pairing.old_key_of.items()}
    for guard, record in old.guards.items():
        was = f"{record.passes} of {record.samples}"
        if guard == WHOLE_CASE:
            yield f"it passed {was}, and is no longer expected to pass"
        elif guard in new_key_of and new_key_of[guard] not in new.guards:
            yield f"{old.check_text(guard)} held in {was}, and is no longer expected to hold"


def _figure(case: KnownCase, line: BaselineCase) -> str:
    """Gives a line's passes, unless the case's checks were edited after it was drawn."""
    is_of_these_checks = line.fingerprint == case.fingerprint and (
        line.is_of_version_1 or [c.key for c in line.checks] == [c.key for c in case.checks]
    )
    return f" (passes {line.passes_text})" if is_of_these_checks else ""
