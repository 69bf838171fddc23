"""Printing a report."""

from collections.abc import Iterable

from .._report.text import Block, terminal_lines


def show(blocks: Iterable[Block]) -> None:
    for line in terminal_lines(blocks):
        print(f"== {line.text}" if line.tone == "title" else line.text)
