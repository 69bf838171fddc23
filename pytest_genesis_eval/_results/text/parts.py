"""Blocks of a report, and their form in a terminal."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from ..._util.jsondata import shorten

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
# What CI runners read as a command to themselves.
_LINE_COMMAND = re.compile(r"^([^\S\n]*):(?=:)", re.MULTILINE)
_INLINE_COMMAND = re.compile(r"##(?=(?:vso|teamcity)?\[)")


def printable(text: str) -> str:
    """Whatever a model wrote, it can move no cursor and issue no workflow command."""
    text = _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
    return _INLINE_COMMAND.sub("## ", _LINE_COMMAND.sub(r"\1: ", text))


def one_line(text: str, limit: int) -> str:
    return shorten(text, limit).replace("\n", "\\n") or "(nothing)"


@dataclass(frozen=True)
class Line:
    text: str
    tone: Literal["plain", "good", "bad", "warning", "title"] = "plain"


@dataclass(frozen=True)
class Table:
    headers: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class Code:
    text: str


ReportPart = Line | Table | Code


def terminal_lines(blocks: Iterable[ReportPart]) -> Iterator[Line]:
    from tabulate import tabulate

    for block in blocks:
        if isinstance(block, Table):
            rows = [[" ".join(cell.split()) for cell in row] for row in block.rows]
            table = tabulate(rows, block.headers, tablefmt="plain", disable_numparse=True)
            block = Code(table)
        tone = block.tone if isinstance(block, Line) else "plain"
        for line in printable(block.text).split("\n"):
            yield Line(("  " if isinstance(block, Code) else "") + line.rstrip(), tone)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
