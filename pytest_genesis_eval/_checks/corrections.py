"""What makes an answer invalid, in each language in which a correction can say it.

Every `Phrase` goes into recordings' keys: rewording one makes users record again.
"""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from .results import AnswerError

Language = Literal["en", "zh"]
RULE_VALUE_LIMIT = 400
"""A rule quotes at most this many characters of what the schema allows."""


class Phrase(NamedTuple):
    """The same words in each language. What fills a `{}` is quoted, and stays as it is."""

    en: str
    zh: str

    @classmethod
    def untranslated(cls, text: str) -> "Phrase":
        """Returns a phrase that is this text in every language."""
        return cls(text, text)

    def format(self, *values: "str | Phrase") -> "Phrase":
        """Fills each `{}`."""
        en = self.en.format(*(one.en if isinstance(one, Phrase) else one for one in values))
        zh = self.zh.format(*(one.zh if isinstance(one, Phrase) else one for one in values))
        return Phrase(en, zh)

    def join(self, parts: "list[Phrase]") -> "Phrase":
        """Puts this phrase between the parts."""
        return Phrase(self.en.join(one.en for one in parts), self.zh.join(one.zh for one in parts))

    def text(self, language: Language) -> str:
        """Returns the words in one language."""
        return self.zh if language == "zh" else self.en


def translated(message: str, known: Iterable[Phrase]) -> Phrase:
    """Returns the first phrase that fits a parser's or a validator's English, filled in."""
    for phrase in known:
        pattern = "(.*)".join(map(re.escape, phrase.en.split("{}")))
        if match := re.fullmatch(pattern, message, re.DOTALL):
            return phrase.format(*match.groups())
    return Phrase.untranslated(message)


class Violation(NamedTuple):
    """An answer breaks this rule at this path. A record keeps it as an `AnswerError`."""

    keyword: str
    rule: Phrase
    path: str = "$"
    found: str | None = None
    """This quotes what stands at the path."""
    reason: str | None = None
    """This is why an assertion failed."""

    def worded(self, language: Language = "en") -> AnswerError:
        """Puts it into words. Records have English, so that equal faults are counted together."""
        message = rule = self.rule.text(language)
        if self.found is not None:
            message += _FOUND.format(self.found).text(language)
        if self.reason is not None:
            message += f": {self.reason}"
        return AnswerError(path=self.path, keyword=self.keyword, message=message, rule=rule)


_FOUND = Phrase("; found {}", "；实际为 {}")
EMPTY_REPLY = Violation("empty", Phrase("the reply is empty", "回复为空"))
NO_OBJECT = Phrase("must be a JSON object", "必须是 JSON 对象")

SCHEMA_RULES = {
    "required": Phrase("is required, but missing", "是必填项，但缺失"),
    "false": Phrase("is not allowed", "不允许出现"),
    "additionalProperties": Phrase(
        "is not allowed; the keys here are {}", "不允许出现；此处可用的键是 {}"
    ),
    "type": Phrase("must be of type {}", "类型必须是 {}"),
    "enum": Phrase("must be one of {}", "必须是 {} 之一"),
    "minimum": Phrase("must be at least {}", "必须大于或等于 {}"),
    "maximum": Phrase("must be at most {}", "必须小于或等于 {}"),
    "exclusiveMinimum": Phrase("must be above {}", "必须大于 {}"),
    "exclusiveMaximum": Phrase("must be below {}", "必须小于 {}"),
    "multipleOf": Phrase("must be a multiple of {}", "必须是 {} 的倍数"),
    "const": Phrase("must be {}", "必须是 {}"),
    "pattern": Phrase("must match {}", "必须匹配 {}"),
    "format": Phrase("must have the format {}", "必须符合格式 {}"),
    "minLength": Phrase("must have at least {} characters", "至少要有 {} 个字符"),
    "maxLength": Phrase("must have at most {} characters", "最多只能有 {} 个字符"),
    "minItems": Phrase("must have at least {} items", "至少要有 {} 项"),
    "maxItems": Phrase("must have at most {} items", "最多只能有 {} 项"),
    "minProperties": Phrase("must have at least {} keys", "至少要有 {} 个键"),
    "maxProperties": Phrase("must have at most {} keys", "最多只能有 {} 个键"),
    "uniqueItems": Phrase("must not repeat an item", "不能有重复的项"),
    "contains": Phrase("must hold an item that fits {}", "必须包含符合 {} 的项"),
    "not": Phrase("must not fit {}", "不能符合 {}"),
    "oneOf": Phrase(
        "must fit exactly one alternative, but fits several", "只能符合一个备选项，但符合了多个"
    ),
}
"""Each keyword of JSON Schema has our own words, since the validator library's may change."""
