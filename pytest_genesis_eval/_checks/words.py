"""This module counts words, in any script."""

from .texts import composed

# These scripts have no spaces between words: each letter counts as one, as in a word processor.
_UNSPACED = (
    r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}\p{Yi}\p{Line_Break=Complex_Context}"
    r"\u3006\u30fc\uff70]&&[\p{L}\p{Nl}]]"
)
_SPACED = rf"[[\p{{L}}\p{{N}}_]--{_UNSPACED}]"
# By Unicode's rules, vowel signs, accents and joiners belong to the letter before them.
_ATTACHED = r"[\p{Word_Break=Extend}\p{Word_Break=Format}\p{Word_Break=ZWJ}]"
# Hebrew writes abbreviations and foreign sounds with marks inside the word, and Catalan has l·l.
_INNER_MARK = r"""[\u05f3\u05f4]|(?<=\p{Hebrew})["'](?=\p{Hebrew})|(?<=[lL])\u00b7(?=[lL])"""
_WORD = rf"(?V1){_UNSPACED}{_ATTACHED}*+|{_SPACED}(?:{_SPACED}++|{_ATTACHED}|{_INNER_MARK})*+"


def count_words(text: str) -> int:
    """Count the runs of letters and digits, and the letters of scripts that have no spaces."""
    import regex  # it knows Unicode's properties

    return len(regex.findall(_WORD, composed(text)))
