"""This module finds the numbers in a text, each as a whole: there is no 5 in 25, 5.5 or A5."""

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from .._util.jsondata import is_number, parse
from .escapes import without_escapes
from .number_words import power_after, with_ranges_in_full, with_signs_as_digits, without_dates
from .prose_brackets import follows_a_label, is_given_as_a_value
from .texts import composed

_LONGEST_NUMBER = 400
# Other scripts' marks, and the thin spaces that group digits, are read as these plain ones.
_PLAIN_MARKS = str.maketrans(
    {
        **dict.fromkeys("\u2010\u2011\u2012\u2013\u2212\uff0d", "-"),
        **dict.fromkeys("\u00a0\u2009\u202f\u2019\u066c", "'"),
        **dict.fromkeys("\u066b\uff0e", "."),
        "\u2044": "/",
    }
)
_LATEX_SEPARATOR = re.compile(r"(?<=\d)(?:\{,\}|,\\!|\\,)(?=\d)")
_LATEX_FRACTION = re.compile(r"((?<!\d)-)?\\[dt]?frac\{(\d++)\}\{(\d++)\}")
_POWER_OR_ROOT = re.compile(r"(?:(?P<power>\^)|√|\\sqrt)[{(]?-?\d++(?:\.\d++)?")
_CURRENCY_SIGNS = "$€£¥₹₽₩₺"
_SPACED_GROUPS = re.compile(
    rf"""
    (?P<currency> [{_CURRENCY_SIGNS}]\ ? )?
    (?<![\dA-Za-z]) (?<!\d[.,:/]) (?<![A-Za-z]-) (?!0) \d{{1,3}} (?: \ \d{{3}}(?!\d) )++
    (?= (?P<ending> ,\d | [ ']?[{_CURRENCY_SIGNS}] ) )?
    """,
    re.VERBOSE,
)
_CURRENCY_CODE = re.compile(r"\b(?:USD|EUR|GBP|JPY|CNY|RMB|CHF|INR)(?=\d)")
_CITATION = re.compile(r"(?<!\[)\[\^?\d{1,3}\]")
_ARRAY = re.compile(r"\[[\d\s,.-]++\]")
_SPACED_ARRAY = re.compile(r"\[[\d .-]++\]")  # numpy prints [100 200 300].
_LIST_MARKER = re.compile(r"^[ \t#*]*+(\d{1,3})[.)]\**[ \t]", re.MULTILINE)

_LETTER = "A-Za-zÀ-ÖØ-öø-ɏ"
_CANDIDATE = re.compile(
    rf"""
    (?P<date> \d{{4}}-\d\d-\d\d | \d\d?-\d\d?-\d{{4}} ) (?!\d)
    | (?P<name> [{_LETTER}] [-_]? )?
      (?P<minus> (?<![\d%)-]) - [$€£¥₹]? )?
      (?P<digits> (?: (?<![\w.]) \. )? \d++ (?: [.,:/]\d++ | '\d{{3}}(?!\d) )*+ )
      (?P<exponent> [eE] [+-]? \d{{1,3}} (?!\d) )?
      (?P<more> [{_LETTER}_]++ \d [\d{_LETTER}_]*+ | [⁰¹²³⁴-⁹⁻¼-¾⅐-⅞^] )?
    """,
    re.VERBOSE,
)
# The first of these forms that fits says which mark is the decimal one.
_FORMS = [
    (re.compile(r"\d*\.?\d+"), "."),
    (re.compile(r"(?!0)\d{1,3}(?:[,']\d{3})+(?:\.\d+)?"), "."),
    (re.compile(r"(?!0)\d{1,2}(?:,\d\d)+,\d{3}(?:\.\d+)?"), "."),  # India's 12,34,567
    (re.compile(r"(?!0)\d{1,3}(?:[.']\d{3})+(?:,\d+)?"), ","),
    (re.compile(r"\d+,\d+"), ","),
]
_FRACTION = re.compile(r"(\d+(?:\.\d+)?)/(\d+)")


class Number(NamedTuple):
    """A text holds this number, and a message shows it in this way."""

    value: Fraction
    shown: str


def exactly(number: float) -> Fraction:
    """Return the number that was written, and not the float that is nearest to it."""
    return Fraction(str(number))


def numbers_in(value: Any, *, with_doubtful: bool = False) -> Iterator[Number]:
    """Yield the numbers in a text, or in the values of JSON, in their order.

    `with_doubtful` adds a second reading: the 3 and 100 of "3 100 ml", and the 5 of "Antwort: [5]".
    """
    if isinstance(value, str):
        with suppress(ValueError):
            value = parse(value)
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from numbers_in(item, with_doubtful=with_doubtful)
    elif is_number(value):
        yield Number(exactly(value), str(value))
    elif isinstance(value, str):
        usual = _in_plain_form(value, is_second_reading=False)
        yield from _numbers_in_plain_text(usual)
        if with_doubtful and (second := _in_plain_form(value, is_second_reading=True)) != usual:
            yield from _numbers_in_plain_text(second)


def _in_plain_form(text: str, *, is_second_reading: bool) -> str:
    """Write each number as one run of digits and marks, and leave out digits that are none."""
    text = composed(without_escapes(text)).translate(_PLAIN_MARKS)
    text = _without_list_markers(text)
    text = _CITATION.sub(lambda found: _unless_a_citation(found, is_second_reading), text)
    text = _without_notation(without_dates(text))
    text = _CURRENCY_CODE.sub(" $", text)
    text = _SPACED_ARRAY.sub(lambda array: array[0].replace(" ", ", "), text)
    text = _SPACED_GROUPS.sub(lambda found: _joined(found, is_second_reading), text)
    text = with_signs_as_digits(with_ranges_in_full(text))
    return _ARRAY.sub(lambda array: array[0].replace(",", ", "), text)


def _numbers_in_plain_text(text: str) -> Iterator[Number]:
    for candidate in _CANDIDATE.finditer(text):
        if candidate["date"] or candidate["name"] or candidate["more"]:
            continue
        if len(candidate[0]) > _LONGEST_NUMBER:
            continue
        sign = "-" if candidate["minus"] else ""
        exponent = candidate["exponent"] or ""
        is_money = text.endswith(tuple(_CURRENCY_SIGNS), 0, candidate.start("digits"))
        scale = 10 ** power_after(text, candidate.end(), is_money=is_money)
        fraction = _FRACTION.fullmatch(candidate["digits"])
        if fraction and int(fraction[2]) and not exponent:
            value = Fraction(sign + fraction[1]) / int(fraction[2])
            yield _scaled(Number(value, sign + fraction[0]), scale)
            continue
        for digits in _plain_digits(candidate["digits"]):
            written = sign + digits + exponent
            yield _scaled(Number(Fraction(Decimal(written)), written), scale)
            sign = ""


def _scaled(number: Number, scale: int) -> Number:
    if scale == 1:
        return number
    value = number.value * scale
    return Number(value, f"{Decimal(value.numerator) / value.denominator:f}")


def _without_notation(text: str) -> str:
    """Write LaTeX's numbers plainly, and leave out exponents and what stands under a root."""
    text = _LATEX_SEPARATOR.sub(",", text)
    text = _LATEX_FRACTION.sub(r" \1\2/\3 ", text)
    return _POWER_OR_ROOT.sub(r"\g<power> ", text)  # The ^ stays, and rules out the base too.


def _unless_a_citation(brackets: re.Match[str], is_second_reading: bool) -> str:
    """Keep the brackets of "The answer is [5]", and leave out those of "Paris [5] is large"."""
    if is_second_reading and follows_a_label(brackets.string, brackets.start()):
        return brackets[0]
    is_a_value = is_given_as_a_value(brackets.string, *brackets.span())
    return brackets[0] if is_a_value else " "


def _joined(groups: re.Match[str], is_second_reading: bool) -> str:
    """Join 1 250. The second reading leaves it apart, unless it can only be one number."""
    is_surely_one = groups["currency"] or groups["ending"] or " 0" in groups[0]
    if is_second_reading and not is_surely_one:
        return groups[0]
    return groups[0].replace(" ", "")


def _without_list_markers(text: str) -> str:
    """Leave out the 1. and 2. of a numbered list. A lone "42. That is all." is no list."""
    markers = {int(number) for number in _LIST_MARKER.findall(text)}
    if {1, 2} <= markers:
        return _LIST_MARKER.sub("", text)
    return text


def _plain_digits(written: str) -> list[str]:
    """Return a number without its grouping, the several in 1,2,3, or none for 1.2.3 or 12:30."""
    for form, decimal_mark in _FORMS:
        if form.fullmatch(written):
            kept = [mark for mark in written if mark.isdecimal() or mark == decimal_mark]
            return ["".join(kept).replace(",", ".")]
    if "," in written:
        return [digits for part in written.split(",") for digits in _plain_digits(part)]
    return []
