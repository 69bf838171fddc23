"""Finds what one case did in every sample of its baseline, or in none, and now does otherwise."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from .._records.record import Record
from .baseline import BaselineCase, KeptHabit, TrackRecord
from .free_text import free_text_of
from .samples import CaseSamples
from .shifts import differing
from .steps import steps_of
from .traits import Trait, Traits, phrase, place_of, worth_telling

_FEWEST_SAMPLES = 5
_LINES_LOOKED_AT = 200
_CHANGES_TOLD = 3
# A date or a decimal number is no label.
_ONE_WORD = re.compile(r"[^\W\d][\w./-]*|-?\d+")


@dataclass(frozen=True)
class Habits:
    """Says what some samples of a case have in common."""

    first: Traits
    varies: Set[str]
    """Only some of the samples have these traits. In all others, they are like the first."""
    samples: int
    kept: Mapping[Trait, KeptHabit] = field(default_factory=dict)
    """These are as an earlier baseline had them, whatever the samples say."""

    @classmethod
    def of_line(cls, line: BaselineCase, first: Traits | None = None) -> "Habits":
        """Reads them from a line that has its first sample, whose traits may be at hand."""
        kept = {Trait._make(habit.trait): habit for habit in line.habits}
        varies = set(line.varies).difference(map(str, kept))
        return cls(first or Traits(line.first or []), varies, len(line.samples), kept)

    @classmethod
    def of_samples(cls, samples: Sequence[Traits]) -> "Habits":
        """Finds them in one sample or more."""
        first, *others = samples
        varying = {trait for other in others for trait in first.shape ^ other.shape}
        varies = {str(trait) for trait in varying if trait.kind != "value" or _is_word(trait)}
        return cls(first, varies, len(samples))

    @property
    def expected(self) -> set[Trait]:
        """A sample is to have these traits and no others, apart from those that vary."""
        present = {trait for trait, habit in self.kept.items() if habit.is_present}
        return (self.first.shape - self.kept.keys()) | present

    def record_of(self, trait: Trait) -> TrackRecord:
        """Says how often a habit has held."""
        habit = self.kept.get(trait)
        return habit.held if habit else TrackRecord(self.samples, self.samples)


def habits_to_keep(samples: CaseSamples) -> list[KeptHabit]:
    """Returns the old line's habits that held in only some of a new line's samples."""
    if not (samples.line and samples.line.first and has_habits(samples.line)):
        return []
    old = Habits.of_line(samples.line)
    expected = old.expected
    shapes = [(Traits(one.steps).shape, one.twin is None) for one in samples.new]
    kept = []
    for trait in sorted({trait for shape, _ in shapes for trait in shape ^ expected}):
        is_habit = trait.kind != "value" or (_is_word(trait) and trait in expected)
        is_habit &= trait.kind != "result"  # It may only have been out of sight.
        holds = [((trait in shape) == (trait in expected), is_fresh) for shape, is_fresh in shapes]
        if is_habit and str(trait) not in old.varies and any(held for held, _ in holds):
            fresh = [held for held, is_fresh in holds if is_fresh]
            passes, count = old.record_of(trait)
            record = TrackRecord(passes + sum(fresh), count + len(fresh))
            kept.append(KeptHabit(trait=trait, is_present=trait in expected, held=record))
    return kept


def has_habits(line: BaselineCase) -> bool:
    """Says whether a line has enough samples for what they share to be more than chance."""
    return len(line.samples) >= _FEWEST_SAMPLES


def dropped_habits(old: Habits, new: Habits) -> list[str]:
    """Names the habits that a new line lets vary. An update does not, since it keeps them."""
    values = {str(trait) for trait in old.expected if _is_word(trait)}
    free = ("value ", "result ")
    return sorted(n for n in new.varies - old.varies if n in values or not n.startswith(free))


def samples_to_keep(records: Sequence[Record]) -> dict[str, Any]:
    """Returns the fields in which a new line says how its samples behaved."""
    samples = [steps_of(record) for record in records]
    kinds = [
        (record.passed, *(call.name for step in steps for call in step.calls))
        for record, steps in zip(records, samples, strict=True)
    ]
    # A case that ever passes is shown passing, since that is what a later failure departs from.
    usual, _ = Counter([kind for kind in kinds if kind[0]] or kinds).most_common(1)[0]
    typical = samples[kinds.index(usual)] if kinds[0] != usual else None
    varies = sorted(Habits.of_samples([Traits(steps) for steps in samples]).varies)
    return {
        "first": samples[0],
        "typical": typical,
        "varies": varies,
        "free_text": free_text_of(samples),
    }


def _is_word(trait: Trait) -> bool:
    return trait.kind == "value" and _ONE_WORD.fullmatch(trait.detail) is not None


def paths_of_labels(lines: Iterable[BaselineCase]) -> set[str]:
    """Returns the places at which most of a suite's answers have one word, as a classifier's do.

    Elsewhere one word is as likely a free choice, which any rewording may change.
    """
    firsts = [Traits(line.first or []) for line in islice(lines, _LINES_LOOKED_AT)]
    counts: Counter[str] = Counter()
    for first in firsts:
        counts.update({trait.name for trait in first.shape if _is_word(trait)})
    return {path for path, count in counts.items() if 2 * count > len(firsts)}


def broken_habits(old: Habits, new: Habits, label_paths: Collection[str]) -> dict[Trait, bool]:
    """Returns the traits that all samples of one side have and none of the other, True if new."""
    now = new.expected
    broken = {
        trait: trait in now
        for trait in sorted(differing(old.expected, now, old.first, new.first))
        if str(trait) not in old.varies
        and str(trait) not in new.varies
        and (trait.kind != "value" or (trait.name in label_paths and _is_word(trait)))
    }
    # A new value is news only in the place of a steady one.
    lost = {place_of(trait) for trait, is_gain in broken.items() if not is_gain}
    return {one: up for one, up in broken.items() if one.kind != "value" or place_of(one) in lost}


def unexplained(broken: dict[Trait, bool], shifted: dict[Trait, bool]) -> dict[Trait, bool]:
    """Leaves out what a shift of the whole suite has said already."""
    said = {place_of(trait) for trait, is_gain in broken.items() if shifted.get(trait) == is_gain}
    # Words go with any change of length, script or form.
    hides_words = any(one.kind in ("length", "script", "form") for one in (*shifted, *broken))
    return {
        trait: is_gain
        for trait, is_gain in worth_telling(broken).items()
        if place_of(trait) not in said and not (hides_words and trait.kind == "word")
    }


def habits_text(changes: dict[Trait, bool]) -> str:
    """Says what a case now does otherwise, as in "no longer calls get_order"."""
    phrases = [phrase(trait, is_gain=is_gain, of_one=True) for trait, is_gain in changes.items()]
    if len(phrases) > _CHANGES_TOLD:
        phrases[_CHANGES_TOLD:] = [f"and {len(phrases) - _CHANGES_TOLD} more"]
    return ", ".join(phrases)
