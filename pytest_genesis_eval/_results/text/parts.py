"""Defines the parts of a report, and lays them out for a terminal."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from ..._util.jsondata import shorten

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
# CI runners read `::` at the start of a line, and `##[` anywhere, as a command to themselves.
_LINE_COMMAND = re.compile(r"^([^\S\n]*):(?=:)", re.MULTILINE)
_INLINE_COMMAND = re.compile(r"##(?=(?:vso|teamcity)?\[)")
_LINES_LISTED = 10

Tone = Literal["plain", "good", "bad", "warning", "title"]


@dataclass(frozen=True)
class Line:
    """A line is a sentence or a heading, and its tone decides how it stands out."""

    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Table:
    """A table holds rows of text under a row of headers."""

    headers: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class Code:
    """Code is text whose lines and spacing are kept, such as a command or a diff."""

    text: str


ReportPart = Line | Table | Code


def printable(text: str) -> str:
    """Makes text safe to print: whatever a model wrote, it moves no cursor and commands no CI."""
    text = _CONTROL.sub(_escape_sequence, text)
    text = _LINE_COMMAND.sub(r"\1: ", text)
    return _INLINE_COMMAND.sub("## ", text)


def _escape_sequence(match: re.Match[str]) -> str:
    return ascii(match[0]).strip("'")


def one_line(text: str, limit: int) -> str:
    """Shortens text to `limit` and spells out its line breaks. Empty text becomes "(nothing)"."""
    return shorten(text, limit).replace("\n", "\\n") or "(nothing)"


def plural(count: int, noun: str) -> str:
    """Writes a count with its noun, as in "1 case" or "1,000 cases"."""
    if count == 1:
        return f"{count} {noun}"
    return f"{count:,} {noun}s"


def listed(lines: Sequence[str], most: int = _LINES_LISTED) -> Code:
    """Shows the first `most` lines, and says how many more there are."""
    shown = list(lines[:most])
    if len(lines) > most:
        shown.append(f"... and {len(lines) - most} more")
    return Code("\n".join(shown))


def terminal_lines(parts: Iterable[ReportPart]) -> Iterator[Line]:
    """Lays a report out as single lines that are safe to print. Tables and code are indented."""
    for part in parts:
        if isinstance(part, Line):
            yield from _split(part.text, tone=part.tone)
        elif isinstance(part, Table):
            yield from _split(_table_text(part), indent="  ")
        else:
            yield from _split(part.text, indent="  ")


def _split(text: str, *, indent: str = "", tone: Tone = "plain") -> Iterator[Line]:
    for line in printable(text).split("\n"):
        yield Line(indent + line.rstrip(), tone)


def _table_text(table: Table) -> str:
    from tabulate import tabulate  # Imported late, so that only printing a table pays for it.

    rows = []
    for row in table.rows:
        rows.append([" ".join(cell.split()) for cell in row])
    return tabulate(rows, table.headers, tablefmt="plain", disable_numparse=True)
