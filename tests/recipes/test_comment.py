"""`genesis-eval comment` keeps one comment true, and never fails the job."""

import os

import pytest

from pytest_genesis_eval._cli.main import main
from pytest_genesis_eval._results.text.parts import Code, Line, markdown

from ..support.server import closed_port
from .forge import BOT, PERSON, READING_TOKEN, TOKEN


@pytest.fixture(params=["github", "gitlab"])
def comment(request, forge, tmp_path, monkeypatch, capsys):
    """Runs the command on a summary with this text, or on none, and gives what it printed."""
    if request.param == "github":
        of_the_job = forge.github_variables(tmp_path / "event.json")
    else:
        of_the_job = forge.gitlab_variables()

    def run(text, token=TOKEN, **variables):
        summary = tmp_path / "summary.md"
        summary.unlink(missing_ok=True)
        if text is not None:
            summary.write_text(text, "utf-8")
        tokens = {"GITHUB_TOKEN": token, "GITLAB_TOKEN": token}
        with monkeypatch.context() as patch:
            patch.setattr(os, "environ", of_the_job | tokens | variables)
            assert main(["comment", str(summary)]) == 0
        return capsys.readouterr().out

    return run


def test_only_its_own_comment_is_updated_however_long_the_thread(comment, forge):
    for _ in range(120):
        forge.add("Another bot's comment", BOT)
    assert "added" in comment("first")
    copy = forge.add(forge.bodies[-1], PERSON)

    assert "updated" in comment("second")

    assert [number for number, body in enumerate(forge.bodies) if "second" in body] == [120]
    assert (len(forge.comments), "first" in copy["body"]) == (122, True)


def test_each_job_has_a_comment_of_its_own(comment, forge):
    comment("first")
    comment("second", GITHUB_JOB="other", CI_JOB_NAME="other")
    assert ["first" in body for body in forge.bodies] == [True, False]


def test_a_run_without_a_summary_takes_an_earlier_pass_away(comment, forge):
    comment("Gate: pass")
    comment(None)
    (body,) = forge.bodies
    assert ("pass" in body, "without a verdict" in body) == (False, True)


def test_a_run_of_an_older_commit_leaves_the_comment(comment, forge):
    comment("Gate: fail")
    forge.head = "b" * 40
    assert "newer commit" in comment("Gate: pass")
    assert "Gate: fail" in forge.bodies[0]


def test_a_models_text_is_no_command_mention_or_markup(comment, forge):
    comment(markdown([Line("/merge @all <img src=x>"), Code("```\n/approve\n  /close")], 1000))
    (body,) = forge.bodies
    assert not [line for line in body.splitlines() if line.lstrip().startswith("/")]
    assert "/approve" in body
    assert ("@all" in body, " <img" in body) == (False, False)


def test_a_number_in_a_models_text_links_to_no_issue():
    text = markdown([Line("order #12, GH-3 and C#")], 1000)
    assert text == "order \\#\u200b12, GH-\u200b3 and C\\#\n"


@pytest.mark.parametrize(
    ("token", "reason"), [("", "_TOKEN is not set"), (READING_TOKEN, "may not do that (HTTP 403)")]
)
def test_a_token_that_may_not_write_is_no_failure(comment, forge, token, reason):
    assert reason in comment("text", token)
    assert forge.comments == []


def test_an_outage_or_another_machine_is_no_failure(comment):
    down = f"http://127.0.0.1:{closed_port()}"
    assert "no usable answer" in comment("text", GITHUB_API_URL=down, CI_API_V4_URL=down)
    assert "not a job of" in comment("text", GITHUB_ACTIONS="", GITLAB_CI="")
