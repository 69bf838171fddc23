"""With `correction.language = "zh"`, a correction is in Chinese but for what it quotes."""

import re

import pytest

from pytest_genesis_eval._checks.answer import NoJson, find_json
from pytest_genesis_eval._checks.corrections import SCHEMA_RULES, Violation
from pytest_genesis_eval._gating.own_standard import prompt_hash

CHINESE = 'schema = "reply.schema.json"\n[correction]\nlanguage = "zh"\nmax_attempts = 2\n'
SCHEMA = {
    "type": "object",
    "required": ["r"],
    "additionalProperties": False,
    "properties": {
        "r": {},
        "t": {"type": ["string", "null"]},
        "c": {"const": "at least 3; found"},
        "a b": {"anyOf": [{"minimum": 5}, {"maximum": 1}]},
    },
}


@pytest.fixture
def correction(project, server):
    project.write("cases/reply.schema.json", SCHEMA)

    def correction(reply, settings=CHINESE):
        attempts = project.answer(reply, settings).self_correction.history
        assert attempts[0].validation_result.report in server.requests[-1].said[-1]
        return server.requests[-1].said[-1]

    return correction


def test_a_correction_is_in_chinese(correction):
    first, *errors, last = correction({"t": 1, "c": 2, "a b": 3, "x": 4}).split("\n")
    assert (first, last[:3]) == ("这个回答无效：", "请重新")
    assert set(errors) == {
        "- $.r: 是必填项，但缺失",
        "- $.t: 类型必须是 string 或 null；实际为 1",
        '- $.c: 必须是 "at least 3; found"；实际为 2',
        '- $["a b"]: 必须符合其中一个备选项：$["a b"] 必须大于或等于 5，或 $["a b"] 必须小于或等于 1；实际为 3',  # noqa: E501
        '- $.x: 不允许出现；此处可用的键是 ["r","t","c","a b"]',
    }


def test_no_english_is_left(correction):
    many_keys = {f"k{number}": 1 for number in range(60)}
    for reply in ("", "好", '{"r": ', '{"r": 1, "r": 2}', '{"r": 1} {"r": 2}', many_keys):
        assert re.findall("[a-z]{2,}", correction(reply)) == []
    for keyword, rule in SCHEMA_RULES.items():
        message = Violation(keyword, rule.format("7"), found="8").worded("zh").message
        assert re.findall("[a-z]", message) == []
        assert message.count("7") == rule.en.count("{}")


def test_what_is_quoted_is_never_taken_for_our_own_words(project, correction):
    project.write("cases/reply.schema.json", {"anyOf": [{"const": "free, or $5"}, {"const": 1}]})
    assert '$ 必须是 "free, or $5"，或 $ 必须是 1；实际为 2' in correction("2")


def test_pydantics_errors_are_in_chinese_and_the_applications_own_stay(project, correction):
    project.write(
        "shapes.py",
        """
        from pydantic import BaseModel, Field, field_validator

        class Order(BaseModel):
            id: int
            count: int = Field(ge=1)
            size: int

            @field_validator("size")
            def odd(cls, size):
                raise ValueError("must be odd")
        """,
    )
    settings = CHINESE.replace("reply.schema.json", "shapes:Order")
    assert correction({"count": 0, "size": 2}, settings).split("\n")[1:-1] == [
        "- $.id: 是必填项，但缺失",
        "- $.count: 必须大于或等于 1；实际为 0",
        "- $.size: must be odd；实际为 2",
    ]


def test_an_own_template_gets_chinese_errors_and_the_record_keeps_english(project, correction):
    project.write("cases/again.md", "{{ errors[0].message }}\n{{ report }}")
    settings = CHINESE + '[prompt]\ncorrection = "again.md"'
    assert correction({}, settings) == "是必填项，但缺失\n- $.r: 是必填项，但缺失"
    (error,) = project.answer({}, CHINESE).auto_eval.correctness.validation_errors
    assert error.rule == "is required, but missing"


def test_only_another_language_changes_what_is_under_test(project):
    def hash_under(settings):
        project.suite([], f"[correction]\n{settings}")
        return prompt_hash(project.load()[0])

    assert hash_under("") == hash_under('language = "en"') != hash_under('language = "zh"')


@pytest.mark.parametrize(
    ("reply", "english", "chinese"),
    [
        ('{"digits": 1, "digits": 2}', 'the key "digits" is repeated', '键 "digits" 重复'),
        ("[NaN]", "NaN is not a JSON number", "NaN 不是 JSON 数字"),
        ("[" * 101 + "]" * 101, "it is nested more than 100 levels deep", "嵌套超过 100 层"),
        ('["\\ud800"]', "a string holds half of a surrogate pair", "字符串中有不完整的代理对"),
        ("1" * 5000, "a number is too long", "数字过长"),
    ],
    ids=["key", "number", "depth", "surrogate", "length"],
)
def test_each_flaw_of_json_has_its_words(reply, english, chinese):
    with pytest.raises(NoJson) as raised:
        find_json(reply)
    assert raised.value.why == (
        f"the JSON is not acceptable: {english}",
        f"JSON 不可接受：{chinese}",
    )
