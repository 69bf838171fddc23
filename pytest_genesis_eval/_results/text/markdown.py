"""Writes a report as Markdown in which users' and models' text stays text."""

import re
from collections.abc import Iterable

from .parts import Code, Line, ReportPart, Table, printable

_SPECIAL = re.compile(r"[\\`*_\[\]<>|~&$#!]")
# GitHub makes links and mentions of these even when they are escaped.
_LINK_OR_MENTION = re.compile(r"(@|:(?=//)|www(?=\.)|(?:#|GH-)(?=\d))", re.IGNORECASE)
_ZERO_WIDTH_SPACE = "\u200b"
_BLANK_LINE = "\n\n"
_CUT_NOTICE = "\n\n*Cut short. The artifact has the rest.*\n"


def markdown(parts: Iterable[ReportPart], max_bytes: int) -> str:
    """Writes as much of a report as fits in `max_bytes`.

    The cut falls between parts, never inside one, so that no fence stays open.
    """
    texts: list[str] = []
    bytes_left = max_bytes
    for part in parts:
        text = _part_text(part)
        bytes_left -= len(text.encode()) + len(_BLANK_LINE)
        if bytes_left < len(_CUT_NOTICE):
            if not texts:
                return ""
            return _BLANK_LINE.join(texts) + _CUT_NOTICE
        texts.append(text)
    return _BLANK_LINE.join(texts) + "\n"


def _part_text(part: ReportPart) -> str:
    if isinstance(part, Line):
        return _line_text(part)
    if isinstance(part, Code):
        return _code_text(part)
    return _table_text(part)


def _line_text(line: Line) -> str:
    text = _escape(line.text)
    if line.tone == "title":
        return f"## {text}"
    if line.tone in ("good", "bad"):
        return f"**{text}**"
    return text


def _code_text(code: Code) -> str:
    # The fence is longer than any run of backticks inside it, so that none can close it.
    longest_run = max((len(run) for run in re.findall("`+", code.text)), default=0)
    fence = "`" * max(3, longest_run + 1)
    return f"{fence}text\n{printable(code.text)}\n{fence}"


def _table_text(table: Table) -> str:
    rule = ["---"] * len(table.headers)
    return "\n".join(_row_text(row) for row in [table.headers, rule, *table.rows])


def _row_text(cells: list[str]) -> str:
    return "| " + " | ".join(_escape(cell) for cell in cells) + " |"


def _escape(text: str) -> str:
    """Puts text on one line, on which nothing is markup, a link or a mention."""
    text = " ".join(printable(text).split())
    text = _SPECIAL.sub(r"\\\g<0>", text)
    return _LINK_OR_MENTION.sub(rf"\1{_ZERO_WIDTH_SPACE}", text)
