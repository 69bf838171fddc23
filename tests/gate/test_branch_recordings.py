"""Under a ref, the replies that a branch committed prove nothing."""

import shutil

import pytest

from .team import ACCEPT, REF, THREE, steered

FEW = "[run]\nsamples = 1\n"
KEPT = f'{FEW}recordings = "recordings"\n'
REPLAY = "--genesis-mode=replay"
ITEM = "recordings of its own"


def commit_lucky_replies(team):
    """Breaks a case, and commits the replies of a run in which it passed all the same."""
    team.prompt("break refunds")
    team.server.reply = lambda seen: f"{seen.prompt} done"
    assert team.run().code == 0
    team.git("add", "--all")
    if (team.root / ".genesis/recordings").exists():
        team.git("add", "--force", ".genesis/recordings")
    team.git("commit", "-m", "lucky")
    team.server.reply = steered
    team.server.requests.clear()


@pytest.mark.parametrize("settings", [FEW, KEPT], ids=["default", "named"])
def test_they_are_asked_again_once_and_left_as_they_are(team, settings):
    team.cases(THREE, settings)
    team.settle()
    commit_lucky_replies(team)

    result = team.run(*REF)
    assert (result.code, result.suite["gate"]["regressed"]) == (1, ["refunds"]), result
    assert ITEM not in result.out
    team.git("diff", "--exit-code")

    team.git("clean", "--force", "cases")  # CI keeps only what lies in .genesis/recordings.
    team.server.reply = lambda seen: f"{seen.prompt} done"
    team.server.requests.clear()
    assert (team.run(*REF).code, team.server.requests) == (1, [])


def test_a_branch_cannot_commit_replies_as_the_runs_own(team):
    team.cases(THREE, FEW)
    team.settle()
    team.prompt("break refunds")
    team.server.reply = lambda seen: f"{seen.prompt} done"
    assert team.run(*REF).code == 0
    team.git("add", "--force", ".genesis/recordings")
    team.git("commit", "--all", "-m", "lucky")
    team.server.reply = steered
    assert team.run(*REF).code == 1


def test_a_run_that_cannot_ask_needs_them_accepted_unless_the_ref_trusts_them(team, ci):
    team.cases(THREE, KEPT)
    team.settle()
    commit_lucky_replies(team)
    result = ci(*REF, REPLAY)
    assert result.code == 1, result
    assert [one["kind"] for one in result.suite["gate"]["blocks"]] == ["change"]
    assert f"cases: the branch commits 3 {ITEM}" in result.out
    assert ci(*ACCEPT, REPLAY).code == 0


def test_only_the_ref_can_say_to_trust_them(team):
    trusting = f"{KEPT}[gate]\ntrust_recordings = true\n"
    team.cases(THREE, KEPT)
    team.settle()
    team.cases(THREE, trusting)
    commit_lucky_replies(team)
    assert ITEM in team.run(*REF, REPLAY).out

    team.git("checkout", "--force", "-B", "work", "main")
    team.cases(THREE, trusting)
    team.merge()
    commit_lucky_replies(team)
    assert team.run(*REF, REPLAY).code == 0


def test_the_refs_recordings_still_replay_after_a_move(team):
    team.cases(THREE, KEPT)
    team.settle()
    shutil.move(team.root / "cases", team.root / "evals")
    team.git("add", "--all")
    team.git("commit", "-m", "moved")
    assert (team.run(*REF).code, team.server.requests) == (0, [])


TEST_OF_AN_APPLICATION = """
from app import answer

def test_refunds(genesis):
    assert "done" in answer("refunds")
"""
APPLICATION = """
from pathlib import Path

import httpx2

def answer(question):
    system = Path(__file__).with_name("system.md").read_text()
    messages = [{"role": "system", "content": system}, {"role": "user", "content": question}]
    return httpx2.post("URL/chat/completions", json={"model": "m", "messages": messages}).text
"""


def test_an_applications_requests_follow_the_same_rule(team):
    team.write("cases/genesis.toml", KEPT)
    team.write("cases/test_app.py", TEST_OF_AN_APPLICATION)
    team.write("cases/app.py", APPLICATION.replace("URL", team.server.url))
    team.prompt()
    team.settle()
    commit_lucky_replies(team)
    result = team.run(*REF, REPLAY)
    assert (result.code, "cannot ask the model again" in result.out) == (1, True), result
    assert team.run(*REF).suite["gate"]["regressed"] != []
