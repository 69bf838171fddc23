"""The page's cases pass on the echo provider, and its doubtful number fails both ways."""

import pytest

from .runner import reading


def test_the_page(project):
    with reading(project, "docs/answers.md") as page:
        pass
    assert "2 cases: 2 passed" in page.output


@pytest.mark.parametrize("kind", ["number", "not-number"])
def test_the_answer_in_doubt(project, kind):
    assert not project.answer("It is 1,250", **{"assert": [{"type": kind, "value": 1.25}]}).passed
