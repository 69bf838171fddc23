"""The runner fails on a page that is wrong, and keeps examples away from real services."""

import pytest

from pytest_genesis_eval._util.errors import InputError

from ..support.project import case
from .runner import Page


def follow(project, *blocks):
    text = "".join(f"{prose}\n\n```{language}\n{body}\n```\n\n" for prose, language, body in blocks)
    page = Page(project, "page.md", text)
    page.run_rest()
    return page


@pytest.mark.parametrize(
    ("language", "body", "complaint"),
    [
        ("sh", "ls absent", "should exit 0"),
        ("sh", "ls  # exits 1", "should exit 1"),
        ("sh", "make", "cannot run here"),
        ("sh", 'pip install ".[absent]"', "absent"),
        ("sh", "python benchmarks/speed.py --absent", "--absent is unknown"),
        ("text", "three", "is missing"),
        ("text", "two\none", "out of order"),
        ("toml", "absent = 1", "absent"),
        ("json", '{"promt": "x"}', "promt"),
        ("yaml", "- promt: x", "promt"),
        ("js", "run()", "must take"),
    ],
)
def test_a_wrong_block_fails(project, language, body, complaint):
    with pytest.raises((AssertionError, ValueError, InputError), match=complaint):
        follow(project, ("", "sh", "echo one two"), ("", language, body))


def test_files_are_written_and_appended_to(project):
    page = follow(
        project,
        ("Put this in `a/b.txt`:", "text", "one"),
        ("Add a line to\n`a/b.txt`:", "text", "two"),
        ("", "sh", 'cd a\nexport WORD=three\ncat b.txt\necho "$WORD # four"  # five'),
    )
    assert page.output == "one\ntwo\nthree # four\n"


def test_another_server_is_refused(project):
    """The event is raised by hand, so that no connection is tried even if the guard is broken."""
    program = "import sys; sys.audit('socket.connect', None, ('127.0.0.1', 0))"
    with pytest.raises(AssertionError, match="may only reach the stand-in"):
        follow(project, ("", "python", program))


def test_a_hosted_provider_is_answered_by_the_stand_in(project, server):
    project.suite(case("a"), model='provider = "openai"\nname = "m"')
    follow(project, ("", "sh", "genesis-eval check --connect"))
    assert [seen.headers["host"] for seen in server.requests] == ["api.openai.com"]
