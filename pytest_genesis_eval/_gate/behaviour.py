"""Compares how a suite's cases behave with how they did, in a run or in a redrawn baseline."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple, TypeVar
from zlib import crc32

from .baseline import BaselineCase, FreeText
from .case_rules import failures_needed
from .changes import about
from .free_text import broken_text_habits, far_lengths, set_words
from .habits import (
    Habits,
    broken_habits,
    dropped_habits,
    habits_text,
    has_habits,
    paths_of_labels,
    unexplained,
)
from .new_tools import NewTool, new_tools
from .result import ANSWERS, Behaviour, CaseNote, Difference, Level
from .samples import CaseSamples
from .shifts import Both, Shift, find_shifts
from .standard import CaseStandard, Standard
from .traits import KINDS, Departure, Trait, Traits

# Together these are the 2% of false alarms that docs/statistics.md states.
_ALPHA_OF_SHIFTS = 0.006
_ALPHA_OF_NEW_TOOLS = 0.002
_ALPHA_OF_HABITS = 0.01
_ALPHA_OF_A_REDRAWN_BASELINE = 0.002
# A large shift is certain among this many, and more would only take longer.
_MOST_CASES_OF_A_SHIFT = 500
_SHIFTS_TOLD = 4
_EXAMPLES_OF_A_SHIFT = 3
_NOISE_OF_A_SHIFT = 0.7
_HABITS_CONFIRMED = 5
_MOST_SAMPLES_OF_A_HABIT = 30
_SAMPLES_BEFORE_THE_LAST_DRAW = 4

T = TypeVar("T")


class _Shifts(NamedTuple):
    found: list[Shift]
    traits: dict[Trait, bool]
    example: str | None


def _shifts(cases: dict[str, Both], alpha: float) -> _Shifts:
    """Tests the first old and new sample of each case, which stand under its id."""
    if not cases:
        return _Shifts([], {}, None)
    ids, both = list(cases), list(cases.values())
    shifts, traits = find_shifts(both, alpha)
    if not shifts:
        return _Shifts([], {}, None)
    told = shifts[:_SHIFTS_TOLD]

    def clarity(position: int) -> tuple[float, float, int]:
        moves = [shift.moves[position] for shift in told]
        return moves[0], sum(moves), -both[position][0].length

    return _Shifts(shifts, traits, ids[max(range(len(ids)), key=clarity)])


def compare_behaviour(
    standard: Standard, compared: Sequence[CaseSamples]
) -> tuple[Behaviour, dict[str, list[int]]]:
    """Returns what has changed, and the numbers of the samples that would confirm more."""
    lines = {one.case.id: one.line for one in compared if one.line and one.line.first and one.new}
    # The replay of a baseline's own sample is no second draw.
    fresh = [one for one in compared if one.case.id in lines and one.new[0].twin is None]
    tested = _some(fresh, lambda one: one.case.id)
    firsts = {one.case.id: (one.old_traits, one.new_traits[0]) for one in tested}
    shifts = _shifts(firsts, _ALPHA_OF_SHIFTS)
    behaviour = Behaviour(
        compared=len(fresh),
        shifts=[shift.text for shift in shifts.found[:_SHIFTS_TOLD]],
        lacking=sum(1 for one in compared if one.line and not one.line.first),
    )

    alone = [one for one in fresh if not one.is_row and has_habits(lines[one.case.id])]
    label_paths = paths_of_labels(lines.values()) if alone else set()
    words = set_words(lines.values()) if alone else set()
    changed = []
    for one in alone:
        line = lines[one.case.id]
        old, new = Habits.of_line(line, one.old_traits), one.new_traits
        broken = broken_habits(old, Habits.of_samples(new), label_paths)
        if line.free_text:
            broken |= broken_text_habits(line.free_text, new, words)
        if changes := unexplained(broken, shifts.traits):
            changed.append((one, changes, _samples_needed(old, changes, standard)))
    # Only a few are confirmed, so the calls of tools come first.
    changed.sort(key=lambda found: min(KINDS.index(trait.kind) for trait in found[1]))

    doubted = []
    for one, changes, needed in changed:
        note = CaseNote(id=one.case.id, title=one.case.title, text=habits_text(changes))
        if len(one.new) >= needed:
            behaviour.habits.append(note)
            both = one.old_traits, one.new_traits[0]
            behaviour.departures.append(_departure(note.id, both, *next(iter(changes.items()))))
        else:
            behaviour.unconfirmed.append(note)
            doubted.append((one, needed))
    del behaviour.departures[_HABITS_CONFIRMED:]
    _add_examples(behaviour, shifts, firsts)
    told = {*shifts.traits, *(trait for _, changes, _ in changed for trait in changes)}
    _add_new_tools(behaviour, list(new_tools(fresh, lines.values())), told)
    behaviour.example = shifts.example or next((note.id for note in behaviour.habits), None)
    return behaviour, _next_draws(doubted, len(behaviour.habits))


def _departure(id: str, both: Both, trait: Trait, is_gain: bool, shift: bool = False) -> Departure:
    length = int(((both[0].length + 1) * (both[1].length + 1)) ** 0.5) - 1
    return Departure(id=id, trait=trait, is_gain=is_gain, length=length, is_of_suite=shift)


def _add_examples(behaviour: Behaviour, shifts: _Shifts, cases: dict[str, Both]) -> None:
    """Gives each shift a few cases of its own: those that moved most."""
    for shift in shifts.found[:_SHIFTS_TOLD]:
        taken = {one.id for one in behaviour.departures}
        moves = zip(shift.moves, cases, strict=True)
        moved = sorted((-move, id) for move, id in moves if move > 0 and id not in taken)
        behaviour.departures += [
            _departure(id, cases[id], shift.trait, shifts.traits[shift.trait], shift=True)
            for _, id in moved[:_EXAMPLES_OF_A_SHIFT]
            if shift.trait
        ]


def _add_new_tools(behaviour: Behaviour, tools: Sequence[NewTool], told: Collection[Trait]) -> None:
    """Gives each tool a line that has none yet: as a shift, or else as one that may be chance."""
    for tool in tools:
        is_real = tool.chance <= _ALPHA_OF_NEW_TOOLS / len(tools)
        behaviour.new_tools += [tool.name] if is_real else []
        if Trait("tool", tool.name) in told:
            continue
        if is_real:
            behaviour.shifts.insert(0, f"{tool.calls} samples now call {tool.name}; none did.")
        else:
            text = f"at times calls {tool.name}, which no sample of the baseline did"
            case = tool.case.case
            behaviour.unconfirmed.insert(0, CaseNote(id=case.id, title=case.title, text=text))


def _some(cases: Sequence[T], id_of: Callable[[T], str]) -> list[T]:
    """Picks the cases for the test by their ids' hashes, whatever their order and their answers."""
    return sorted(cases, key=lambda one: crc32(id_of(one).encode()))[:_MOST_CASES_OF_A_SHIFT]


def _samples_needed(old: Habits, broken: Iterable[Trait], standard: Standard) -> int:
    """A habit is broken as a check is: by too many samples in a row to be chance."""
    # For each trait that is seen to vary, about one more varies and has looked steady by luck.
    sharing = (standard.baseline_cases or 1) * (1 + len(old.varies) + len(old.kept))
    record = max(map(old.record_of, broken), key=lambda one: one.lead)
    if record.lead <= 0:
        return _MOST_SAMPLES_OF_A_HABIT
    # `failures_needed` gives the cases half of the alpha that it is given.
    return min(failures_needed(*record, sharing, 2 * _ALPHA_OF_HABITS), _MOST_SAMPLES_OF_A_HABIT)


def _next_draws(doubted: Sequence[tuple[CaseSamples, int]], confirmed: int) -> dict[str, list[int]]:
    """Doubles the samples, so that chance costs few calls, and confirms only a few cases."""
    wanted = {}
    for one, needed in doubted[: max(0, _HABITS_CONFIRMED - confirmed)]:
        drawn = len(one.new)
        is_early = drawn < _SAMPLES_BEFORE_THE_LAST_DRAW
        last = min(2 * drawn, needed) if is_early else needed
        wanted[one.case.id] = list(range(drawn + 1, last + 1))
    return wanted


def redrawn_behaviour(redrawn: Sequence[tuple[CaseStandard, BaselineCase]]) -> Iterator[Difference]:
    """Yields how the new lines behave otherwise than those that their cases have."""
    pairs = [
        (case, old, new)
        for case, new in redrawn
        if (old := case.baseline) and old.first and CaseStandard.of_line(new).asks_the_same_as(old)
    ]
    for case, _, new in pairs:
        if new.samples and not new.first:
            text = "the new baseline does not say how it behaves"
            yield about(case, "baseline", "changed", text, "acceptance")

    anew = [(case.id, old, new) for case, old, new in pairs if _is_drawn_anew(old, new)]
    firsts = {
        id: (Traits(old.first or []), Traits(new.first or []))
        for id, old, new in _some(anew, itemgetter(0))
    }
    shifts = _shifts(firsts, _ALPHA_OF_A_REDRAWN_BASELINE)
    for shift in shifts.found:
        yield Difference(
            subject="baseline",
            fate="changed",
            name=ANSWERS,
            text=f"{shift.text} (in the new baseline)",
            needs="acceptance",
            gist=shift.gist,
            # Whoever accepts a shift has not accepted one that is clearly larger.
            level=Level(value=-shift.size, floor=-shift.size - _NOISE_OF_A_SHIFT),
        )

    label_paths = paths_of_labels(old for _, old, _ in pairs)
    for case, old, new in pairs:
        if new.first and not case.is_together and has_habits(old):
            then, now = Habits.of_line(old), Habits.of_line(new)
            broken = broken_habits(then, now, label_paths)
            if old.free_text:
                lengths = new.free_text or FreeText(
                    shortest=now.first.length, longest=now.first.length
                )
                broken |= far_lengths(old.free_text, lengths.shortest, lengths.longest)
            changes = unexplained(broken, shifts.traits)
            gists = [habits_text(changes)] if changes else []
            if dropped := dropped_habits(then, now):
                gists.append(f"is no longer held to its habits in: {', '.join(dropped)}")
            for gist in gists:
                text = f"in the new baseline it {gist}"
                difference = about(case, "baseline", "changed", text, "acceptance")
                yield difference.model_copy(update={"gist": gist})


def _is_drawn_anew(old: BaselineCase, new: BaselineCase) -> bool:
    ids = [[sample.answer_ids for sample in line.samples[:1]] for line in (old, new)]
    return bool(new.first) and (old.first != new.first or ids[0] != ids[1])
