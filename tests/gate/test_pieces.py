"""How prompts are cut into instructions and edits, and how the search treats noise."""

import asyncio
import json
import random
from pathlib import Path

import pytest
from jinja2 import Environment

from pytest_genesis_eval._blame.edits import EditedFile
from pytest_genesis_eval._blame.search import Search
from pytest_genesis_eval._gate.baseline import TrackRecord
from pytest_genesis_eval._gate.half_broken import chance_of_the_gap
from pytest_genesis_eval._trials.prompt_files import is_instruction, omission_of, template_pieces

WRAPPED = "Answer each question in the language in which the customer\nasked it.\n"
FRAGMENTS = [
    "\n",
    "# Heading\n",
    "Be brief.\n",
    "Be very brief.\n",
    "- an item\n  that goes on\n",
    "请用中文回答。\n",
    WRAPPED,
    "{{ prompt\n | upper }}\n",
    "{# a comment\n\nof three lines #}\n",
    "{% raw %}\n{{ braces\n{% endraw %}\n",
    "{%- if a -%}\nOne.\n\n{% for b in c %}\nTwo.\n{% endfor %}\n{% else %}\nThree.\n{% endif %}\n",
    "{% set d = 1 %}\n",
    "{% set f %}Five.\n{% set g = 1 %}\nSix.{% endset %}\n",
    "{% if h %}Seven.\n{% else %}Eight {{ i }}.{% endif %}\n",
    "{% set e %}\nFour.\n{% endset %}\n",
]


def instructions(source):
    return [one.text for one in template_pieces(source) if is_instruction(one)]


def some_prompt(rng):
    return "".join(rng.choices(FRAGMENTS, k=rng.randrange(12)))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Be brief\nUse English\n", ["Be brief\n", "Use English\n"]),
        (f"{WRAPPED}Be brief.", [WRAPPED, "Be brief."]),
        ("Rules:\n1. One\n   and more\n2. Two\n", ["1. One\n   and more\n", "2. Two\n"]),
        ("## Tone\n<rules>\nBe kind.\n</rules>\n---\nTicket: {{ text }}\n", ["Be kind.\n"]),
        ("只回答一个词。\n不要解释。\n", ["只回答一个词。\n", "不要解释。\n"]),
        ("```\na.\n\nb.\n```\n", ["```\na.\n\nb.\n```\n"]),
        ("**Tone:**\n【角色】\nNever give legal advice:\n", ["Never give legal advice:\n"]),
        ("{# Note. #}\n{% include 'a.md' %}\n", []),
    ],
)
def test_what_counts_as_one_instruction(source, expected):
    assert instructions(source) == expected


def test_a_template_stays_sound_without_any_one_piece():
    rng = random.Random(1)
    for _ in range(60):
        source = some_prompt(rng)
        pieces = template_pieces(source)
        assert "".join(piece.text for piece in pieces) == source
        for left_out in pieces:
            assert source.split("\n")[left_out.line - 1] == left_out.text.split("\n")[0]
            staying = omission_of(left_out).staying
            Environment().parse("".join(staying if one is left_out else one.text for one in pieces))


def test_undoing_no_edit_gives_the_new_text_and_undoing_all_the_old():
    rng = random.Random(2)
    for _ in range(200):
        old, new = some_prompt(rng), some_prompt(rng)
        file = EditedFile(Path("a.md"), old, new)
        assert (file.text(file.edits), file.text([])) == (old, new)


def test_the_same_holds_for_json_lists_however_they_are_laid_out():
    rng = random.Random(3)
    items = [{"role": role, "content": text} for role in ("user", "assistant") for text in "a]é"]
    for _ in range(200):
        old, new = (rng.choices(items, k=rng.randrange(6)) for _ in range(2))
        file = EditedFile(Path("a.json"), json.dumps(old), json.dumps(new, indent=2), is_json=True)
        assert (json.loads(file.text(file.edits)), json.loads(file.text([]))) == (old, new)
        assert bool(file.edits) == (old != new)


def test_neighbouring_edits_are_apart_and_a_paragraph_takes_its_blank_line():
    old = "- Be brief.\n- Use English.\n\nSign it.\n"
    new = "- Never guess.\n- Be very brief.\n- Use French.\n"
    edits = EditedFile(Path("a.md"), old, new).edits
    assert [(edit.line, edit.diff) for edit in edits] == [
        (1, "+- Never guess."),
        (2, "-- Be brief.\n+- Be very brief."),
        (3, "-- Use English.\n+- Use French."),
        (3, "-\n-Sign it."),
    ]


def test_fishers_test_gives_the_known_values():
    assert chance_of_the_gap(TrackRecord(0, 5), TrackRecord(5, 5)) == pytest.approx(1 / 252)
    assert chance_of_the_gap(TrackRecord(1, 4), TrackRecord(3, 4)) == pytest.approx(17 / 70)


def test_without_noise_the_search_finds_exactly_the_causes():
    rng = random.Random(4)
    for _ in range(100):
        changes = rng.randrange(4, 30)
        guilty = rng.sample(range(changes), 4)
        cut = rng.randrange(1, 4)
        causes = [frozenset(guilty[:cut]), frozenset(guilty[cut:])][: rng.randrange(1, 3)]

        async def draw(kept, number, causes=causes):
            return not any(cause <= kept for cause in causes)

        assert set(asyncio.run(Search(changes, draw).run()).causes) == set(causes)
