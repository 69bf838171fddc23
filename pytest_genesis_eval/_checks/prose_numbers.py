"""This module finds the numbers in a text, each as a whole: there is no 5 in 25, 5.5 or A5."""

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from .._util.jsondata import is_number, parse
from .answer import brackets_alone
from .texts import composed, without_escapes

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
# The first of these forms that fits says which mark is the decimal one. 1.250 and 1,250 fit two,
# and the second reading takes the last.
_FORMS = [
    (re.compile(r"\d*\.?\d+"), "."),
    (re.compile(r"(?!0)\d{1,3}(?:[,']\d{3})+(?:\.\d+)?"), "."),
    (re.compile(r"(?!0)\d{1,2}(?:,\d\d)+,\d{3}(?:\.\d+)?"), "."),  # India's 12,34,567
    (re.compile(r"(?!0)\d{1,3}(?:[.']\d{3})+(?:,\d+)?"), ","),
    (re.compile(r"\d+,\d+"), ","),
]
_FRACTION = re.compile(r"(\d+(?:\.\d+)?)/(\d+)")

_POWERS_OF_SIGNS = {"十": 1, "百백": 2, "千천": 3, "万萬만": 4, "亿億억": 8, "兆": 12}
_POWER_OF_SIGN = {sign: power for signs, power in _POWERS_OF_SIGNS.items() for sign in signs}
_POWER_OF_A_GROUP = 4
# In 千米 (kilometre) and 百分点 (percentage point), the sign belongs to the unit.
_SIGN = rf"(?!千[米克瓦卡焦帕伏赫]|百[分帕]|兆[瓦帕赫字])[{''.join(_POWER_OF_SIGN)}]"
_AMOUNT = r"\d{1,20}+(?:,\d{3}){0,6}+(?:\.\d{1,20}+)?+"
_KOREAN_SPACE = r"(?<=[만억]) (?=\d+[천백만])"
_WITH_SIGNS = re.compile(
    rf"(?<![\d.])(?:{_AMOUNT} ?[多余]?(?:{_SIGN}){{1,3}}+零?(?:{_KOREAN_SPACE})?){{1,8}}+"
    rf"(?:{_AMOUNT})?"
)
_AMOUNT_OR_SIGN = re.compile(rf"(?P<amount>{_AMOUNT})|{_SIGN}")
_ENDS_IN_A_LONE_DIGIT = re.compile(rf"(?!十){_SIGN}\d\Z")

_POWERS_OF_WORDS = {
    "hundred": 2,
    r"thousand|tausend|mille|тыс(?:яч\w*)?": 3,
    "lakhs?|लाख": 5,
    r"millions?|millionen|mill[oó]n(?:es)?|milh(?:ão|ões)|milion[ei]|mio|млн|миллион\w*": 6,
    "crores?|करोड़": 7,
    r"billions?|bn|milliard(?:s|en?)?|miliard[oi]|mil millones|mrd|млрд|миллиард\w*": 9,
    "trillions?": 12,
}
_SCALE_WORD = re.compile(
    "|".join(
        rf"[ '-]?(?P<power{power}>{words})(?!\w)" for words, power in _POWERS_OF_WORDS.items()
    ),
    re.IGNORECASE,
)
_POWER_OF_LETTER = {"k": 3, "K": 3, "m": 6, "M": 6, "B": 9}
_SCALE_LETTER = re.compile(rf"[{''.join(_POWER_OF_LETTER)}](?![A-Za-z])")
_MOST_SCALE_WORDS = 2
_RANGE = re.compile(
    rf"(?<![\d.,])(?P<low>{_AMOUNT}) ?[-~～到至] ?(?=(?P<high>{_AMOUNT})"
    rf"(?P<scale> ?(?:{_SIGN}){{1,3}}|k\b|{_SCALE_WORD.pattern}))",
    re.IGNORECASE,
)

_MONTH = (
    "(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    "|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)"
)
_DATE_OR_TIME = re.compile(
    rf"""
    (?<!\d) (?:
        \d{{1,4}} \ ?[年년]\ ? \d\d? \ ?[月월] (?: \ ? \d\d? \ ?[日号號일] )?
        | \d\d? \ ?[月월]\ ? \d\d? \ ?[日号號일]
        | \d\d? [时時点點시]\ ? \d\d? [分분] (?: \ ? \d\d? [秒초] )?
        | \b \d\d? (?:st|nd|rd|th)? \ (?:of\ )? {_MONTH} \b
        | \b {_MONTH} \ \d\d? (?![.,]?\d)
    )
    """,
    re.VERBOSE,
)


class Number(NamedTuple):
    """A text holds this number, and a message shows it in this way."""

    value: Fraction
    shown: str


def numbers_in(value: Any, *, with_doubtful: bool = False) -> Iterator[Number]:
    """Yield the numbers in a text, or in the values of JSON, in their order.

    `with_doubtful` adds a second reading: 1250 in "1.250 €", 3 and 100 in "3 100 ml".
    """
    if isinstance(value, str):
        with suppress(ValueError):
            parsed = parse(value)
            if not (with_doubtful and is_number(parsed)):  # A bare 1.250 need not be JSON.
                value = parsed
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from numbers_in(item, with_doubtful=with_doubtful)
    elif is_number(value):
        yield Number(Fraction(str(value)), str(value))
    elif isinstance(value, str):
        usual = list(_numbers_in_text(value, is_second_reading=False))
        yield from usual
        if with_doubtful:
            seen = set(usual)
            second = _numbers_in_text(value, is_second_reading=True)
            yield from (number for number in second if number not in seen)


def _in_plain_form(text: str, *, is_second_reading: bool) -> str:
    """Write each number as one run of digits and marks, and leave out digits that are none."""
    text = composed(without_escapes(text)).translate(_PLAIN_MARKS)
    text = _without_list_markers(text)
    if not is_second_reading:  # [5] is a citation unless it has a line to itself.
        alone = brackets_alone(text)
        text = _CITATION.sub(lambda found: found[0] if found.start() in alone else " ", text)
    text = _without_notation(_DATE_OR_TIME.sub(" ", text))
    text = _CURRENCY_CODE.sub(" $", text)
    text = _SPACED_ARRAY.sub(lambda array: array[0].replace(" ", ", "), text)
    text = _SPACED_GROUPS.sub(lambda found: _joined(found, is_second_reading), text)
    text = _RANGE.sub(_low_end_in_full, text)
    text = _WITH_SIGNS.sub(lambda found: _in_digits(found, is_second_reading), text)
    return _ARRAY.sub(lambda array: array[0].replace(",", ", "), text)


def _numbers_in_text(text: str, *, is_second_reading: bool) -> Iterator[Number]:
    text = _in_plain_form(text, is_second_reading=is_second_reading)
    for candidate in _CANDIDATE.finditer(text):
        if candidate["date"] or candidate["name"] or candidate["more"]:
            continue
        if len(candidate[0]) > _LONGEST_NUMBER:
            continue
        sign = "-" if candidate["minus"] else ""
        exponent = candidate["exponent"] or ""
        is_money = text.endswith(tuple(_CURRENCY_SIGNS), 0, candidate.start("digits"))
        scale = 10 ** _power_after(
            text, candidate.end(), by_any_letter=is_money or is_second_reading
        )
        fraction = _FRACTION.fullmatch(candidate["digits"])
        if fraction and int(fraction[2]) and not exponent:
            value = Fraction(sign + fraction[1]) / int(fraction[2])
            yield _scaled(Number(value, sign + fraction[0]), scale)
            continue
        for digits in _plain_digits(candidate["digits"], is_second_reading):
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


def _plain_digits(written: str, is_second_reading: bool) -> list[str]:
    """Return a number without its grouping, the several in 1,2,3, or none for 1.2.3 or 12:30."""
    for form, decimal_mark in reversed(_FORMS) if is_second_reading else _FORMS:
        if form.fullmatch(written):
            kept = [mark for mark in written if mark.isdecimal() or mark == decimal_mark]
            return ["".join(kept).replace(",", ".")]
    if "," in written:
        return [
            digits
            for part in written.split(",")
            for digits in _plain_digits(part, is_second_reading)
        ]
    return []


def _low_end_in_full(found: re.Match[str]) -> str:
    """Give both ends of a range its word, since 3-5万 starts at 30,000."""
    low, high = (Decimal(found[end].replace(",", "")) for end in ("low", "high"))
    if low >= high:  # In 500-2万, the low end is complete.
        return found[0]
    return f"{found['low']}{found['scale']} ~ "


def _in_digits(written: re.Match[str], is_second_reading: bool) -> str:
    """Write an amount such as 3万5千 or 1億2000万 in digits alone."""
    total = group = amount = Decimal(0)
    power = last_group_power = 0
    for part in _AMOUNT_OR_SIGN.finditer(written[0]):
        if part["amount"]:
            amount = Decimal(part[0].replace(",", ""))
            continue
        power = _POWER_OF_SIGN[part[0]]
        if power < _POWER_OF_A_GROUP:
            group += amount.scaleb(power)
        else:
            if power > last_group_power:  # In 3万亿, the larger sign multiplies all before it.
                total = (total + group + amount).scaleb(power)
            else:
                total += (group + amount).scaleb(power)
            group = Decimal(0)
            last_group_power = power
        amount = Decimal(0)
    if _ENDS_IN_A_LONE_DIGIT.search(written[0]):  # 3万5 is 35,000 in Chinese, 30,005 in Japanese.
        endings = [amount.scaleb(power - 1), amount] if is_second_reading else []
        return "; ".join(f"{(total + group + ending).normalize():f}" for ending in endings) + " "
    # A space keeps the next digits apart, but would make a minus of the dash in 3万-5万.
    space = "" if written.string.startswith("-", written.end()) else " "
    return f"{(total + group + amount).normalize():f}{space}"


def _power_after(text: str, position: int, *, by_any_letter: bool) -> int:
    """Return the power of ten by which the words after a number multiply it, as "million" does."""
    letter = _SCALE_LETTER.match(text, position)
    if letter and (by_any_letter or letter[0] == "k"):  # 5m and 5K may be metres and kelvins.
        return _POWER_OF_LETTER[letter[0]]
    power = 0
    for _ in range(_MOST_SCALE_WORDS):
        if word := _SCALE_WORD.match(text, position):
            power += int(str(word.lastgroup).removeprefix("power"))
            position = word.end()
    return power
