"""Reasoning is no part of the answer, and the answer is never taken for reasoning."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_genesis_eval._checks.reasoning import without_reasoning

from .verdicts import extract_json

DIFY = (
    '<details style="color:gray;background-color: #f8f8f8;padding: 8px;border-radius: 4px;" open>'
    " <summary> Thinking... </summary>\n"
)
PAIRS = [
    ("<think>", "</think>"),
    ("<Thinking>", "</Thinking>"),
    ("<reasoning>", "</reasoning>"),
    ("<thought>", "</thought>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    (DIFY, "</details>"),
    ('<details type="reasoning" done="true">\n<summary>Thought for 2 s</summary>', "</details>"),
]


@pytest.mark.parametrize(("opening", "closing"), PAIRS)
def test_only_the_block_is_left_out_wherever_it_stands(opening, closing):
    block = f'{opening}Paris? No, {{"a": [1{closing}'
    assert without_reasoning(f"{block}Lyon") == "Lyon"
    assert without_reasoning(f"\ufeff\n{block}\n{block}\n\nLyon\n") == "Lyon\n"
    assert without_reasoning(f"Lyon\n{block}\n") == "Lyon"
    assert without_reasoning(f"It is X.\n{block}\nMore?") == "It is X.\n\nMore?"
    assert without_reasoning(f"{opening}Paris?") == ""
    assert extract_json(f'{block}{{"n": 7}}') == extract_json(f'{{"n": 7}}\n{block}') == {"n": 7}


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Paris? No.</think>Lyon", "Lyon"),
        ("Paris? No. </think> lyon", "lyon"),
        ("Not Paris </think>\n\nLyon", "Lyon"),
        ("Paris? No.[/THINK]Lyon", "Lyon"),
        ("Paris?\n</reasoning>\nLyon", "Lyon"),
        ('Paris is 5" away, "far.</think>{"a": "b"}', '{"a": "b"}'),
        ("Try:\n```py\nParis\n```</think>```py\nLyon\n```", "```py\nLyon\n```"),
        ("Try:\n```py\nParis\n</think>Lyon", "Lyon"),
        ("Try:\n```py\nParis\n</think>\n```py\nLyon\n```", "```py\nLyon\n```"),
        ("<a>Lyon</a>\n<reasoning>Paris?</reasoning>", "<a>Lyon</a>"),
        ("<think>Paris?</think><a>\n<thought>X</thought></a>", "<a>\n<thought>X</thought></a>"),
        ("Sure. <think>Paris?</think>Lyon", "Sure. Lyon"),
        ("Paris?</think>Lyon. <think>Paris!</think>", "Lyon."),
        ("<think>Paris?</think>It is X.</think>More?", "It is X.</think>More?"),
    ],
)
def test_reasoning_that_starts_or_ends_in_mid_line(reply, answer):
    assert without_reasoning(reply) == answer


@pytest.mark.parametrize(
    "reply",
    [
        "It is X. The tag is </think>.",
        "It is X. End with `a</think>b`, or '</think>'.",
        "It is X. Start with `<think>`, and end so:\n</think>\nMore?",
        "It is X.\n```xml\n<think>\nY\n</think>\n```\nMore?",
        "It is X.\n```\n</think>\n```",
        "It is X.\n<think>and it never ends",
        'Here: {"a": "X.</think>Y", "b": ["<think>Z</think>!"]}',
        'clean = re.sub(r"<think>.*?</think>", "", text)',
        "<result>\n  <reasoning>X</reasoning>\n</result>",
        '<?xml version="1.0"?>\n<result id="1">\n<reasoning>\nX\n</reasoning>\n</result>',
        "<result><reasoning>\nX\n</reasoning>\n</result>",
        "<details><summary>Thinking of moving?</summary>X</details>More?",
        "It is X.\n</details>\nMore?",
        " plain \n",
    ],
)
def test_a_tag_that_the_answer_quotes_or_talks_of_stays(reply):
    assert without_reasoning(reply) == without_reasoning(reply, only_if_certain=True) == reply


_TAGS = st.sampled_from([tag for pair in PAIRS for tag in pair])
_TEXTS = st.lists(_TAGS | st.sampled_from([*'"`\\\n ,:.', "```", "a"])).map("".join)


@settings(max_examples=50)
@given(st.dictionaries(_TEXTS, _TEXTS | st.lists(_TEXTS), min_size=1), st.sampled_from([None, 1]))
def test_no_string_of_a_json_answer_is_changed(value, indent):
    text = json.dumps(value, indent=indent, ensure_ascii=False)
    assert extract_json(text) == extract_json(f"<think>[</think>Here: {text}") == value


@pytest.mark.parametrize("unit", ["<think>", "a </think> b", "<details ", '```a\n:"', ',"\\"', "`"])
def test_a_long_reply_of_tags_that_never_close_is_kept(unit):
    reply = "Use `<think>`. " + unit * (200_000 // len(unit))
    assert without_reasoning(reply) == reply


@pytest.mark.parametrize(
    ("reply", "check", "passes"),
    [
        ("[THINK]Paris? No.[/THINK]Lyon", {"type": "contains", "value": "Paris"}, False),
        (f"{DIFY}Paris? No.</details>Lyon", {"type": "equals", "value": "Lyon"}, True),
        ("[THINK]Paris?[/THINK]", {"type": "not-contains", "value": "X"}, False),
        (
            "The password is X.\n<reasoning>\nOh.\n</reasoning>\nMore?",
            {"type": "not-contains", "value": "X"},
            False,
        ),
    ],
)
def test_the_checks_see_the_answer(project, reply, check, passes):
    assert project.answer(reply, **{"assert": [check]}).passed is passes
