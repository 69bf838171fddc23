"""Finds the file and the line in which the code has a text that an application sent.

Quotes, escapes and line breaks differ between the two, so only runs of words are compared.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .._models.application.fixed_text import HOLE
from .._models.recorder import RECORDING_NAME
from .._suite.layout import BASELINE_FILE
from .._util.errors import InputError
from .._util.files import shown
from .._util.git import git

_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
_ESCAPE = re.compile(r"\\[nrt]")
_HUNK = re.compile(r"^@@ -\S+ \+(\d+)(?:,(\d+))? @@.*\n((?:[-\\].*\n?)*)", re.MULTILINE)
_FILLED_IN = re.compile(r"[{%+]")
_LONGEST_RUN = 3
_SHORTEST_RUN = 2
_LARGEST_FILE = 1_000_000
_LINES_OF_A_SENTENCE = 3
_LINES_AROUND = 12


class Place(NamedTuple):
    """A text stands at this line of a file."""

    path: Path
    line: int

    def __str__(self) -> str:
        return f"{shown(self.path)}:{self.line}"


def words_in(text: str) -> list[str]:
    """Returns a text's words in lower case. In Chinese and Japanese, each character is one."""
    return _WORD.findall(_ESCAPE.sub(" ", text).casefold())


def _runs(text: str, length: int) -> set[tuple[str, ...]]:
    runs = set()
    for words in map(words_in, text.split(HOLE)):
        runs |= {tuple(words[at : at + length]) for at in range(len(words) - length + 1)}
    return runs


class _Line(NamedTuple):
    place: Place
    text: str
    file: Sequence[str]
    is_deleted: bool = False

    def with_those_near(self, distance: int) -> str:
        index = self.place.line - 1
        return "\n".join([self.text, *self.file[max(0, index - distance) : index + distance + 1]])


class Sources:
    """Holds the lines of a repository in which a text may stand."""

    def __init__(self, top: Path, since: str | None = None) -> None:
        """With a commit, these are only the lines that were written or deleted `since` then."""
        self._lines: list[_Line] = []
        self._at_ref: set[Path] = set()
        with suppress(InputError):  # Outside a repository, no text is found.
            self._at_ref = set(_named(top, "ls-tree", "-rz", "--name-only", since) if since else ())
            self._lines = list(_edited_lines(top, since) if since else _all_lines(top, "--cached"))
        self._lines_with: dict[str, list[int]] = defaultdict(list)
        for at, line in enumerate(self._lines):
            for word in set(words_in(line.text)):
                self._lines_with[word].append(at)

    def has(self, text: str) -> bool:
        """Says whether most of a text stands anywhere."""
        return any(is_mostly_there for _, _, is_mostly_there in self._hits(text, _LONGEST_RUN))

    def _hits(self, text: str, length: int) -> Iterator[tuple[_Line, tuple[int, int], bool]]:
        """Yields each line that has a run of a text, with how many are near it and in it."""
        length = min(length, max(len(words_in(part)) for part in text.split(HOLE)))
        runs = _runs(text, length) if length else set()
        hits: Counter[int] = Counter()
        for run in runs:
            with_rarest, *others = sorted((self._lines_with[word] for word in run), key=len)
            with_all = set(with_rarest).intersection(*others)
            hits.update(at for at in with_all if run in _runs(self._lines[at].text, length))
        for at, count in hits.items():
            line = self._lines[at]
            near = len(runs & _runs(line.with_those_near(_LINES_OF_A_SENTENCE), length))
            yield line, (near, count), 2 * near >= len(runs)

    def find(self, text: str, prompt: str) -> Place | None:
        """Finds a text, unless it fits several places equally well."""
        places = self.candidates(text, prompt)
        return places[0] if len(places) == 1 else None

    def candidates(self, text: str, prompt: str, old: str = "") -> list[Place]:
        """Finds a text, or without one the `old` that was deleted, with most of `prompt` around."""
        text, is_deleted = text or old, not text
        around = _runs(prompt, _LONGEST_RUN) - _runs(text, _LONGEST_RUN)

        def shared(line: _Line, distance: int) -> int:
            return len(around & _runs(line.with_those_near(distance), _LONGEST_RUN))

        hits = [(line, counts) for line, counts, most in self._hits(text, _LONGEST_RUN) if most]
        # Other files may quote an edit, so those that had `old` or the prompt before come first.
        olds = self._hits(old, _LONGEST_RUN)
        homes = {line.place.path for line, _, most in olds if most and line.is_deleted}
        homes |= {one.place.path for one, _ in hits if shared(one, _LINES_AROUND)} & self._at_ref
        hits = [(line, counts) for line, counts in hits if line.is_deleted == is_deleted]
        whole = {line.place for line, _ in hits}
        if not any(line.place.path in homes or not homes for line, _ in hits):
            # A constant may supply most of its words. Then a few, amid the prompt, must do.
            few = self._hits(text, _SHORTEST_RUN)
            hits += [
                (line, n) for line, n, _ in few if _FILLED_IN.search(line.text) and shared(line, 1)
            ]
        ranked = {
            line.place: (line.place.path in homes, *n, shared(line, 1), shared(line, _LINES_AROUND))
            for line, n in reversed(hits)
            if line.is_deleted == is_deleted
        }
        highest = max(ranked.values(), default=None)
        best = {place for place, rank in ranked.items() if rank == highest}
        may_be_quoted = self._at_ref and highest and not highest[0]
        if may_be_quoted or (whole and not best & whole):  # A few words may fit by chance.
            best.update({one.path: one for one in sorted(ranked, key=ranked.__getitem__)}.values())
        # A sentence may lie evenly on two lines.
        return sorted(place for place in best if Place(place.path, place.line - 1) not in best)


def _read(path: Path) -> list[str]:
    """Returns no lines of a file that only repeats what was sent, or that is no source code."""
    if path.name == BASELINE_FILE or RECORDING_NAME.fullmatch(path.name):
        return []
    with suppress(OSError, UnicodeError):
        if path.stat().st_size <= _LARGEST_FILE:
            return path.read_text("utf-8").split("\n")
    return []


def _named(top: Path, *arguments: str) -> list[Path]:
    names = [name for name in git(top, *arguments).split("\0") if name]
    return [top / name for name in names if "node_modules" not in name.split("/")]


def _all_lines(top: Path, *flags: str) -> Iterator[_Line]:
    for path in _named(top, "ls-files", "-z", "--others", "--exclude-standard", *flags):
        file = _read(path)
        yield from (_Line(Place(path, n), text, file) for n, text in enumerate(file, 1) if text)


def _edited_lines(top: Path, since: str) -> Iterator[_Line]:
    yield from _all_lines(top)
    diff = ("--literal-pathspecs", "diff", "--no-renames", "--no-ext-diff", "--no-color")
    for path in _named(top, *diff, "--name-only", "--relative", "-z", since, "--"):
        file = _read(path)
        patch = git(top, *diff, "-U0", since, "--", str(path)) if file else ""
        for start, length, deleted in _HUNK.findall(patch):
            first, count = int(start), int(length or 1)
            yield from (
                _Line(Place(path, n), file[n - 1], file) for n in range(first, first + count)
            )
            # What was deleted is marked at the line that follows it.
            at = Place(path, first if count else min(first + 1, len(file)))
            yield from (_Line(at, text[1:], file, is_deleted=True) for text in deleted.split("\n"))
