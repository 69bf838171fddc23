"""Printing a report."""

from collections.abc import Iterable

from .._results.text.parts import ReportPart, terminal_lines


def show(blocks: Iterable[ReportPart]) -> None:
    for line in terminal_lines(blocks):
        print(f"== {line.text}" if line.tone == "title" else line.text)
