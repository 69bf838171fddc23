"""Splits the difference between two versions of a prompt file into its smallest edits."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, zip_longest
from pathlib import Path

from rapidfuzz import fuzz, process
from rapidfuzz.distance import Indel

from .._trials.prompt_files import Piece, json_pieces, template_pieces
from .._util.files import lines_of

_LEAST_LIKENESS = 60
"""Two pieces that are this alike, out of 100, are taken for versions of each other."""


@dataclass(frozen=True, eq=False)
class Edit:
    """At this line of a file, `new` stands where `old` stood. Either may be empty."""

    path: Path
    line: int
    old: str
    new: str

    @property
    def first_changed_line(self) -> int:
        """The edit's first lines may be as they were, and this one is not."""
        old = [line.strip() for line in lines_of(self.old)]
        new = [line.strip() for line in lines_of(self.new)]
        for position, (before, now) in enumerate(zip(old, new, strict=False)):
            if before != now:
                return self.line + position
        blank_lines = next((position for position, line in enumerate(new) if line), 0)
        return self.line + blank_lines

    @property
    def diff(self) -> str:
        """These are its lines, each after `-`, `+` or a space, as in a patch."""
        old = [line.rstrip("\n") for line in lines_of(self.old)]
        new = [line.rstrip("\n") for line in lines_of(self.new)]
        lines = []
        for kind, old_from, old_to, new_from, new_to in SequenceMatcher(
            None, old, new
        ).get_opcodes():
            if kind == "equal":
                lines += [f" {line}" for line in new[new_from:new_to]]
            else:
                lines += [f"-{line}" for line in old[old_from:old_to]]
                lines += [f"+{line}" for line in new[new_from:new_to]]
        return "\n".join(lines)


class EditedFile:
    """Holds a file's edits, and gives its text with any of them undone."""

    def __init__(self, path: Path, old: str, new: str, *, is_json: bool = False) -> None:
        self.path = path
        self._old = old
        self._is_json = is_json
        self._stretches: list[Edit] = []
        """These make up the whole file, in order. An unchanged one has the same `old` and `new`."""
        self.edits: list[Edit] = []
        self._split(self._pieces(old), self._pieces(new))

    def text(self, undone: Collection[Edit]) -> str:
        """Returns the new text, with the old one in the place of each of these edits."""
        if all(edit in undone for edit in self.edits):
            return self._old  # To the byte, so that its hash is the one in its baseline.
        texts = [one.old if one in undone else one.new for one in self._stretches]
        if self._is_json:
            return f"[{','.join(text for text in texts if text)}]"
        return "".join(texts)

    def _pieces(self, source: str) -> list[Piece]:
        if self._is_json:
            return json_pieces(source)
        if source and not source.endswith("\n"):
            source += "\n"  # Jinja drops one final newline, so this changes no prompt.
        return template_pieces(source)

    def _meaning(self, piece: Piece) -> str:
        """Returns what is compared of a piece. The layout of JSON never reaches the model."""
        return json.dumps(json.loads(f"[{piece.text}]")) if self._is_json else piece.text

    def _split(self, olds: list[Piece], news: list[Piece]) -> None:
        numbers: dict[object, int] = {}

        def number_of(piece: Piece) -> int:
            # A blank line equals every other, so it would align paragraphs that are unrelated.
            meaning = self._meaning(piece) if piece.text.strip() else object()
            return numbers.setdefault(meaning, len(numbers))

        operations = Indel.opcodes(list(map(number_of, olds)), list(map(number_of, news)))
        old_at = new_at = 0
        for same in operations.as_matching_blocks():
            self._add_gap(olds[old_at : same.a], news, new_at, same.b)
            old_at, new_at = same.a + same.size, same.b + same.size
            self._stretches += [
                Edit(self.path, one.line, one.text, one.text) for one in news[same.b : new_at]
            ]

    def _add_gap(self, olds: list[Piece], news: list[Piece], start: int, end: int) -> None:
        """Adds the edits that make `news[start:end]` of the `olds`."""
        last_line = news[-1].line if news else 1
        next_new = start
        stretches = []
        for old, new in _paired(olds, news[start:end]):
            # What was deleted is marked at the line that follows it.
            line = news[next_new].line if next_new < len(news) else last_line
            stretches.append(
                Edit(self.path, line, old.text if old else "", new.text if new else "")
            )
            if new:
                next_new += 1
        for is_edited, run in groupby(stretches, key=lambda one: one.old != one.new):
            if is_edited:
                edits = _with_blank_lines_joined(list(run))
                self.edits += edits
                self._stretches += edits
            else:
                self._stretches += run


def _paired(
    olds: Sequence[Piece], news: Sequence[Piece]
) -> Iterator[tuple[Piece | None, Piece | None]]:
    """Puts each old piece beside its new version, in order, and the others beside what is left."""
    unmatched: list[Piece] = []
    next_new = 0
    for old in olds:
        candidates = [new.text for new in news[next_new:]] if old.text.strip() else []
        best = process.extractOne(
            old.text, candidates, scorer=fuzz.ratio, score_cutoff=_LEAST_LIKENESS
        )
        if best is None:
            unmatched.append(old)
            continue
        position = next_new + best[2]
        yield from zip_longest(unmatched, news[next_new:position])
        yield old, news[position]
        unmatched = []
        next_new = position + 1
    yield from zip_longest(unmatched, news[next_new:])


def _is_blank(edit: Edit) -> bool:
    return not edit.old.strip() and not edit.new.strip()


def _belongs_with(before: Edit, edit: Edit, *, is_last: bool) -> bool:
    """A blank line goes with the paragraph that was added or deleted, not with a reworded one."""
    if _is_blank(before):
        return True
    is_reworded = bool(before.old.strip() and before.new.strip())
    return _is_blank(edit) and (is_last or not is_reworded)


def _with_blank_lines_joined(edits: list[Edit]) -> list[Edit]:
    """Makes the blank line that came or went with a paragraph a part of that paragraph's edit."""
    joined: list[Edit] = []
    for edit in edits:
        if joined and _belongs_with(joined[-1], edit, is_last=edit is edits[-1]):
            last = joined.pop()
            edit = Edit(edit.path, last.line, last.old + edit.old, last.new + edit.new)
        joined.append(edit)
    return joined
