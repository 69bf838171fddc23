"""A report as Markdown in which users' and models' text stays text."""

import re
from collections.abc import Iterable

from .parts import Code, Line, ReportPart, printable

_SPECIAL = re.compile(r"[\\`*_\[\]<>|~&$#!]")
# GitHub makes links and mentions of these even when they are escaped.
_LIVE = re.compile(r"(@|:(?=//)|www(?=\.))", re.IGNORECASE)
_CUT = "\n\n*Cut short. The artifact has the rest.*\n"


def _escaped(text: str) -> str:
    one_line = " ".join(printable(text).split())
    return _LIVE.sub("\\1\u200b", _SPECIAL.sub(r"\\\g<0>", one_line))


def _block(block: ReportPart) -> str:
    if isinstance(block, Line):
        text = _escaped(block.text)
        if block.tone == "title":
            return f"## {text}"
        return f"**{text}**" if block.tone in ("good", "bad") else text
    if isinstance(block, Code):
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block.text))])
        return f"{fence}text\n{printable(block.text)}\n{fence}"
    rows = [list(map(_escaped, row)) for row in (block.headers, *block.rows)]
    rows.insert(1, ["---"] * len(block.headers))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def markdown(blocks: Iterable[ReportPart], max_bytes: int) -> str:
    """Cut between blocks, never inside one, so that no fence stays open."""
    parts: list[str] = []
    for block in blocks:
        text = _block(block)
        max_bytes -= len(text.encode()) + 2
        if max_bytes < len(_CUT):
            return "\n\n".join(parts) + _CUT if parts else ""
        parts.append(text)
    return "\n\n".join(parts) + "\n"
