"""The pattern of a `regex` assertion, which reads text as the other checks on text do."""

import re

from .._util.errors import NoMeasurement
from .._util.jsondata import brief
from .texts import ACCENT, TYPOGRAPHIC_FORMS, composed

MATCH_SECONDS = 2
"""A search for any pattern of the user's may take this long."""

_PART = re.compile(
    r"""
    (?P<mark> \\\.\\\.\\\.(?![*+?{]) | \\?['" -] )
    | (?P<syntax>
        \\[NpP]\{[^}]*\} | \\g<[^>]*> | \\.                # an escape
        | \[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]          # a class
        | \(\?\#[^)]*\) | \(\?[\w-]*[:)] | \{[\w\s,<=+]*\} # a comment, flags or a count
    )
    | (?P<text> [^\\\[({'" -]+ )
    """,
    re.VERBOSE | re.DOTALL,
)
# With these flags, spaces or brackets mean something else than `_PART` takes them for.
_OTHER_SYNTAX = re.compile(r"\(\?\w*(?:x|V1)")
_CODE_POINT = re.compile(r"\\u([0-9a-fA-F]{4})|\\U(00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})")
_NAMED_ACCENTS = re.compile(r"\\[pP]\{?M(?![a-z]{2})|\\[pP]\{Mark|\\N\{COMBINING")


def too_slow(what: str, pattern: str) -> NoMeasurement:
    """Make the error for a search that ran out of time."""
    return NoMeasurement(
        f"The {what} {brief(pattern)} took over {MATCH_SECONDS} s. "
        "Simplify it: nested repeats such as (a+)+ are the usual cause."
    )


class TextPattern:
    """A regular expression in Python's syntax. Creating one raises ValueError if it is none."""

    def __init__(self, source: str, *, ignore_case: bool) -> None:
        import regex  # it has Python's syntax, and a time limit

        flags = regex.FULLCASE | regex.IGNORECASE if ignore_case else regex.FULLCASE
        try:
            as_written = regex.compile(source, flags)
        except regex.error as error:
            raise ValueError(f"value is not a regular expression: {error}") from None
        self._source = source
        self._ignores_case = bool(as_written.flags & regex.IGNORECASE)
        self._composes = not _is_about_code_points(source)
        if _OTHER_SYNTAX.search(source):
            self._composes = self._composes and composed(source) == source
            self._compiled = as_written
        else:
            self._compiled = regex.compile(_PART.sub(self._rewritten, source), flags)

    def _rewritten(self, part: re.Match[str]) -> str:
        if part["text"] and self._composes:
            return composed(part[0])
        if part["mark"] and self._ignores_case:
            plain = part[0].replace("\\", "")
            return f"(?:{part[0]}|[{TYPOGRAPHIC_FORMS[plain]}])"
        return part[0]

    def is_found_in(self, text: str) -> bool:
        """Say whether the text holds a match. Raise NoMeasurement if the search takes too long."""
        if self._composes:
            text = composed(text)
        try:
            return self._compiled.search(text, timeout=MATCH_SECONDS) is not None
        except TimeoutError:
            raise too_slow("regex", self._source) from None


def _is_about_code_points(source: str) -> bool:
    """Say whether a class or an escape names a character that composing would take from a text."""
    syntax = "".join(part["syntax"] or "" for part in _PART.finditer(source))
    if _NAMED_ACCENTS.search(syntax):
        return True
    named = _CODE_POINT.sub(lambda escape: chr(int(escape[1] or escape[2], 16)), syntax)
    return composed(named) != named or re.search(ACCENT, named) is not None
