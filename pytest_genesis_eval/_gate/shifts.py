"""Finds the traits that have shifted across a suite. docs/statistics.md gives the method."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import exp, log
from statistics import fmean
from typing import NamedTuple

from .traits import LONGER, SHORTER, Trait, Traits, phrase, worth_telling

_LARGE_SHARE = 0.3
_LARGE_SHARE_OF_A_TOOL = 0.1  # A call does something, so fewer of them matter.
_LARGE_RATIO = 1.3
_LARGE_NUMBER_OF_CHARACTERS = 10
_LARGEST_MOVE = 3
_WORDS_TOLD = 3
_SHORTEST_WORD_TOLD = 5
_LENGTH = "length"
_STEPS = "steps"

Both = tuple[Traits, Traits]
"""Holds a case's old sample and its new one. Each must be a fair draw."""


class Shift(NamedTuple):
    """The answers changed in this way."""

    text: str
    gist: str
    """This says the same without the figures, which vary by chance."""
    moves: Sequence[float]
    """Each case moved this far in the shift's direction."""
    size: float
    """It is so many times as large as the least shift that is told."""
    trait: Trait | None = None
    """This was gained or lost. The number of steps is no trait."""


def find_shifts(cases: Sequence[Both], alpha: float) -> tuple[list[Shift], dict[Trait, bool]]:
    """Returns the few shifts that explain the rest, and every trait that shifted, True if up."""
    moves = _moves_of_traits(cases)
    lengths = [log((new.length + 1) / (old.length + 1)) for old, new in cases]
    steps = [log(new.steps / old.steps) for old, new in cases]
    large: set[Trait | str] = {
        trait for trait, column in moves.items() if abs(fmean(column)) >= _large_share(trait)
    }
    characters = fmean(new.length - old.length for old, new in cases)
    if _size(lengths) >= 1 and abs(characters) >= _LARGE_NUMBER_OF_CHARACTERS:
        large.add(_LENGTH)
    if _size(steps) >= 1:
        large.add(_STEPS)
    if not large:
        return [], {}

    from .permutation import chances_of_shifts

    columns: dict[Trait | str, list[float]] = {_LENGTH: _capped(lengths), _STEPS: _capped(steps)}
    columns.update(moves.items())
    # Words are many and noisy, so they have half of alpha and cannot drown the rest.
    of_words: list[Trait | str] = [
        one for one in columns if isinstance(one, Trait) and one.kind == "word"
    ]
    others = [one for one in columns if not isinstance(one, Trait) or one.kind != "word"]
    real = set()
    for names in (of_words, others) if of_words else (others,):
        chances = chances_of_shifts([columns[name] for name in names], alpha / 2)
        real |= {name for name, p in zip(names, chances, strict=True) if p <= alpha / 2} & large

    traits = sorted((one for one in moves if one in real), key=lambda one: -abs(sum(moves[one])))
    shifted = {trait: sum(moves[trait]) > 0 for trait in traits}
    told = worth_telling(shifted)
    words = [one for one in told if one.kind == "word" and not _follows_the_length(one, cases)]
    of_calls = ("tool", "argument", "result")
    shifts = [_of_trait(one, moves[one], cases) for one in told if one.kind in of_calls]
    if _STEPS in real and not shifts:
        shifts.append(_of_steps(steps, cases))
    shifts += [_of_trait(one, moves[one], cases) for one in told if one.kind in ("form", "script")]
    if _LENGTH in real:
        shifts.append(_of_length(lengths))
        shifted[LONGER if sum(lengths) > 0 else SHORTER] = True
    of_content = ("key", "type", "value", "mark")
    shifts += [_of_trait(one, moves[one], cases) for one in told if one.kind in of_content]
    return [*shifts, *_of_words(words, moves, cases)], shifted


def _large_share(trait: Trait) -> float:
    return _LARGE_SHARE_OF_A_TOOL if trait.kind == "tool" else _LARGE_SHARE


def _size(log_ratios: Sequence[float]) -> float:
    return abs(fmean(log_ratios)) / log(_LARGE_RATIO)


def _capped(log_ratios: Sequence[float]) -> list[float]:
    """Lets no case move further than a trait can, so that one runaway answer proves nothing."""
    return [max(-1, min(1, ratio / log(_LARGEST_MOVE))) for ratio in log_ratios]


def _moves_of_traits(cases: Sequence[Both]) -> dict[Trait, list[float]]:
    """Returns each case's gain, loss or neither, for the traits that moved in enough cases.

    That choice does not look at which side is the old one, so it leaves the test exact.
    """
    differences = [differing(old.all, new.all, old, new) for old, new in cases]
    counts = Counter(trait for traits in differences for trait in traits)
    return {
        trait: [
            0 if trait not in traits else 1 if trait in new.all else -1
            for traits, (_, new) in zip(differences, cases, strict=True)
        ]
        for trait in sorted(t for t, n in counts.items() if n >= _large_share(t) * len(cases))
    }


def differing(ones: set[Trait], others: set[Trait], *samples: Traits) -> set[Trait]:
    """Returns the traits that only one side has. Of a cut sample, only the tools are known."""
    if any(sample.is_cut for sample in samples):
        return {trait for trait in ones ^ others if trait.kind == "tool"}
    return {
        trait
        for trait in ones ^ others
        if trait.kind != "result"
        or all(sample.results.shows(trait.name, trait.detail) for sample in samples)
    }


def _follows_the_length(word: Trait, cases: Sequence[Both]) -> bool:
    """Says whether a word's shift is no longer large once the answers' lengths are allowed for."""
    unexplained = 0.0
    for old, new in cases:
        shorter, longer = sorted((old, new), key=lambda sample: sample.length)
        kept = (shorter.length + 1) / (longer.length + 1)
        # Were the longer answer thinned at random to the other's length, it would keep it so often.
        expected = 1 - (1 - kept) ** longer.word_counts[word.name]
        surprise = (word in shorter.all) - expected
        unexplained += surprise if shorter is new else -surprise
    return abs(unexplained) < _LARGE_SHARE * len(cases)


def _towards_the_shift(moves: Sequence[float]) -> list[float]:
    return list(moves) if sum(moves) > 0 else [-move for move in moves]


def _of_trait(trait: Trait, moves: Sequence[float], cases: Sequence[Both]) -> Shift:
    is_gain = sum(moves) > 0
    gist = phrase(trait, is_gain=is_gain, of_one=False)
    size = abs(fmean(moves)) / _large_share(trait)
    if not is_gain:
        text = f"{moves.count(-1):,} of {len(cases):,} answers {gist}."
        return Shift(text, gist, _towards_the_shift(moves), size, trait)
    then = sum(trait in old.all for old, _ in cases)
    now = sum(trait in new.all for _, new in cases)
    verb = "did" if trait.kind not in ("form", "script") else "were" if then > 1 else "was"
    before = f"{then:,}" if then else "none"
    text = f"{now:,} of {len(cases):,} answers {gist}; {before} {verb}."
    return Shift(text, gist, moves, size, trait)


def _of_length(log_ratios: Sequence[float]) -> Shift:
    ratio = exp(fmean(log_ratios))
    if ratio < 1:
        amount = f"{min(1 - ratio, 0.99):.0%} shorter"
    else:
        amount = f"{ratio - 1:.0%} longer" if ratio < 2 else f"{ratio:.1f} times as long"
    gist = "are shorter" if ratio < 1 else "are longer"
    moves, trait = _towards_the_shift(_capped(log_ratios)), SHORTER if ratio < 1 else LONGER
    return Shift(f"Answers are {amount}.", gist, moves, _size(log_ratios), trait)


def _of_steps(log_ratios: Sequence[float], cases: Sequence[Both]) -> Shift:
    then = fmean(old.steps for old, _ in cases)
    now = fmean(new.steps for _, new in cases)
    gist = "take more steps" if sum(log_ratios) > 0 else "take fewer steps"
    text = f"Answers take {now:.1f} steps; they took {then:.1f}."
    return Shift(text, gist, _towards_the_shift(log_ratios), _size(log_ratios))


def _of_words(
    words: Sequence[Trait], moves: dict[Trait, list[float]], cases: Sequence[Both]
) -> Iterator[Shift]:
    """Tells of the word that rose most and of the one that fell most, and names their like."""
    for is_gain in (True, False):
        alike = [word for word in words if (sum(moves[word]) > 0) == is_gain]
        # Of words that moved equally, a long one says more than "a" or "to".
        alike.sort(key=lambda word: (-round(abs(fmean(moves[word])), 1), -len(word.name)))
        if alike:
            shift = _of_trait(alike[0], moves[alike[0]], cases)
            telling = [word for word in alike[1:] if len(word.name) >= _SHORTEST_WORD_TOLD]
            others = ", ".join(f'"{word.name}"' for word in telling[: _WORDS_TOLD - 1])
            yield shift._replace(text=f"{shift.text} Likewise {others}.") if others else shift
