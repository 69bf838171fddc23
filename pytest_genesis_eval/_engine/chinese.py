"""Puts the errors of an answer into Chinese, for `correction.language = "zh"`.

A record keeps its errors in English, so that equal faults are counted together in any language.
These words go into recording keys: rewording one makes users record again.
"""

import re
from functools import cache

from .._checks.results import AnswerError

_FOUND = "; found "
_ALTERNATIVES = "must fit one alternative: "
_NEXT_ALTERNATIVE = re.compile(r", or (?=\$)")
_PATH_AND_RULE = re.compile(r"""(\$(?:"(?:[^"\\]|\\.)*+"|[^ "])*+) (.*)""", re.DOTALL)

# Each {} is quoted from the schema and stays as it is. The first rule that fits is taken.
_RULES = {
    "is required, but missing": "是必填项，但缺失",
    "is not allowed": "不允许出现",
    "is not allowed; the keys here are {}": "不允许出现；此处可用的键是 {}",
    "must be a JSON object": "必须是 JSON 对象",
    "must be one of {}": "必须是 {} 之一",
    "must be at least {}": "必须大于或等于 {}",
    "must be at most {}": "必须小于或等于 {}",
    "must be above {}": "必须大于 {}",
    "must be below {}": "必须小于 {}",
    "must be a multiple of {}": "必须是 {} 的倍数",
    "must be {}": "必须是 {}",
    "must match {}": "必须匹配 {}",
    "must have the format {}": "必须符合格式 {}",
    "must have at least {} characters": "至少要有 {} 个字符",
    "must have at most {} characters": "最多只能有 {} 个字符",
    "must have at least {} items": "至少要有 {} 项",
    "must have at most {} items": "最多只能有 {} 项",
    "must have at least {} keys": "至少要有 {} 个键",
    "must have at most {} keys": "最多只能有 {} 个键",
    "must not repeat an item": "不能有重复的项",
    "must hold an item that fits {}": "必须包含符合 {} 的项",
    "must not fit {}": "不能符合 {}",
    "must fit exactly one alternative, but fits several": "只能符合一个备选项，但符合了多个",
    "must satisfy {}": "必须满足 {}",
    "must pass {}": "必须通过 {} 检查",
    # These are about the reply as a whole.
    "the reply is empty": "回复为空",
    "the model refused": "模型拒绝回答",
    "the reply was cut off by the token limit ({})": "回复因 token 上限被截断（{}）",
    "the reply holds no JSON": "回复中没有 JSON",
    "the reply holds several different JSON values; it must hold exactly one": (
        "回复中有多个不同的 JSON 值；必须只有一个"
    ),
    "the JSON is broken: check its brackets, quotes and commas": (
        "JSON 格式有误：请检查括号、引号和逗号"
    ),
    "the JSON is not acceptable: {}": "JSON 不可接受：{}",
    "a number is too long": "数字过长",
    "the key {} is repeated": "键 {} 重复",
    "{} is not a JSON number": "{} 不是 JSON 数字",
    "it is nested more than {} levels deep": "嵌套超过 {} 层",
    "a string holds half of a surrogate pair": "字符串中有不完整的代理对",
    # These are Pydantic's commonest.
    "Field required": "是必填项，但缺失",
    "Extra inputs are not permitted": "不允许出现",
    "Input should be a valid {}": "必须是有效的 {}",
    "Input should be an object": "必须是 JSON 对象",
    "Input should be greater than or equal to {}": "必须大于或等于 {}",
    "Input should be less than or equal to {}": "必须小于或等于 {}",
    "Input should be greater than {}": "必须大于 {}",
    "Input should be less than {}": "必须小于 {}",
    "Input should be a multiple of {}": "必须是 {} 的倍数",
    "Input should be {}": "必须是 {}",
    "String should match pattern {}": "必须匹配 {}",
    "String should have at least {} characters": "至少要有 {} 个字符",
    "String should have at most {} characters": "最多只能有 {} 个字符",
}
_TYPE_RULE = "must be of type "
_UNACCEPTABLE = "the JSON is not acceptable: {}"
_OWN_VALIDATORS = ("value_error", "assertion_error")


def in_chinese(error: AnswerError) -> AnswerError:
    """Gives the error with its rule and message in Chinese. What it quotes stays as it is."""
    is_the_applications_own = error.keyword in _OWN_VALIDATORS
    rule = error.rule if is_the_applications_own else _rule_in_chinese(error.rule)

    details = error.message.removeprefix(error.rule)
    if details.startswith(_FOUND):
        details = f"；实际为 {details.removeprefix(_FOUND)}"
    return error.model_copy(update={"rule": rule, "message": rule + details})


def _rule_in_chinese(rule: str) -> str:
    if rule.startswith(_ALTERNATIVES):
        choices = _NEXT_ALTERNATIVE.split(rule.removeprefix(_ALTERNATIVES))
        return "必须符合其中一个备选项：" + "，或 ".join(map(_choice_in_chinese, choices))
    if rule.startswith(_TYPE_RULE):
        return "类型必须是 " + rule.removeprefix(_TYPE_RULE).replace(" or ", " 或 ")

    for english, chinese in _RULES.items():
        match = _pattern_of(english).fullmatch(rule)
        if match and english == _UNACCEPTABLE:
            return chinese.format(_rule_in_chinese(match[1]))
        if match:
            return chinese.format(*match.groups())
    return rule


def _choice_in_chinese(choice: str) -> str:
    match = _PATH_AND_RULE.fullmatch(choice)
    return f"{match[1]} {_rule_in_chinese(match[2])}" if match else choice


@cache
def _pattern_of(template: str) -> re.Pattern[str]:
    return re.compile("(.*)".join(map(re.escape, template.split("{}"))), re.DOTALL)
