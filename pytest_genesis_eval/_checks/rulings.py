"""Reads the judge's replies. One that could mean either verdict gives none."""

import re
from typing import Any, NamedTuple

from .._util.jsondata import as_text, dump, is_number
from .extraction import Found, NoJson, find_json
from .reasoning import without_reasoning

_STARTS_WITH_AN_OBJECT = re.compile(r"\s*+(?:```\w*+\s*+)?\{")
_NOT_A_WORD = re.compile(r"[\W_]+")
# The key and its value, also as they look in a string that was itself written as JSON.
_PASS_KEY = r"""\bpass\\*+["']?\s*+:\s*+"""
_VERDICT_IS = r"\b(?:verdict|ruling|result|grade|judge?ment|conclusion)(?: is)?\W{1,8}"
_ANSWER = r"\b(?:it|this|answer|response|output) "
_STATED_VERDICT = re.compile(
    r"(?i:\bnot fail)"  # This states neither, and is matched only to be stepped over.
    r"|(?P<fails>\bFAIL(?:S|ED)?\b|不通过|不合格"
    rf"|(?i:{_PASS_KEY}false|{_VERDICT_IS}fail|{_ANSWER}fails\b(?! to)|^\W{{0,4}}fail\W{{0,4}}$"
    r"|(?:\bnot|n['’]t) (?:pass\b|(?:meet|satisfy) the rubric)))"
    r"|(?P<passes>\bPASS(?:ES|ED)?\b"
    rf"|(?i:{_PASS_KEY}true|{_VERDICT_IS}pass|{_ANSWER}passes\b|^\W{{0,4}}pass\W{{0,4}}$))",
    re.MULTILINE,
)


class Ruling(NamedTuple):
    """What the judge says of one answer."""

    passed: bool
    score: float
    reason: str
    suggestions: tuple[str, ...] = ()
    """Our prompt asks for none, but a judge may give them."""


def read_ruling(reply: str, document: Any, *, needs_score: bool = False) -> Ruling | None:
    """Returns the ruling on a document, or None unless it is clear and the judge's own."""
    try:
        found = find_json(reply)
    except NoJson:
        return None
    ruling = _as_ruling(found.value, needs_score=needs_score)
    if ruling is None:
        return None
    # Reasoning counts as prose here, since the tag that ends it may itself be quoted.
    has_prose = found.before.strip() or found.after.strip()
    if _STARTS_WITH_AN_OBJECT.match(reply) and not has_prose:
        return ruling
    if _may_be_quoted(found.value, document) or _prose_disagrees(found, document):
        return None
    return ruling


def _as_ruling(value: Any, *, needs_score: bool) -> Ruling | None:
    """Reads a JSON value as a ruling. A missing `pass` is never a pass."""
    if not isinstance(value, dict):
        return None
    passed = value.get("pass")
    if not isinstance(passed, bool):
        return None
    if "score" not in value and needs_score:
        return None
    score = value.get("score", float(passed))
    if not is_number(score) or not 0 <= score <= 1:
        return None
    if passed and score == 0:
        return None  # the reply contradicts itself
    reason = str(value.get("reason") or "no reason given")
    return Ruling(passed, score, reason, _suggestions_in(value))


def _suggestions_in(ruling: dict[str, Any]) -> tuple[str, ...]:
    given = ruling.get("suggestions")
    listed = given if isinstance(given, list) else [given]
    return tuple(as_text(one) for one in listed if one)


def _holds_verdict(document: Any, passed: bool) -> bool:
    return re.search(_PASS_KEY + dump(passed), dump(document), re.IGNORECASE) is not None


def _may_be_quoted(ruling: dict[str, Any], document: Any) -> bool:
    """Says whether the document holds this verdict, and the judge adds no reason of its own."""
    if not _holds_verdict(document, ruling["pass"]):
        return False
    # Only the words are compared, since a quotation may be spaced and escaped in another way.
    reason = _NOT_A_WORD.sub("", dump(as_text(ruling.get("reason") or "")))
    return reason in _NOT_A_WORD.sub("", dump(document))


def _prose_disagrees(found: Found, document: Any) -> bool:
    """Says whether the words around a ruling give the other verdict."""
    passed = found.value["pass"]
    other = not passed
    if other in _verdicts_in(found.after):
        return True
    before = found.before
    if _holds_verdict(document, other):  # A judge may quote that, and then rule against it.
        before = re.sub(_PASS_KEY, "", before)
    # Before it rules, a judge may weigh points that go both ways.
    return _verdicts_in(before) == {other}


def _verdicts_in(prose: str) -> set[bool]:
    statements = _STATED_VERDICT.finditer(prose)
    return {one.lastgroup == "passes" for one in statements if one.lastgroup}


def read_choice(reply: str) -> str | None:
    """Returns the letter `a` or `b`, if the reply names exactly one of them."""
    letters = set(re.findall(r"\(([ab])\)", without_reasoning(reply).lower()))
    return letters.pop() if len(letters) == 1 else None
