"""Tells the brackets that prose uses, such as the citation [2], from JSON that stands in prose.

Each function looks only at the brackets and at the few characters around them.
"""

import re

_NUMBERED_CITATION = re.compile(r"\[\d{1,4}(?:, ?\d{1,4})*+\]|\[\[\d{1,4}\]\]")
_SUBSCRIPT = re.compile(r'(?<=[A-Za-z_\])])\[(?:-?\d+|"[^"\n]*+")\]')
_LINK_TARGET = re.compile(r"\((?:https?:|[#/.])")
_CHARACTERS_LOOKED_BACK = 40
_SPACE_AND_EMPHASIS = " \t*"
_LINE_END = re.compile(r"[ \t\r.*]*+(?:\n|\Z)")
_LEADS_TO_A_VALUE = re.compile(
    r"(?:[:：=→是]|(?<!行)为|->|<(?:answer|output|result|json)>"
    r"|\b(?:is|are|be|get|gives|returns|yields|becomes|follows"
    r"|use|mean|meant|actually|rather))[ \t*]*\Z"
    r"|(?<!\S)`\Z",
    re.IGNORECASE,
)
_LEADS_TO_A_SOURCE = re.compile(
    r"(?:\b(?:sources?|references?|refs?|citations?|footnotes?|see|see also)|来源|参考|引用)"
    r"(?: is| are)?[\s*:：]*\Z",
    re.IGNORECASE,
)


def looks_like_a_citation(brackets: str) -> bool:
    """Says whether a list holds only small whole numbers, as [2] and [1, 4] do."""
    return _NUMBERED_CITATION.fullmatch(brackets) is not None


def is_subscript_or_link(text: str, start: int, end: int) -> bool:
    """Says whether brackets belong to their neighbour, as in `row["id"]` and `[1](https://a.b)`."""
    if _SUBSCRIPT.fullmatch(text, start, end):
        return True
    return text[start] == "[" and _LINK_TARGET.match(text, end) is not None


def has_its_own_line(text: str, start: int, end: int) -> bool:
    """Says whether nothing else stands on the line of these brackets."""
    before = _before(text, start).rstrip(_SPACE_AND_EMPHASIS)
    starts_a_line = not before or before.endswith("\n")
    return starts_a_line and _LINE_END.match(text, end) is not None


def is_given_as_a_value(text: str, start: int, end: int) -> bool:
    """Says whether the prose presents these brackets, as in `The ids are [2]` but not `See [2]`."""
    before = _before(text, start)
    if has_its_own_line(text, start, end) or _LEADS_TO_A_VALUE.search(before):
        return _LEADS_TO_A_SOURCE.search(before) is None
    return False


def _before(text: str, start: int) -> str:
    return text[max(start - _CHARACTERS_LOOKED_BACK, 0) : start]
