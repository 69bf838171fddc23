"""Replaces email addresses, phone and card numbers, IBANs and keys with consistent stand-ins."""

import hmac
import re
import secrets
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Any

from ..._util.files import read_text, state_folder, write_new_files
from ..._util.secrets import CREDENTIAL, TOKEN, WORD_START

_SECRET_FILE = "stand-ins.key"
_DISGUISED = re.compile(r"\\{1,4}u[\da-fA-F]{4}|[\uff0b\uff0d\uff10-\uff19]", re.ASCII)
"""These are JSON's escapes, and the full-width forms of a number's characters."""
_LETTER = r"\w\u00c0-\u024f\u0400-\u04ff"
_GAP = r"[ .\u00a0\u202f\u2010-\u2013-]"
_IN_PHONE = rf"(?:{_GAP}|[()/])"
_OF_A_SECRET = r"""(?:[^\s"'\\,&]|&(?![\w-]+=))"""
# These two only save time: they rule out most places in prose before the slow patterns are tried.
_MAY_START = rf"(?={WORD_START}\S|[-:])"
_MAY_BE_A_NAME = r"""(?=[\w.-]{,80}+(?:[\\"':=]| (?:[:=]|is |(?i:key))))"""
_PERSONAL = re.compile(
    rf"{_MAY_START}(?:(?P<key>{TOKEN})"
    rf"|(?P<name>{WORD_START}{_MAY_BE_A_NAME}(?i:{CREDENTIAL}"
    rf"|\w{{,20}}(?:api|secret|private)[ _-]?key|(?<=[?&])key)"
    r"(?:\\?[\"']? ?[:=] ?| is )\\?[\"']?(?!\$?\{)|(?P<url>://[^\s/:@]+:))(?P<secret>"
    rf"(?(url)[^\s/@\"]+(?=@)|(?={_OF_A_SECRET}{{,40}}?(?:[\d!#$%]|[a-z][A-Z]{{2}}))"
    rf"{_OF_A_SECRET}{{6,}}(?<![.)}}\]])))"
    rf"|(?P<email>{WORD_START}(?:[OoDd]')?[{_LETTER}][{_LETTER}.+%-]{{,63}}(?:@|%40)"
    rf"(?:[{_LETTER}-]+\.)+(?!png|jpe?g)[A-Za-z\u0430-\u044f]{{2,}})"
    rf"|(?P<card>{WORD_START}(?<!\d[.-])[2-6]\d{{3}}(?:\d{{9,15}}|(?:{_GAP}{{1,2}}\d{{4}}){{3}}"
    rf"(?:{_GAP}\d{{3}})?|{_GAP}\d{{6}}{_GAP}\d{{4,5}}|(?:{_GAP}\d{{3}}){{3}}"
    rf"|{_GAP}\d{{4}}{_GAP}\d{{4}}{_GAP}?\d|\d\d{_GAP}\d{{13}})(?!\w|[.-]\d))"
    rf"|(?P<phone>{WORD_START}(?<!\w[.-])(?:(?:\+|00(?=[1-9]\d? ))\d(?:{_IN_PHONE}{{,2}}\d){{7,13}}"
    rf"|(?:1{_GAP})?(?:\(\d{{2,4}}\){_GAP}?\d{{3,5}}{_GAP}?|\d{{3}}(?:{_GAP}|/)\d{{3}}{_GAP})\d{{4}}"
    r"|0\d{1,4}[ -]\d{3,4}[ -]?\d{3,4}|0\d(?:[ .]\d\d){4}|(?:86)?1[3-9]\d(?:[ -]?\d{4}){2})"
    r"(?!(?!x\d)\w|[.-]\d))"
    rf"|(?P<digits>{WORD_START}(?<!\w[.-])(?:\d{{7,15}}|\d{{3,5}}[ /-]\d{{4,8}}"
    r"|\d{2,3}(?: \d{2,3}){2,4}(?! \d))(?!\w|[.-]\d)))",
    re.ASCII,
)
_IBAN_GAP = r"(?:[ \u00a0\u202f]|\\+u(?:00a0|202f))"
_IBAN_GROUPS = rf"(?:{_IBAN_GAP}?[a-z\d]{{4}}){{2,7}}(?:{_IBAN_GAP}?[a-z\d]{{1,3}})?"
_IBAN = re.compile(rf"(?ai){WORD_START}(?=([a-z]{{2}}\d\d{_IBAN_GROUPS})\b)")
_BEFORE_A_PHONE = re.compile(
    r"((?<![a-z])((tele)?phone|mobile|cell|tel(?![a-z])|fax|whatsapp|(call|text|reach) (me|us))"
    r"|(?-i:[a-z]{2}Phone)|my number|电话|電話|手机)((?!order|id\b)[^\d.,]|(?<=tel| no)\.){,18}$"
    r"|phones?[\W_]+\{[^{}]*(?<!\w)(number|value)\W+$",
    re.IGNORECASE,
)
_BEFORE_ANOTHER_NUMBER = re.compile(
    r"(order|invoice|tracking|ticket|booking|reference|serial|sku|isbn|amount|total|订单号?)"
    r"([^\w,.]|_|number|no\.?|id|is){,8}$|[$€£]$",
    re.IGNORECASE,
)
_NO_SECRET = re.compile(r"(?i)(?!.*(passw|pwd|://))[\w.-]+(\W+| is )[\d.%-]{6,10}")
ANY_STAND_IN = re.compile(r"(person|key-|5\W{,2}5\W{,2}5|4000\W{,2}00|[A-Z]{2}\d\d0000)(\W{,2}\d)+")
_DIGITS_OF_A_LINE = 9
"""A phone number ends in these with or without its country's code."""


def _plain(found: re.Match[str]) -> str:
    return chr(int(found[0][-4:], 16) if found[0][0] == "\\" else ord(found[0]) - 0xFEE0)


def _luhn(digits: str) -> int:
    weighed = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(sum(divmod(value, 10)) for value in weighed) % 10


def _mod_97(iban: str) -> int:
    return int("".join(str(int(sign, 36)) for sign in iban[4:] + iban[:4])) % 97


def _with_last_digits(written: str, digits: str) -> str:
    waiting = list(digits)
    return re.sub(r"\d", lambda old: waiting.pop() if waiting else old[0], written[::-1])[::-1]


class StandIns:
    """A stand-in is a hash under a secret that git ignores, so trying values reveals nothing."""

    def __init__(self, root: Path) -> None:
        folder = state_folder(root)
        if not (folder / _SECRET_FILE).exists():
            write_new_files(folder, {_SECRET_FILE: secrets.token_hex()})
        self._secret = read_text(folder / _SECRET_FILE).encode()
        self._phones: set[str] = set()
        self._public: set[str] = set()
        self._in_text = cache(self._with_stand_ins)
        self._found_in = cache(lambda text: list(_PERSONAL.finditer(text)))

    def keep_contacts_in(self, text: str) -> None:
        """Leaves this text's email addresses and phone numbers as they are, wherever they occur."""
        contacts = ("email", "phone", "digits")
        self._public |= {one[0] for one in _PERSONAL.finditer(text) if one.lastgroup in contacts}
        self._in_text.cache_clear()

    def replaced(self, value: Any) -> Any:
        """Returns JSON data with stand-ins. A number that is once a phone's is so everywhere."""
        self._in_value(value)
        self._in_text.cache_clear()
        return self._in_value(value)

    def _with_stand_ins(self, text: str) -> str:
        text = self._without_ibans(text)
        plain = _DISGUISED.sub(_plain, text)
        written = list(text) if plain == text else re.findall(rf"(?as){_DISGUISED.pattern}|.", text)
        for found in self._found_in(plain):
            if (new := self._stand_in(found)) != found[0]:
                marks = zip_longest(
                    written[found.start() : found.end()], found[0], new, fillvalue=""
                )
                new = "".join(old if a == b and not a.isalnum() else b for old, a, b in marks)
                written[found.start() : found.end()] = [new, *[""] * (len(found[0]) - 1)]
        return "".join(written)

    def _without_ibans(self, text: str) -> str:
        """Words may follow one in a match. With gaps, its stand-in would be taken for a card."""
        for found in _IBAN.findall(text):
            for end in reversed([*re.finditer(rf"{_IBAN_GAP}|$", found)]):
                iban = re.sub(_IBAN_GAP, "", written := found[: end.start()]).upper()
                if len(iban) >= 15 and re.match(r"(\D*\d){10}", iban) and _mod_97(iban) == 1:
                    new = f"{iban[:2]}000000{self._digits(iban, len(iban) - 8)}"
                    text = text.replace(written, f"{new[:2]}{98 - _mod_97(new):02}{new[4:]}")
        return text

    def _in_value(self, value: Any, name: str = "") -> Any:
        if isinstance(value, dict):
            return {
                self._in_text(key): self._in_value(
                    item, name if key in ("number", "value") else key
                )
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self._in_value(item, name) for item in value]
        if type(value) not in (str, int):
            return value
        label = re.sub(r"[\W\d]", "_", name) + ": "  # A key such as `phone` says what its value is.
        text = self._in_text(f"{label}{value}").removeprefix(label)
        return int(text) if isinstance(value, int) and text.lstrip("-").isdigit() else text

    def _digits(self, value: str, count: int) -> str:
        return str(int.from_bytes(hmac.digest(self._secret, value.encode(), "sha256")))[-count:]

    def _stand_in(self, found: re.Match[str]) -> str:
        kind, written = found.lastgroup, found[0]
        if written in self._public:
            return written
        if kind == "email":
            return f"person{self._digits(written.lower().replace('%40', '@'), 9)}@example.com"
        if kind == "secret" and _NO_SECRET.fullmatch(written):
            return written
        if kind in ("key", "secret"):
            return f"{found['name'] or ''}key-{self._digits(found[kind], 12)}"
        digits = re.sub(r"\D", "", written)
        before = found.string[max(0, found.start() - 80) : found.start()]
        is_plain_to_see = written[0] in "+(" or (kind == "card" and written != digits)
        if not is_plain_to_see and _BEFORE_ANOTHER_NUMBER.search(before):
            return written
        if kind == "card" and _luhn(digits) == 0:
            start = "400000" + self._digits(digits, len(digits) - 7)
            return _with_last_digits(written, f"{start}{-_luhn(start + '0') % 10}")
        if kind == "card" and (with_code := re.fullmatch(r"(.{19,})(\D\d{3})", written)):
            return self._in_text(with_code[1]) + with_code[2]
        line = digits[-_DIGITS_OF_A_LINE:]
        is_amount = re.fullmatch(r"\+(\d+\.\d\d?|0\.\d+)", written)
        if (kind == "phone" and not is_amount) or _BEFORE_A_PHONE.search(before):
            self._phones.add(line)
        if line not in self._phones:
            return written
        return _with_last_digits(written, ("555" + self._digits(line, 7))[: len(digits)])
