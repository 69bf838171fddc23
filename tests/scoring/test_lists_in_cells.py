"""A list that is written in a sheet's cell is read as a list."""

import csv
import io

import pytest

from pytest_genesis_eval._checks.cells import as_list

from ..support.project import case
from ..support.server import Raw
from .verdicts import both_ways


def sheet(*rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    ("cell", "items"),
    [
        (' ["card number", "a, b", 7] ', ["card number", "a, b", 7]),
        ("['card number', \"it's\",]", ["card number", "it's"]),
        ("[“card number”, “it’s”]", ["card number", "it’s"]),
        ("[card number, pin]", ["card number", "pin"]),
        ("[REDACTED]", None),
        ("[1], [2]", None),
        ("[name], [date]", None),
        ('["a"], ["b"]', None),
        ("[[link]]", None),
        ("a, b", None),
    ],
)
def test_what_is_a_list(cell, items):
    assert as_list(cell) == items


@pytest.mark.parametrize(("said", "passed"), [("Your card number?", False), ("Hello", True)])
def test_a_column_and_an_expected_cell(project, said, passed):
    banned = '["card number"]'
    toml = '[[assert]]\ntype = "not-contains-any"\nvalue = "{{ banned }}"'
    project.suite(None, toml, model='provider = "echo"')
    rows = [("prompt", "banned", "__expected"), (said, banned, f"not-icontains-any:{banned}")]
    project.write("cases/rows.csv", sheet(*rows))
    assert [result.passed for result in project.records()[0].assertions] == [passed, passed]


@pytest.mark.parametrize(
    ("type", "keys", "good", "bad"),
    [
        ("contains-all", {"value": '["a", "b"]'}, "b a", "a"),
        ("contains-any", {"value": ['["a"]']}, '["a"]', "a"),
        ("contains-any", {"value": '["a"], ["b"]'}, 'row["b"]', "b"),
        ("contains-any", {"value": "[]"}, "It is []", "None"),
        ("contains", {"value": '["a"]'}, '["a"]', "b"),
        ("matches", {"value": '["a", "b"]', "unordered": True}, '["b", "a"]', '["a"]'),
        ("matches", {"value": '{"a": 1, "t": 0}', "ignore": ["t"]}, '{"a": 1}', '{"a": 2}'),
        ("equals", {"value": '["a"]', "path": "$.x"}, '{"x": ["a"]}', '{"x": "a"}'),
    ],
)
def test_other_checks(project, type, keys, good, bad):
    assert both_ways(project, good, type, **keys) == (True, False)
    assert both_ways(project, bad, type, **keys) == (False, True)


def test_a_lone_number_in_brackets_passes_on_neither_reading(project):
    assert both_ways(project, "There is 1.", "contains-any", value="[1]") == (False, False)
    assert both_ways(project, "So [1].", "contains-any", value="[1]") == (True, False)


def test_similar_embeds_each_item(project, server):
    def reply(seen):
        if "input" not in seen.body:
            return "cat"
        vectors = [[1, 0] if text == "cat" else [0, 1] for text in seen.body["input"]]
        return Raw({"data": [{"embedding": vector} for vector in vectors]})

    table = f'[embeddings]\nprovider = "openai"\nname = "e"\nbase_url = "{server.url}"'
    check = {"type": "similar", "value": '["car", "cat"]'}
    assert project.answer(reply, table, **{"assert": [check]}).passed


def test_tools_and_their_arguments(project):
    calls = [{"name": "find", "arguments": {"ids": ["a", "b"]}}, {"name": "send", "arguments": {}}]
    project.write("agent.py", f"def answer(request): return {{'text': 'x', 'toolCalls': {calls}}}")
    checks = [
        {"type": "tool-sequence", "value": '["find", "send"]'},
        {"type": "tool-sequence", "value": '["send", "find"]'},
        {"type": "not-tool-called", "value": "find", "arguments": {"ids": '["a", "b"]'}},
    ]
    model = 'provider = "python"\ntarget = "agent:answer"'
    project.suite(case("a", **{"assert": checks}), model=model)
    assert [result.passed for result in project.records()[0].assertions] == [True, False, False]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [('["a", "b"', "Write it as JSON"), ('["a", b]', "Write it as JSON"), ([], "some text")],
)
def test_a_list_that_is_broken_or_empty_is_refused(project, cell, cause):
    project.suite(case("a", **{"assert": [{"type": "not-contains-any", "value": cell}]}))
    assert cause in project.errors()
