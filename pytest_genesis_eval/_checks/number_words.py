"""This module reads the words that change what the digits beside them mean: 3万, or 1月5日."""

import re
from decimal import Decimal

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


def without_dates(text: str) -> str:
    """Leave out the dates and times that are written with words."""
    return _DATE_OR_TIME.sub(" ", text)


def with_ranges_in_full(text: str) -> str:
    """Give both ends of a range its word, since 3-5万 starts at 30,000."""
    return _RANGE.sub(_low_end_in_full, text)


def _low_end_in_full(found: re.Match[str]) -> str:
    low, high = (Decimal(found[end].replace(",", "")) for end in ("low", "high"))
    if low >= high:  # In 500-2万, the low end is complete.
        return found[0]
    return f"{found['low']}{found['scale']} ~ "


def with_signs_as_digits(text: str) -> str:
    """Write amounts such as 3万5千 and 1億2000万 in digits alone."""
    return _WITH_SIGNS.sub(_in_digits, text)


def _in_digits(written: re.Match[str]) -> str:
    if _ENDS_IN_A_LONE_DIGIT.search(written[0]):
        return " "  # 3万5 is 35,000 in Chinese, and 30,005 in Japanese.
    total = group = amount = Decimal(0)
    last_group_power = 0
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
    # A space keeps the next digits apart, but would make a minus of the dash in 3万-5万.
    space = "" if written.string.startswith("-", written.end()) else " "
    return f"{(total + group + amount).normalize():f}{space}"


def power_after(text: str, position: int, *, is_money: bool) -> int:
    """Return the power of ten by which the words after a number multiply it, as "million" does."""
    letter = _SCALE_LETTER.match(text, position)
    if letter and (is_money or letter[0] == "k"):  # 5m and 5K are metres and kelvins.
        return _POWER_OF_LETTER[letter[0]]
    power = 0
    for _ in range(_MOST_SCALE_WORDS):
        if word := _SCALE_WORD.match(text, position):
            power += int(str(word.lastgroup).removeprefix("power"))
            position = word.end()
    return power
