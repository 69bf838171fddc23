"""Commands print their reports through this module."""

from collections.abc import Iterable
from typing import TextIO

from .._results.text.parts import ReportPart, terminal_lines


def show(parts: Iterable[ReportPart], file: TextIO | None = None) -> None:
    """Prints the parts of a report as plain text, with a mark before each title."""
    for line in terminal_lines(parts):
        if line.tone == "title":
            print(f"== {line.text}", file=file)
        else:
            print(line.text, file=file)
