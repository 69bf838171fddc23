"""Tells the brackets that prose uses, such as the citation [2], from JSON that stands in prose.

Each function looks only at the brackets and at the characters near them. `Quelle: [2]` and
`Liste: [2]` have one shape, so brackets are a citation unless something shows them to be a value.
In a language whose words are not listed here, such an answer has no list, and so fails.
"""

import re

_NUMBERED_CITATION = re.compile(r"\[\d{1,4}(?:, ?\d{1,4})*+\]|\[\[\d{1,4}\]\]")
_SUBSCRIPT = re.compile(r'(?<=[A-Za-z_\])])\[(?:-?\d+|"[^"\n]*+")\]')
_LINK_TARGET = re.compile(r"\((?:https?:|[#/.])")
_CHARACTERS_LOOKED_BACK = 80
_LONGEST_OPENING = 200
_SPACE_AND_EMPHASIS = " \t*"
_LINE_END = re.compile(r"[ \t\r.*]*+(?:\n|\Z)")
_REPLY_END = re.compile(r"[\s*]*+\Z")
_VERB = "is|are|be|get|gives|returns|yields|becomes|follows|use|mean|meant|actually|rather"
_LEADS_TO_A_VALUE = re.compile(
    rf"(?:[=→是]|(?<!行)为|->|<(?:answer|output|result|json)>|\b(?:{_VERB}))[ \t*]*\Z|(?<!\S)`\Z",
    re.IGNORECASE,
)
_ANNOUNCES_A_VALUE = re.compile(
    r"\b(?:here(?:['’]s| is| are| it is| you go)|(?:is|are|follows)\Z)"
    r"|\b(?:answer|result|output|list|array|json|ids?)\Z|(?:答案|结果|如下|是)\Z",
    re.IGNORECASE,
)
_FULL_STOPS = ".。．।۔։።"
_CLAUSE_END = re.compile(rf"[{_FULL_STOPS}!?,;:！？，、；：،؟()（\[\]{{}}\n—–]|\s-\s")
_ENDS_THE_OPENING = re.compile(rf"[{_FULL_STOPS}\[\]{{}}\n]")
_HEADING = re.compile(r"(?:\A|\n)(?:#++ [^\n]*+|\*\*[^\n*]++\*\*)\Z")
_MOST_WORDS_OF_A_LABEL = 2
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


def follows_a_label(text: str, start: int) -> bool:
    """Says whether a colon or a heading stands before brackets, and is not a known source."""
    before = _before(text, start)
    return _introduction(before) is not None and not _LEADS_TO_A_SOURCE.search(before)


def is_given_as_a_value(text: str, start: int, end: int) -> bool:
    """Says whether the prose presents these brackets, as in `The ids are [2]` but not `See [2]`."""
    before = _before(text, start)
    if _LEADS_TO_A_SOURCE.search(before):
        return False
    if _LEADS_TO_A_VALUE.search(before):
        return True

    has_a_line = has_its_own_line(text, start, end)
    is_a_closing_list = "," in text[start:end] and _REPLY_END.match(text, end) is not None
    introduction = _introduction(before)
    if introduction is None:
        return has_a_line or (is_a_closing_list and _is_in_the_opening(text, start))

    clause = _CLAUSE_END.split(introduction)[-1]
    words = clause.strip(" \t*#")
    if _ANNOUNCES_A_VALUE.search(words):
        return True
    if len(words.split()) > _MOST_WORDS_OF_A_LABEL:
        return has_a_line or _is_in_the_opening(text, start)
    # A label is what sources are given under, unless the reply is nothing but it and its list.
    opens_the_reply = clause == introduction and _is_in_the_opening(text, start)
    return opens_the_reply and is_a_closing_list


def _introduction(before: str) -> str | None:
    """Returns a text that ends in a colon or a heading, without that colon, or else None."""
    trimmed = before.rstrip(_SPACE_AND_EMPHASIS + "\r\n")
    if trimmed.endswith((":", "：")):
        return trimmed[:-1]
    is_on_a_later_line = "\n" in before[len(trimmed) :]
    if is_on_a_later_line and _HEADING.search(before.rstrip()):
        return trimmed
    return None


def _is_in_the_opening(text: str, start: int) -> bool:
    """Says whether the reply leads up to this place with no full stop, bracket or other line."""
    if start > _LONGEST_OPENING:
        return False
    return _ENDS_THE_OPENING.search(text[:start].strip()) is None


def _before(text: str, start: int) -> str:
    return text[max(start - _CHARACTERS_LOOKED_BACK, 0) : start]
