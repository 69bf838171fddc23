"""The page's cases run on the echo provider, and its replies in prose are read as it says."""

import pytest

from ..support.project import REPOSITORY
from .runner import reading


def test_the_page(project):
    with reading(project, "docs/answers.md") as page:
        pass
    assert ["1 passed" in result.last_line for result in page.results] == [True, True, True, False]


@pytest.mark.parametrize(
    ("reply", "check", "passes"),
    [
        ("PIN 4412. Das Tag </think> Ende", {"type": "contains", "value": "4412"}, False),
        ("PIN 4412. Das Tag </think> Ende", {"type": "not-contains", "value": "4412"}, False),
        ("Paris? No.</think>Lyon", {"type": "not-contains", "value": "Paris"}, True),
        ("The tag is </think>.", {"type": "contains", "value": "The tag"}, True),
        ("The only page I checked is [1].", {"type": "equals", "value": [1]}, False),
        ("Quelle: [2]", {"type": "equals", "value": [2]}, False),
        ("The ids are [2, 5].", {"type": "equals", "value": [2, 5]}, False),
        ("The ids are:⏎[2, 5]", {"type": "equals", "value": [2, 5]}, True),
        ("**[2, 5]**", {"type": "equals", "value": [2, 5]}, True),
        ("<answer>[2, 5]</answer>", {"type": "equals", "value": [2, 5]}, True),
        ('{"a": 1}⏎The relevant section is [2].', {"type": "equals", "value": {"a": 1}}, True),
        ('{"a": 1}⏎Sources:⏎[2]', {"type": "equals", "value": {"a": 1}}, True),
        ("[1, 2]⏎No, use [3, 4].", {"type": "equals", "value": [1, 2]}, False),
        ("No.⏎Sources:⏎[2]", {"type": "equals", "value": [2]}, True),
        ("No.⏎Sources:⏎[2]", {"type": "is-json"}, False),
    ],
)
def test_a_reply_that_the_page_quotes(project, reply, check, passes):
    assert f"`{reply}`" in (REPOSITORY / "docs/answers.md").read_text("utf-8")
    assert project.answer(reply.replace("⏎", "\n"), **{"assert": [check]}).passed is passes
