"""A label accepts the list that the job's comment showed when it was added, and no more."""

import json
import os

import pytest

from pytest_genesis_eval._cli.main import main
from pytest_genesis_eval._results.acceptance import LABEL, Item, ReadList, code_of, items_of
from pytest_genesis_eval._results.artifact_file import read_artifact

from ..gate.team import REF, THREE, Team, task
from ..support.server import ModelServer
from .forge import OTHER_BOT, PERSON, TOKEN

FEW = "[run]\nsamples = 1\n[gate]\nbaseline_samples = 5\n"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """This is the artifact of a branch that deletes a case."""
    with ModelServer() as server:
        team = Team(tmp_path_factory.mktemp("team"), server)
        team.cases(THREE, FEW)
        team.settle()
        team.cases(THREE[:2], FEW)
        assert team.run(*REF, "--genesis-markdown=.genesis/summary.md").code == 1
    return team.root / ".genesis/report.json"


@pytest.fixture(params=["github", "gitlab"])
def job(request, forge, report, tmp_path, monkeypatch):
    """Does what a job does after a blocked run, and says whether that run is accepted."""

    def run():
        if request.param == "github":
            variables = forge.github_variables(tmp_path / "event.json")
        else:
            variables = forge.gitlab_variables()
        with monkeypatch.context() as patch:
            patch.setattr(os, "environ", variables | {"GITHUB_TOKEN": TOKEN, "GITLAB_TOKEN": TOKEN})
            status = main(["accepted", str(report)])
            main(["comment", str(report.with_name("summary.md")), "--unaccepted", str(report)])
        return status == 0

    return run


def test_a_label_counts_from_after_the_list_until_it_is_taken_off(job, forge):
    forge.set_labels(LABEL)
    assert [job(), job()] == [False, False]
    forge.set_labels()
    forge.set_labels(LABEL)
    assert [job(), job()] == [True, True]
    forge.set_labels()
    assert not job()


@pytest.mark.parametrize("author", [PERSON, OTHER_BOT])
def test_a_list_in_anothers_comment_counts_for_nothing(job, forge, author):
    job()
    forge.add(forge.comments.pop()["body"], author)
    forge.set_labels(LABEL)
    assert not job()


@pytest.mark.parametrize("broken", ["GET .*events", "GET .*(comments|notes)"])
def test_nothing_is_accepted_while_it_cannot_be_read(job, forge, broken):
    job()
    forge.set_labels(LABEL)
    forge.broken = broken
    assert not job()


@pytest.mark.parametrize("broken", ["POST", "GET .*events"])
def test_an_outage_does_not_make_an_early_label_count(job, forge, broken):
    forge.set_labels(LABEL)
    forge.broken = broken
    job()
    forge.broken = None
    assert [job(), job()] == [False, False]


def listed(team):
    assert team.run(*REF).code == 1
    return items_of(read_artifact(team.root / ".genesis/report.json"))


def test_a_redrawn_baseline_is_news_only_where_it_is_worse(tmp_path, server):
    team = Team(tmp_path, server)
    team.cases([task(f"c{number}") for number in range(16)], FEW)
    team.settle()

    def redrawn(broken, *more):
        team.prompt(*(f"break c{number}" for number in range(broken)), *more)
        team.update()
        return listed(team)

    read = ReadList.of(redrawn(9))
    assert read.floors, "no metric fell"
    assert read.news_in(redrawn(8, "Be brief.")) == []
    names = {item.text.partition(":")[0] for item in read.news_in(redrawn(16))}
    assert names >= {"c9", "c15", "passRate"}
    assert "c0" not in names


def test_a_case_that_comes_to_need_its_loosened_check_is_news(tmp_path, server):
    team = Team(tmp_path, server)
    team.cases(THREE, FEW)
    team.settle()
    team.cases([task("orders"), task("refunds", "refunds")], FEW)
    read = ReadList.of(listed(team))
    team.prompt("break refunds")
    assert {item.text.partition(":")[0] for item in read.news_in(listed(team))} == {"refunds"}


def test_a_list_too_long_for_a_comment_is_kept_as_its_code():
    items = [Item(f"{number:012}", "gone") for number in range(5000)]
    read = ReadList.of(items)
    assert json.loads(read.model_dump_json())["keys"] == [code_of(items)]
    assert read.news_in(items) == []
    assert read.news_in([*items, Item("new", "gone")])


TEST_OF_AN_APPLICATION = """
from pathlib import Path

import httpx2

def test_golden(genesis):
    messages = [{"role": "system", "content": "SYSTEM"}, {"role": "user", "content": "orders"}]
    reply = httpx2.post("URL/chat/completions", json={"model": "m", "messages": messages})
    assert Path(__file__).with_name("golden.txt").read_text() in reply.text
"""


def test_an_accepted_edit_of_a_golden_file_does_not_cover_the_next(tmp_path, server):
    team = Team(tmp_path, server)
    team.write("cases/genesis.toml", FEW)
    team.write("cases/test_app.py", TEST_OF_AN_APPLICATION.replace("URL", server.url))
    team.write("cases/golden.txt", b"orders done")
    team.settle()
    team.write("cases/golden.txt", b"done")
    read = ReadList.of(listed(team))
    assert read.news_in(listed(team)) == []
    team.write("cases/golden.txt", b"o")
    assert len(read.news_in(listed(team))) == 1


@pytest.mark.parametrize("gutted", ["conftest.py", "helpers.py"])
def test_an_accepted_edit_of_a_test_does_not_cover_what_it_uses(tmp_path, server, gutted):
    team = Team(tmp_path, server)
    test = TEST_OF_AN_APPLICATION.replace("URL", server.url).replace("(genesis)", "(genesis, word)")
    test = f"import helpers\n{test}    assert word in reply.text\n"
    files = {
        "conftest.py": "import pytest\n@pytest.fixture\ndef word():\n    return 'done'\n",
        "helpers.py": "def word():\n    return 'done'\n",
        "cases/genesis.toml": FEW,
        "cases/golden.txt": b"orders",
        "cases/test_app.py": test,
    }
    for name, text in files.items():
        team.write(name, text)
    team.settle()
    team.write("cases/test_app.py", f"{test}    assert helpers.word() in reply.text\n")
    [item] = listed(team)
    assert "the test's code is changed" in item.text

    team.write(gutted, files[gutted].replace("'done'", "''"))
    [news] = ReadList.of([item]).news_in(listed(team))
    assert f"its checks use {gutted}, which changed" in news.text
