"""The page's cases pass or fail as it says, with a judge that dislikes one rude sentence."""

import re

from ..support.project import REPOSITORY
from .runner import reading


def judge(seen):
    if "yourself" in seen.prompt:
        return {"reason": "It brushes the customer off.", "pass": False, "score": 0}
    return {"reason": "It thanks the customer.", "pass": True, "score": 1}


def test_the_page(project, server):
    server.reply = judge
    with reading(project, "docs/assertions.md"):
        pass
    assert len(server.requests) == 3


def test_the_table_of_numbers(project):
    text = (REPOSITORY / "docs/assertions.md").read_text("utf-8")
    rows = re.findall(r"(?m)^\| (`.*`) \| ([\d.]+) \|$", text)
    cases = [
        {"prompt": written, "assert": [{"type": "number", "value": float(number)}]}
        for spellings, number in rows
        for written in re.findall(r"`([^`]+)`", spellings)
    ]
    project.suite(cases, model='provider = "echo"')
    assert len(rows) == 4
    assert [record.failures for record in project.records()] == [[]] * len(cases)
