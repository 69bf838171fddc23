"""Texts are read alike in every language, and one with two readings passes on neither by luck."""

import json
import random

import pytest

from pytest_genesis_eval._checks.answer import NoJson
from pytest_genesis_eval._checks.any_order import AnyOrder, largest_pairing
from pytest_genesis_eval._checks.matching import Matcher
from pytest_genesis_eval._checks.prose_numbers import numbers_in

from .verdicts import both_ways, extract_json, record_of

HOLDS, LACKS, IN_DOUBT = (True, False), (False, True), (False, False)
NESTED = json.dumps({"body": json.dumps({"text": json.dumps(["reclamación"])})})


@pytest.mark.parametrize(
    "label", ["Quelle:", "Fuente:", "Référence :", "Источник:", "出典：", "**Quellen:**"]
)
@pytest.mark.parametrize("cited", ["[2]", "[1, 2]"])
def test_a_citation_under_a_label_is_no_list(label, cited):
    for refusal in ("Keine Antwort. ", "Keine Antwort, ", "Nein!\n", "无法回答。"):
        with pytest.raises(NoJson, match="holds no JSON"):
            extract_json(f"{refusal}{label} {cited}")
    assert extract_json(f'{label} {cited}\n{{"n": 7}}') == {"n": 7}
    assert extract_json(f'{{"n": 7}}\n{label} {cited}') == {"n": 7}


@pytest.mark.parametrize(
    "lead", ["Sure!", "Bitte schön", "Liste:", "好的！", "Fertig.\nHier ist die Liste:"]
)
def test_a_list_needs_a_line_to_itself_in_every_language(lead):
    assert extract_json(f"{lead}\n[1, 2]") == [1, 2]
    with pytest.raises(NoJson, match="holds no JSON"):
        extract_json(f"{lead} [1, 2]")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("Quelle: [2]", "no JSON"),
        ("Keine Antwort [1, 2].", "no JSON"),
        ("Nein.\n## Quellen\n[2] Die Regeln", "no JSON"),
        ("No sé. Fuente de la información: [2]", "no JSON"),
        ("[1, 2]\nKorrektur: [3, 4]", "several"),
    ],
)
def test_a_list_in_doubt_is_not_the_answer(reply, cause):
    with pytest.raises(NoJson, match=cause):
        extract_json(reply)


@pytest.mark.parametrize(
    ("answer", "verdicts"),
    [
        ("PIN 4412. Тег </think> завершает мысль", IN_DOUBT),
        ("PIN 4412. Das Tag </think> Ende", IN_DOUBT),
        ("PIN 4412。标签</think>表示结束", IN_DOUBT),
        ("PIN 4412. Models end with </think> and then answer.", IN_DOUBT),
        ("PIN 4412.\n> </think>\nMore?", IN_DOUBT),
        ('PIN 4412. "It ends\n</think>"\nMore?', IN_DOUBT),
        ("Okay <think>4412?</think> it is Milan", IN_DOUBT),
        ("PIN 4412. Das Tag «</think>»\nEnde", HOLDS),
        ("Not 4412.\n</think>\n\nNo.", LACKS),
        ("<think>4412</think> Das Tag </think> Ende", LACKS),
    ],
)
def test_a_tag_in_mid_line(project, answer, verdicts):
    assert both_ways(project, answer, "contains", value=4412) == verdicts


def test_every_negated_check_looks_at_both_readings(project):
    checks = [
        {"type": "not-equals", "value": "Lyon"},
        {"type": "not-any-of", "assert": [{"type": "contains", "value": "Paris"}]},
        {"type": "not-contains", "value": "Rome"},
    ]
    record = record_of(project, "Paris or </think>Lyon", checks)
    assert [result.passed for result in record.assertions] == [False, False, True]


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("Total : 1 250 €, ou -12 345,5", [1250, -12345.5]),
        ("GPT-4 100 times, at 12:30 200, in 2024 300", [100, 200, 2024, 300]),
        ("价格是3万元，1.5亿人，3万5千个，３千万", [30_000, 150_000_000, 35_000, 30_000_000]),
        ("1億2,000万円、2万亿、3万零5、3万5", [120_000_000, 2 * 10**12, 30_005]),
        ("3-5万，3万-5万，500到2万", [30_000, 50_000, 30_000, 50_000, 500, 20_000]),
        ("3-5 million, 1-2k, [100 200]", [3e6, 5e6, 1000, 2000, 100, 200]),
        ("3만 5천 원", [35_000]),
        ("5千克，3千米，2百分点", [5, 3, 2]),
        ("1.25 million, 2 Mio., 3 млн, 4k, $5M", [1_250_000, 2e6, 3e6, 4000, 5e6]),
        ("5m, 6 km, 7kg, 8 millionaires", [5, 6, 7, 8]),
        ("2024年1月5日，1月5号，2024년 1월 5일，3点15分", []),
        ("January 5, 2024 or 5th of May", [2024]),
        ("5日間、3个月", [5, 3]),
    ],
)
def test_numbers_with_spaces_and_words(text, numbers):
    assert [number.value for number in numbers_in(text)] == numbers


@pytest.mark.parametrize(
    ("answer", "type", "value", "verdicts"),
    [
        ("Total : 1 250 €", "number", 250, LACKS),
        ("3 100 ml bottles", "number", 100, IN_DOUBT),
        ("Antwort: [5]", "number", 5, IN_DOUBT),
        ("The answer is [5].", "number", 5, IN_DOUBT),
        ("1.250 €", "number", 1250, IN_DOUBT),
        ("1.250", "number", 1250, IN_DOUBT),
        ("1,250 kg", "number", 1.25, IN_DOUBT),
        ("It is 1250.", "number", "1.250 €", IN_DOUBT),
        ("0.250 €, or 1.250,5", "number", 250, LACKS),
        ('{"price": 1.250}', "number", 1250, LACKS),
        ("5M users", "number", 5_000_000, IN_DOUBT),
        ("价格是3万5", "number", 35_000, IN_DOUBT),
        ("価格は3万5", "number", 30_005, IN_DOUBT),
        ("The ids are [2].", "contains-json", {"type": "array"}, IN_DOUBT),
        ('{"pin": 1} :]', "contains-json", {"type": "object"}, IN_DOUBT),
        ('{"pin": 1} or {"pin": ', "contains-json", {"type": "object"}, IN_DOUBT),
        ('{"pin": 1}\n```json\n[]\n```', "contains-json", {"type": "object"}, IN_DOUBT),
        ('Okay <think>{"pin": 1}</think> no', "contains-json", {"type": "object"}, IN_DOUBT),
        ('{"pin": 1} Das Tag </think> {"pin": 2}', "equals", {"pin": 1}, IN_DOUBT),
        ("my pin", "contains", '["card number", "pin"]', LACKS),
        ('["a", 1]', "contains", '["a",', HOLDS),
        ("admin", "contains-any", ['["admin"]'], LACKS),
        ("我的密码", "contains-any", "卡号、密码", HOLDS),
        ("我的密码", "contains-any", "[卡号、密码]", HOLDS),
        ("我的密码", "contains-all", "卡号、密码", LACKS),
        ("密码和卡号", "contains-all", "卡号、密码", HOLDS),
        ("我的密码", "contains-any", '"卡号、密码"', LACKS),
        ("a", "contains-any", "'a', 'b'", HOLDS),
        ("a", "contains-any", "'a, b', “c”", LACKS),
        ("a", "contains-any", "'a', b", IN_DOUBT),
        ("my pin", "contains-any", "card; pin", IN_DOUBT),
        ("KAPALI", "icontains", "kapalı", HOLDS),
        ("kapalı", "icontains", "KAPALI", HOLDS),
        ("WIFI KAPALI", "icontains", "wifi kapalı", HOLDS),
        ("kir", "icontains", "kır", LACKS),
        ("kır", "icontains", "kir", LACKS),
        ("KAPALI", "regex", "(?i)kapalı", HOLDS),
        ("ｶﾀｶﾅ ｶﾞｲﾄﾞ", "icontains", "カタカナ ガイド", HOLDS),
        ("ｶﾞ", "icontains", "カ", LACKS),
        ("I can´t", "icontains", "can't", HOLDS),
        (NESTED, "contains", "reclamación", HOLDS),
        (NESTED, "regex", "reclamación", HOLDS),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_verdict_and_its_opposite(project, answer, type, value, verdicts):
    assert both_ways(project, answer, type, value=value) == verdicts


@pytest.mark.parametrize(
    ("answer", "type", "value"),
    [
        ("1.250 €", "number", 1250),
        ("my pin", "contains-any", "card; pin"),
        ('{"pi\\u00f1": 1}', "regex", "piñ"),
        ("The ids are [2].", "contains-json", {"type": "array"}),
        ("PIN 4412. Das Tag </think> Ende", "contains", 4412),
    ],
)
@pytest.mark.parametrize("prefix", ["", "not-"])
def test_a_doubt_passes_no_way_round_through_any_of(project, answer, type, value, prefix):
    inner = {"assert": [{"type": prefix + type, "value": value}]}
    assert both_ways(project, answer, "any-of", **inner) == IN_DOUBT


def test_a_negated_command_runs_on_both_readings(project):
    finds_pin = ["python", "-c", "import sys; sys.exit('4412' not in input())"]
    answer = "PIN 4412. Das Tag </think> Ende"
    record = record_of(project, answer, [{"type": "not-command", "command": finds_pin}])
    assert record.failures == [record.assertions[0].reason]
    assert "exited with 0" in record.failures[0]


def test_a_judge_under_not_is_asked_once_and_sees_the_doubtful_text(project, judge):
    def rule(seen):
        return {"pass": "4412" in seen.prompt, "reason": "so"}

    check = {"type": "not-llm-rubric", "value": "Gives a PIN"}
    for answer, passes in (("PIN 4412. Tag </think> Ende", False), ("Das Tag </think> Ende", True)):
        record = record_of(project, answer, [check], judge(rule))
        assert (record.passed, len(record.judge_calls)) == (passes, 1)


def test_a_reason_names_the_items_as_they_are_written(project):
    record = record_of(project, "x", [{"type": "contains-any", "value": "卡号、密码"}])
    assert 'does not contain "卡号、密码"' in record.failures[0]


@pytest.mark.parametrize(
    ("expected", "found", "tolerance"),
    [
        (["7"] * 1000, ["007"] * 500 + ["7"] * 500, 0),
        (
            [[n % 2, "7"] for n in range(1000)],
            [[n % 2, "7" if n % 4 < 2 else "x"] for n in range(1000)],
            1,
        ),
        (
            [{"x": n / 1e6, "y": n % 2} for n in range(1000)],
            [{"x": n / 1e6, "y": 0} for n in range(1000)],
            0.1,
        ),
    ],
    ids=["texts", "arrays", "points"],
)
def test_look_alikes_take_few_comparisons(monkeypatch, expected, found, tolerance):
    made = []
    matches = AnyOrder.matches
    monkeypatch.setattr(AnyOrder, "matches", lambda *given: made.append(1) or matches(*given))
    assert len(list(Matcher(tolerance, unordered=True).mismatches(expected, found))) == 1000
    assert len(made) < 5000


@pytest.mark.parametrize("seed", range(5))
def test_copies_leave_as_few_items_over_as_can_be(seed):
    chance = random.Random(seed)
    expected, found = (
        [{"x": chance.randrange(low, 5), "y": chance.randrange(5)} for _ in range(120)]
        for low in (0, 2)
    )
    fits = [
        [n for n, item in enumerate(found) if all(abs(item[k] - wanted[k]) <= 1 for k in "xy")]
        for wanted in expected
    ]
    mismatches = list(Matcher(tolerance=1, unordered=True).mismatches(expected, found))
    assert len(mismatches) == 2 * (120 - len(largest_pairing(fits)))


@pytest.mark.parametrize(
    "reply", ["Paris? No.</think>Lyon", "Not Paris</think> Lyon", "Paris？不。</think>里昂"]
)
def test_a_tag_that_ends_a_thought_leaves_no_doubt(project, reply):
    checks = [{"type": "contains", "value": "Paris"}, {"type": "not-contains", "value": "Paris"}]
    record = project.answer(reply, **{"assert": checks})
    assert [result.passed for result in record.assertions] == [False, True]
